package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/store"
)

// A Writer says how writes are applied: inside a transaction of the host's, or else on their own.
type Writer struct {
	InTx bool
	Tx   pgx.Tx
}

// Put seals and stores the records, all or none.
func (s *Store) Put(ctx context.Context, name store.Index, recs []search.Record, via Writer) error {
	recs, now, size := slices.Clone(recs), time.Now(), 0
	for i := range recs {
		if err := Check(&recs[i]); err != nil {
			return fmt.Errorf("record %d of %d: %w", i+1, len(recs), err)
		}
		size += Size(&recs[i])
		if err := limit.CheckSize("batch", size, limit.Batch); err != nil {
			return err
		}
		if recs[i].Time.IsZero() {
			recs[i].Time = now
		}
	}
	if err := s.checkDimensions(ctx, name, recs, via.Tx); err != nil {
		return err
	}
	writes, err := s.codec(name).Seal(ctx, recs)
	if err != nil {
		return err
	}
	return s.apply(ctx, name, writes, via)
}

// An Auditor is told of records just before they are deleted. Its error stops that.
type Auditor func(ids []string) error

// Delete removes the records that exist among ids.
func (s *Store) Delete(ctx context.Context, name store.Index, ids []string, via Writer, audit Auditor) error {
	if len(ids) == 0 {
		return ctx.Err()
	}
	writes := make([]store.Write, len(ids))
	for i, id := range ids {
		if err := limit.CheckID(id); err != nil {
			return err
		}
		writes[i].ID = id
	}
	if err := audit(ids); err != nil {
		return err
	}
	return s.apply(ctx, name, writes, via)
}

func (s *Store) apply(ctx context.Context, name store.Index, writes []store.Write, via Writer) error {
	if len(writes) == 0 {
		return ctx.Err()
	}
	var err error
	if via.InTx {
		err = s.Rows.WriteTx(ctx, via.Tx, name, writes)
	} else {
		err = s.Rows.Write(ctx, name, writes)
	}
	if err == nil {
		s.Indexes.Wrote(name, len(writes))
	}
	return err
}

// Purge deletes the records from before a time, and returns how many.
func (s *Store) Purge(ctx context.Context, name store.Index, before time.Time, audit Auditor) (purged int, err error) {
	codec, old := s.codec(name), search.Until(before)
	if codec.Tracked() {
		return 0, base.Errorf(base.ErrInvalid, "corpus %q tracks a table of the host's; delete its rows with SQL", name.Corpus)
	}
	ids, unreadable, err := s.Indexes.List(ctx, name, old)
	if err != nil {
		return 0, err
	}
	for rows, err := range Fetch(ctx, s.Rows, name, ids) {
		if err != nil {
			return purged, err
		}
		// A record may have been replaced by a newer one since it was listed, and may be again.
		var swaps []store.Swap
		var going []string
		for _, row := range rows {
			swap := store.Swap{ID: row.ID, Old: bytes.Clone(row.Envelope)}
			rec, err := codec.Open(ctx, row)
			if err != nil && !errors.Is(err, base.ErrCorrupt) {
				return purged, err
			}
			// One that has been damaged since it was indexed goes by its indexed time.
			if err != nil || filter.Filter(old).Admits(rec.ID, rec.Time, rec.Tags) {
				swaps, going = append(swaps, swap), append(going, row.ID)
			}
		}
		if len(going) == 0 {
			continue
		}
		if err := audit(going); err != nil {
			return purged, err
		}
		n, err := s.Rows.Swap(ctx, name, swaps)
		s.Indexes.Wrote(name, n)
		purged += n
		if err != nil {
			return purged, err
		}
	}
	if unreadable > 0 {
		return purged, base.Errorf(base.ErrCorrupt, "records that were kept because they do not open, so that their age is unknown: %d; "+
			"verify lists them, to delete or restore", unreadable)
	}
	return purged, nil
}
