package importer

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
)

// change is what storing a record would do to its index.
type change uint8

const (
	adds      change = iota // no record has its ID
	repeats                 // the same record is there
	replaces                // a different one is there, which may go
	conflicts               // a different one is there, which must stay
)

// compare finds the change of each item. Earlier batches, files and runs are all in the store by
// now, so the importer need remember no ID.
func (b *batch) compare(ctx context.Context, to Target, items []*item) error {
	if err := b.keepFormerIDs(ctx, to, items); err != nil {
		return err
	}
	byID := make(map[string][]*item, len(items))
	for _, it := range items {
		byID[it.record.ID] = append(byID[it.record.ID], it)
	}
	for stored, err := range b.to.GetAll(ctx, to, slices.Collect(maps.Keys(byID))) {
		if err != nil && stored.ID == "" {
			return err
		}
		rows := byID[stored.ID]
		delete(byID, stored.ID)
		switch {
		case err == nil:
			b.follow(&stored, rows)
		case b.opts.Replace:
			rows[0].change = replaces
			b.follow(&rows[0].record, rows[1:])
		default:
			for _, it := range rows {
				it.change, it.bad = conflicts, it.fault("a record with this ID exists, and does not open; add --replace to overwrite it")
			}
		}
	}
	for _, rows := range byID {
		b.follow(&rows[0].record, rows[1:])
	}
	return nil
}

// keepFormerIDs gives a row the ID under which it was imported before its tenant had a key, if it was.
func (b *batch) keepFormerIDs(ctx context.Context, to Target, items []*item) error {
	byFormer := map[string]*item{}
	for _, it := range items {
		if it.formerID != "" {
			byFormer[it.formerID] = it
		}
	}
	if len(byFormer) == 0 {
		return nil
	}
	for stored, err := range b.to.GetAll(ctx, to, slices.Collect(maps.Keys(byFormer))) {
		if stored.ID == "" {
			return err
		}
		byFormer[stored.ID].record.ID = stored.ID
	}
	return nil
}

// follow judges the rows that come after a record with their ID.
func (b *batch) follow(current *search.Record, rows []*item) {
	for _, it := range rows {
		lost := overwrites(it, current)
		gains := len(it.record.Tags) > len(current.Tags) || len(it.record.Vector) > len(current.Vector)
		switch {
		case lost == "" && !gains:
			it.change = repeats
		case lost == "":
			// The same record again, and this time with a tag or an embedding.
			it.record.Time, it.untimed = current.Time, false
			it.change, current = replaces, &it.record
		case b.opts.Replace:
			it.change, current = replaces, &it.record
		case it.madeID:
			it.change, it.bad = conflicts, it.fault("this row was imported before, and these options would change its %s; add --replace to let them", lost)
		default:
			it.change, it.bad = conflicts, it.fault("a record with this ID exists, and differs in its %s; "+
				"add --replace to overwrite it, or keep both with --no-id, another --id or another -c", lost)
		}
	}
}

// overwrites names a part of old that the item would change or remove, or returns "".
func overwrites(it *item, old *search.Record) string {
	rec := &it.record
	switch {
	case rec.Text != old.Text || !slices.Equal(rec.Fields, old.Fields):
		return "text"
	case !it.untimed && !rec.Time.Equal(old.Time):
		return "time"
	case !bytes.Equal(rec.Data, old.Data):
		return "data"
	case old.Vector != nil && (!slices.Equal(rec.Vector, old.Vector) || rec.Model != old.Model):
		return "embedding"
	}
	for name, values := range old.Tags {
		if !slices.Equal(rec.Tags[name], values) {
			return "tags"
		}
	}
	return ""
}
