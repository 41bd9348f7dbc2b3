package records

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// Move puts an index's records into the same corpus of another namespace, and deletes them here.
// Each is deleted only after its copy is durable, and only if it has not been written since. So a
// failure leaves a record in one namespace or both, and a later run finds the two equal.
func (s *Store) Move(ctx context.Context, from store.Index, namespace string) (moved int, err error) {
	m := &mover{Store: s, from: from, to: store.Index{Namespace: namespace, Corpus: from.Corpus}, overtaken: map[string]bool{}}
	for {
		m.corrupt = 0
		copied := 0
		for rows, err := range Scan(ctx, s.Rows, from) {
			if err != nil {
				return m.moved, err
			}
			n, err := m.page(ctx, rows)
			if err != nil {
				return m.moved, err
			}
			copied += n
		}
		switch {
		case copied > 0: // go round again, for what was written meanwhile
		case m.corrupt > 0:
			return m.moved, base.Errorf(base.ErrCorrupt, "records that were not moved because they do not open: %d; verify lists them", m.corrupt)
		default:
			return m.moved, s.Sealer(from.Namespace).Confirm(ctx) // an erasure may have taken the rest
		}
	}
}

type mover struct {
	*Store
	from, to       store.Index
	moved, corrupt int
	// overtaken holds the IDs whose copies this run made, and may have to replace by a later version.
	overtaken map[string]bool
}

func (m *mover) page(ctx context.Context, rows []store.Row) (copied int, err error) {
	var recs []search.Record
	var deletes []store.Swap
	for _, row := range rows {
		stored := bytes.Clone(row.Envelope) // opening overwrites it
		switch rec, err := m.codec(m.from).Open(ctx, row); {
		case errors.Is(err, base.ErrCorrupt):
			m.corrupt++
		case err != nil:
			return 0, err
		default:
			recs, deletes = append(recs, rec), append(deletes, store.Swap{ID: row.ID, Old: stored})
		}
	}
	if err := m.checkFree(ctx, recs); err != nil || len(recs) == 0 {
		return 0, err
	}
	if err := m.Put(ctx, m.to, recs, Writer{}); err != nil {
		return 0, err
	}
	n, err := m.Rows.Swap(ctx, m.from, deletes)
	m.Indexes.Wrote(m.from, n)
	m.moved += n
	if n < len(recs) {
		for _, rec := range recs {
			m.overtaken[rec.ID] = true
		}
	}
	return len(recs), err
}

// checkFree refuses to replace a record of the other namespace by different content.
func (m *mover) checkFree(ctx context.Context, recs []search.Record) error {
	byID := map[string]*search.Record{}
	for i, rec := range recs {
		if !m.overtaken[rec.ID] {
			byID[rec.ID] = &recs[i]
		}
	}
	for rows, err := range Fetch(ctx, m.Rows, m.to, slices.Collect(maps.Keys(byID))) {
		if err != nil {
			return err
		}
		for _, row := range rows {
			there, err := m.codec(m.to).Open(ctx, row)
			if err != nil {
				return err
			}
			if !bytes.Equal(Append(nil, &there), Append(nil, byID[row.ID])) {
				return base.Errorf(base.ErrAlreadyExists, "the other namespace has a different record %q in the corpus %q; delete one of them, or move to another", row.ID, m.to.Corpus)
			}
		}
	}
	return nil
}
