package index

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
)

// A Writer applies writes: on their own, or inside a transaction of the host's.
type Writer func(context.Context, store.Index, []store.Write) error

// Put seals and stores the records, all or none.
func (m *Manager) Put(ctx context.Context, name store.Index, recs []search.Record, write Writer) error {
	recs, now, size := slices.Clone(recs), time.Now(), 0
	for i := range recs {
		if err := records.Check(&recs[i]); err != nil {
			return fmt.Errorf("record %d of %d: %w", i+1, len(recs), err)
		}
		size += records.Size(&recs[i])
		if err := limit.CheckSize("batch", size, limit.Batch); err != nil {
			return err
		}
		if recs[i].Time.IsZero() {
			recs[i].Time = now
		}
	}
	if err := m.checkDimensions(ctx, name.Corpus, recs); err != nil {
		return err
	}
	writes, err := m.codec(name).Seal(ctx, recs)
	if err != nil {
		return err
	}
	return m.apply(ctx, name, writes, write)
}

// Delete removes the records that exist among ids.
func (m *Manager) Delete(ctx context.Context, name store.Index, ids []string, write Writer) error {
	writes := make([]store.Write, len(ids))
	for i, id := range ids {
		if err := limit.CheckID(id); err != nil {
			return err
		}
		writes[i].ID = id
	}
	return m.apply(ctx, name, writes, write)
}

func (m *Manager) apply(ctx context.Context, name store.Index, writes []store.Write, write Writer) error {
	if len(writes) == 0 {
		return ctx.Err()
	}
	if err := write(ctx, name, writes); err != nil {
		return err
	}
	m.Wrote(name, len(writes))
	return nil
}

// Purge deletes the records from before a time, and returns how many.
func (m *Manager) Purge(ctx context.Context, name store.Index, before time.Time) (purged int, err error) {
	codec, old := m.codec(name), search.Until(before)
	if codec.Tracked() {
		return 0, base.Errorf(base.ErrInvalid, "corpus %q tracks a table of the host's; delete its rows with SQL", name.Corpus)
	}
	var ids []string
	if err := m.run(ctx, &Request{Index: name}, func(text, _ *rank.Source) (err error) {
		ids, err = text.IDs(old)
		return err
	}); err != nil {
		return 0, err
	}
	for rows, err := range m.get(ctx, name, ids) {
		if err != nil {
			return purged, err
		}
		// A record may have been replaced by a newer one since it was listed, and may be again.
		var swaps []store.Swap
		for _, row := range rows {
			swap := store.Swap{ID: row.ID, Old: bytes.Clone(row.Envelope)}
			rec, err := codec.Open(ctx, row)
			if err != nil && !errors.Is(err, base.ErrCorrupt) {
				return purged, err
			}
			// One that has been damaged since it was indexed goes by its indexed time.
			if err != nil || rank.Admits(old, &rec) {
				swaps = append(swaps, swap)
			}
		}
		n, err := m.Store.Swap(ctx, name, swaps)
		m.Wrote(name, n)
		if purged += n; err != nil {
			return purged, err
		}
	}
	status, err := m.Status(ctx, name)
	if n := len(status.Corrupt); n > 0 {
		err = base.Errorf(base.ErrCorrupt, "recs that were kept because they do not open, so that their age is unknown: %d; "+
			"verify lists them, to delete or restore", n)
	}
	return purged, err
}

// Drop removes an index and its records.
func (m *Manager) Drop(ctx context.Context, name store.Index) error {
	return m.write(ctx, name, func(ix *Index) error {
		if err := m.Store.Drop(ctx, name); err != nil {
			return err
		}
		ix.forgetSegments(&state{})
		m.evictIf(func(other *Index) bool { return other.name == name })
		return nil
	})
}

// checkDimensions holds every vector of a model to one length.
func (m *Manager) checkDimensions(ctx context.Context, corpus string, recs []search.Record) error {
	wrong := func(model string, got, want int) error {
		return base.Errorf(base.ErrInvalid,
			"a vector has %d dimensions and model %q has %d; embed it again, or label it with its own model", got, model, want)
	}
	lengths := map[string]int{}
	for _, rec := range recs {
		if n := len(rec.Vector); n > 0 {
			if first, ok := lengths[rec.Model]; ok && first != n {
				return wrong(rec.Model, n, first)
			}
			lengths[rec.Model] = n
		}
	}
	for model, n := range lengths {
		want, err := m.dimension(ctx, corpus, model, n)
		if err != nil {
			return err
		}
		if n != want {
			return wrong(model, n, want)
		}
	}
	return nil
}

// dimension returns the length of a model's vectors: as declared, or else as first stored.
func (m *Manager) dimension(ctx context.Context, corpus, model string, first int) (int, error) {
	if n, ok := m.Schema.Corpora[corpus].Dimensions[model]; ok {
		return n, nil
	}
	name := "dimensions/" + url.PathEscape(corpus) + "/" + url.PathEscape(model)
	if n, ok := m.dimensions.Load(name); ok {
		return n.(int), nil
	}
	note := []byte(strconv.Itoa(first))
	err := m.Store.SwapNote(ctx, name, nil, note)
	if errors.Is(err, store.ErrConflict) {
		note, err = m.Store.Note(ctx, name)
	}
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(string(note))
	if err != nil {
		return 0, base.Errorf(base.ErrCorrupt, "the stored dimension of model %q is unreadable; declare it in the corpus", model)
	}
	m.dimensions.Store(name, n)
	return n, nil
}
