package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

// Each read lists the versions of one writer's records in one index, by a different path.
var reads = map[string]func(call) error{"get": call.get, "search": call.search, "rank": call.rank, "rank by vector": call.rankByVector}

func (c call) query(text string) search.Query {
	return search.Query{Text: text, Filter: search.Tag("writer", fmt.Sprint(c.Writer)), Limit: 100}
}

// get does not use the index.
func (c call) get() error {
	var ids []string
	for _, id := range c.IDs {
		ids = append(ids, fmt.Sprint(id))
	}
	for rec, err := range c.index().GetAll(c.ctx, ids...) {
		if err == nil {
			err = c.opened(rec)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// search is made for a reader, so it is audited.
func (c call) search() error {
	reader := engine.Reader{Actor: "soak", Grants: []engine.Grant{{Tenants: []string{c.Tenant}}}}
	results, err := c.As(reader).Index(c.namespace(), c.Corpus).Search(c.ctx, c.query(secretWord))
	for _, hit := range results.Hits {
		err = errors.Join(err, c.opened(hit.Record))
	}
	return errors.Join(err, noneCorrupt(results.Corrupt))
}

// rank opens no record, so nothing can mend an index that is stale.
func (c call) rank() error {
	for _, colour := range colours {
		ranking, err := c.index().Rank(c.ctx, c.query(colour))
		if err == nil {
			err = c.ranked(ranking)
		}
		if err != nil {
			return err
		}
		if slices.ContainsFunc(ranking.Hits, func(hit search.Ranked) bool { return colourOf(hit.Time.Unix()) != colour }) {
			return fmt.Errorf("%w: %s finds %v", errWrongContent, colour, ranking.Hits)
		}
	}
	return nil
}

// rankByVector lists a tracked corpus newest first instead, since the table has no vectors.
func (c call) rankByVector() error {
	q := c.query("")
	if c.Corpus == own {
		q.Vector, q.Model = []float32{1, 1}, "small"
	}
	ranking, err := c.index().Rank(c.ctx, q)
	if err != nil {
		return err
	}
	return c.ranked(ranking)
}

// giveUp is a search whose caller leaves almost at once. It must leave nothing behind.
func (c call) giveUp() error {
	ctx, cancel := context.WithTimeout(c.ctx, time.Duration(c.Version%20)*100*time.Microsecond)
	defer cancel()
	_, err := c.index().Search(ctx, c.query(secretWord))
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

func (c call) opened(rec search.Record) error {
	id, err := c.found(rec.ID, rec.Time)
	if err == nil && rec.Text != c.record(id, rec.Time.Unix()).Text {
		return fmt.Errorf("%w: %s at version %d is %q", errWrongContent, rec.ID, rec.Time.Unix(), rec.Text)
	}
	return err
}

func (c call) ranked(ranking search.Ranking) error {
	for _, hit := range ranking.Hits {
		if _, err := c.found(hit.ID, hit.Time); err != nil {
			return err
		}
	}
	return noneCorrupt(ranking.Corrupt)
}

// found adds a record to the reply.
func (c call) found(name string, at time.Time) (id int64, err error) {
	id, err = strconv.ParseInt(name, 10, 64)
	if err != nil || !slices.Contains(c.IDs, id) {
		return 0, fmt.Errorf("the record %q is not one of those asked for", name)
	}
	if _, twice := c.reply.Versions[id]; twice {
		return 0, fmt.Errorf("the record %d was found twice", id)
	}
	if c.reply.Versions == nil {
		c.reply.Versions = map[int64]int64{}
	}
	c.reply.Versions[id] = at.Unix()
	return id, nil
}

func noneCorrupt(ids []string) error {
	if len(ids) > 0 {
		return fmt.Errorf("the records %v do not open", ids)
	}
	return nil
}
