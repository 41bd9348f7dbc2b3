package rank

import (
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/search/indexer"
)

// fetchBatch is the most IDs in one Fetch.
const fetchBatch = 256

// fetch opens documents that have passed Check. It gives nil for one that cannot be shown.
func (t *target) fetch(docs []ref, as role) ([]*search.Record, error) {
	if err := t.ctx.Err(); err != nil {
		return nil, err
	}
	ids := t.view.ids(docs)
	fetched, err := t.source.Fetch(t.ctx, slices.Clone(ids))
	if err != nil {
		return nil, err
	}
	byID := make(map[string]*search.Record, len(fetched.Records))
	for i := range fetched.Records {
		byID[fetched.Records[i].ID] = &fetched.Records[i]
	}
	records := make([]*search.Record, len(docs))
	var stale []string
	var edited []int
	for i, d := range docs {
		switch rec := byID[ids[i]]; {
		case rec == nil && slices.Contains(fetched.Corrupt, ids[i]):
			t.corrupt = append(t.corrupt, ids[i])
		// The filter is asked again, since access must not rest on a 32-bit fingerprint.
		case rec == nil || !filter.Filter(t.filter).StillAdmits(rec.ID, rec.Time, rec.Tags):
			stale = append(stale, ids[i])
		case indexer.Version(rec) != t.view.parts[d.Part].Segment.Version(d.Doc):
			records[i], stale, edited = rec, append(stale, ids[i]), append(edited, i)
		default:
			records[i] = rec
		}
	}
	if len(stale) > 0 && !t.source.LastAttempt {
		return nil, &StaleError{Source: t.source, IDs: stale}
	}
	return records, t.judgeEdited(docs, records, edited, as)
}

// open puts the records of the run's documents in r.records, with nil for any that cannot be shown.
func (r *run) open(docs []ref, as role) error {
	fresh := make([]ref, 0, len(docs))
	for _, d := range docs {
		if _, known := r.records[d]; !known {
			r.records[d], fresh = nil, append(fresh, d)
		}
	}
	for _, t := range r.targets {
		for batch := range slices.Chunk(t.own(fresh), fetchBatch) {
			records, err := t.fetch(batch, as)
			if err != nil {
				return err
			}
			for i, rec := range records {
				r.records[t.shared(batch[i])] = rec
			}
		}
	}
	return nil
}

// openPage takes hits until a page of them has opened. Unlike a postFilter, it takes none to spare.
func (r *run) openPage(from stream) ([]hit, error) {
	var page []hit
	for len(page) < r.limit {
		missing := r.limit - len(page)
		hits, err := from.next(missing)
		if err != nil {
			return nil, err
		}
		if err := r.open(refsOf(hits), asHit); err != nil {
			return nil, err
		}
		page = slices.Grow(page, len(hits))
		for _, h := range hits {
			if r.records[refOf(h)] != nil {
				page = append(page, h)
			}
		}
		if len(hits) < missing {
			break
		}
	}
	return page, nil
}
