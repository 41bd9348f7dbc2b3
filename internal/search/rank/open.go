package rank

import (
	"context"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/search/indexer"
)

// A reading is the outcome of asking for some documents' records.
type reading struct {
	records        []*search.Record // one for each document: nil if it is corrupt or stale
	corrupt, stale []string
}

// read gets the records of documents. One that is not the version that was indexed is stale, and
// so is one that the filter no longer admits: access must not rest on a 32-bit fingerprint.
func (v *View) read(
	ctx context.Context, get func(context.Context, []string) (Fetched, error), docs []ref, within search.Filter,
) (reading, error) {
	out := reading{records: make([]*search.Record, 0, len(docs))}
	for batch := range slices.Chunk(docs, fetchBatch) {
		if err := ctx.Err(); err != nil {
			return reading{}, err
		}
		ids := v.ids(batch)
		fetched, err := get(ctx, slices.Clone(ids))
		if err != nil {
			return reading{}, err
		}
		byID := make(map[string]*search.Record, len(fetched.Records))
		for i := range fetched.Records {
			byID[fetched.Records[i].ID] = &fetched.Records[i]
		}
		for i, d := range batch {
			rec := byID[ids[i]]
			switch {
			case rec == nil && slices.Contains(fetched.Corrupt, ids[i]):
				out.corrupt = append(out.corrupt, ids[i])
			case rec == nil || indexer.Version(rec) != v.parts[d.Part].Segment.Version(d.Doc) ||
				!filter.Filter(within).StillAdmits(rec.ID, rec.Time, rec.Tags):
				rec, out.stale = nil, append(out.stale, ids[i])
			}
			out.records = append(out.records, rec)
		}
	}
	return out, nil
}

// staleError is nil unless the reading must fail the search.
func (s *Source) staleError(got reading) error {
	if len(got.stale) == 0 || s.DropStale {
		return nil
	}
	return &StaleError{Source: s, IDs: got.stale}
}

// fetch opens documents that have passed Check.
func (r *run) fetch(docs []ref) ([]*search.Record, error) {
	got, err := r.view.read(r.ctx, r.source.Fetch, docs, r.q.Filter)
	if err != nil {
		return nil, err
	}
	r.corrupt = append(r.corrupt, got.corrupt...)
	return got.records, r.source.staleError(got)
}

// open puts the documents' records in r.records, with nil for any that cannot be shown.
func (r *run) open(docs []ref) error {
	fresh := make([]ref, 0, len(docs))
	for _, d := range docs {
		if _, known := r.records[d]; !known {
			r.records[d] = nil
			fresh = append(fresh, d)
		}
	}
	records, err := r.fetch(fresh)
	for i, rec := range records {
		r.records[fresh[i]] = rec
	}
	return err
}

// openPage takes hits until a page of them has opened. Unlike a postFilter, it opens none to spare.
func (r *run) openPage(from stream) ([]hit, error) {
	var page []hit
	for len(page) < r.limit {
		missing := r.limit - len(page)
		hits, err := from.next(missing)
		if err != nil {
			return nil, err
		}
		if err := r.open(refsOf(hits)); err != nil {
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

func (r *run) highlight(h *search.Hit) {
	matches, snippet := r.matcher().Highlight(h.Text, r.q.Snippet)
	for _, m := range matches {
		h.Matches = append(h.Matches, search.Span(m))
	}
	h.Snippet = search.Span(snippet)
}
