package migrate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/convert"
	"github.com/sealdex/sealdex/internal/store"
)

// IndexReport is what Verify found in the indexes of one tracked table.
type IndexReport struct {
	Table      string `json:"table"`
	Namespaces int    `json:"namespaces"`
	Records    int    `json:"records"`
	// Wrong counts the records that an index lacks, has stale, or cannot read.
	Wrong int `json:"wrong"`
	// Unindexed counts the live rows that are in no index, for want of a namespace.
	Unindexed int64 `json:"unindexed"`

	// Queries were run both ways over a sample of the rows that still have plaintext. OldMatches
	// counts what Postgres's full-text search found, and Found how much of that the index found too.
	// Extra counts what the index alone found.
	Queries    int `json:"queries"`
	OldMatches int `json:"old_matches"`
	Found      int `json:"found"`
	Extra      int `json:"extra"`
}

const (
	sampleRows = 2000
	// The two split words differently, so they never agree in full. A wrong language or a wrong
	// column takes the share far below this.
	leastPercentFound = 80
	// In a small table, a few misses say nothing.
	missesOverlooked = 5
)

// Verify opens every envelope and compares it with its plaintext, builds the indexes of tracked
// tables, and compares their answers with those of Postgres's full-text search: for the given
// queries, or else for words drawn from the rows. It records for each table whether it was clean,
// and returns the report with an error unless all were.
func (m *Migrator) Verify(ctx context.Context, queries ...string) (Report, error) {
	tables, err := m.begin(ctx, Verify, request{})
	if err != nil {
		return Report{}, err
	}
	// A verify that is cut short vouches for nothing, and may have seen a bad row.
	if err := m.note(ctx, tables, func(_ *convert.Target, r *convert.Record) { r.Verified = time.Time{} }); err != nil {
		return Report{}, err
	}
	w, err := m.agreedWork(ctx, Verify, tables)
	if err != nil {
		return Report{}, err
	}
	report, err := m.runSteps(ctx, w)
	if err != nil {
		return report, err
	}
	failures := []error{report.err()}
	var clean []*convert.Target
	for _, t := range tables {
		var failure error
		if t.Spec.Index != nil {
			found, err := m.verifyIndexes(ctx, t, queries)
			if err != nil {
				return report, err
			}
			report.Indexes, failure = append(report.Indexes, found), found.err()
		}
		failures = append(failures, failure)
		if failure == nil && !slices.Contains(report.unfinished, t.Declared) {
			clean = append(clean, t)
		}
	}
	err = m.note(ctx, clean, func(_ *convert.Target, r *convert.Record) { r.Verified = convert.Now() })
	return report, errors.Join(append(failures, err)...)
}

func (r IndexReport) err() error {
	switch {
	case r.Wrong > 0:
		return base.Errorf(base.ErrCorrupt, "records that the index of %s has wrong: %d; sealdex verify lists them, and sealdex reindex mends those that open", r.Table, r.Wrong)
	case r.Unindexed > 0:
		return errUnindexed(r.Table, r.Unindexed)
	case r.Found*100 < r.OldMatches*leastPercentFound && r.OldMatches-r.Found > missesOverlooked:
		return base.Errorf(base.ErrInvalid, "the index of %s finds %d of the %d matches that full-text search does; check the corpus's language and text columns, or give queries of your own",
			r.Table, r.Found, r.OldMatches)
	}
	return nil
}

func errUnindexed(table string, rows int64) error {
	return base.Errorf(base.ErrInvalid, "rows of %s with an empty or overlong namespace, which no search will find: %d; "+
		"change the namespace to give them one, or leave them out in the index block's where", table, rows)
}

// requireIndexed keeps scrub from taking away the only way to search some rows, which may have been
// written since verify.
func (m *Migrator) requireIndexed(ctx context.Context, t *convert.Target) error {
	if t.Spec.Index == nil || t.State() != convert.Enforced {
		return nil
	}
	rows, err := m.store.CountUnindexed(ctx, t.Declared)
	if rows > 0 {
		return errUnindexed(t.Declared, rows)
	}
	return err
}

func (m *Migrator) verifyIndexes(ctx context.Context, t *convert.Target, queries []string) (IndexReport, error) {
	report := IndexReport{Table: t.Declared}
	if m.options.OnStep != nil {
		m.options.OnStep(Step{Stage: Verify, Table: t.Declared, What: "build and check the indexes, and compare searches", Lock: convert.LockNone})
	}
	var err error
	if report.Unindexed, err = m.store.CountUnindexed(ctx, t.Declared); err != nil {
		return report, err
	}
	names, err := m.store.List(ctx)
	if err != nil {
		return report, err
	}
	names = slices.DeleteFunc(names, func(name store.Index) bool { return name.Corpus != t.Spec.Index.Corpus })
	var largest store.Index
	most := 0
	for _, name := range names {
		found, err := m.instance.BuildIndex(ctx, name)
		if base.OfOneTenant(err) {
			continue // its rows have been counted
		}
		if err != nil {
			return report, err
		}
		report.Namespaces, report.Records = report.Namespaces+1, report.Records+found.Records.Opened
		report.Wrong += len(found.Drift) + len(found.Records.Corrupt)
		if found.Records.Opened > most {
			largest, most = name, found.Records.Opened
		}
	}
	if most == 0 {
		return report, nil
	}
	return report, m.compareSearches(ctx, t, largest, queries, &report)
}

func (m *Migrator) compareSearches(ctx context.Context, t *convert.Target, name store.Index, queries []string, report *IndexReport) error {
	rows, err := m.store.Scan(ctx, name, "", sampleRows)
	if err != nil {
		return err
	}
	idOf := map[string]string{}
	for _, row := range rows {
		idOf[row.Host.Key] = row.ID
	}
	old, err := m.converter.OldSearch(ctx, t, m.instance.Declared().Corpora[name.Corpus].Language, slices.Collect(maps.Keys(idOf)), queries)
	if err != nil {
		return err
	}
	var sample []string
	for _, key := range old.Keys {
		sample = append(sample, idOf[key])
	}
	ix, within := m.eng.Index(name.Namespace, name.Corpus), search.IDs(sample...)
	for query, matches := range old.Matches {
		ranking, err := ix.Rank(ctx, search.Query{Text: query, AllWords: true, Filter: within, Limit: sampleRows})
		if err != nil {
			return err
		}
		hits := map[string]bool{}
		for _, hit := range ranking.Hits {
			hits[hit.ID] = true
		}
		report.Queries, report.OldMatches = report.Queries+1, report.OldMatches+len(matches)
		for _, key := range matches {
			if hits[idOf[key]] {
				report.Found++
				delete(hits, idOf[key])
			}
		}
		report.Extra += len(hits)
	}
	return nil
}
