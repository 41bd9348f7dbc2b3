package main

import (
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/search"
)

func init() {
	register(30, "postgres", "whole searches, inserts and replicas on a tracked table, beside full-text search and sealed peers", postgresRows)
}

const (
	fewOpened = 20
	// slowQueries is how many of a mix are given to a peer that reads the whole table for each.
	slowQueries = 5
)

func postgresRows(b *bench) error {
	w := b.synthetic()
	database, err := b.newDatabase()
	if err != nil {
		return err
	}
	h, err := b.newHost(database, w.records)
	if err != nil {
		return err
	}
	peer, err := b.newFullText(database, w.records)
	if err != nil {
		return err
	}
	blind, err := newBlindIndex(h, w.records)
	if err != nil {
		return err
	}
	if _, err := h.conn.Exec(b.ctx, `CHECKPOINT`); err != nil {
		return err
	}
	for _, c := range []struct {
		mix       mix
		few, many target
	}{{w.distinctive, fasterBy(8), fasterBy(2)}, {w.common, fasterBy(100), fasterBy(30)}} {
		if _, _, err := b.searchRows(h, peer, c.mix, fewOpened, c.few); err != nil {
			return err
		}
		ours, hits, err := b.searchRows(h, peer, c.mix, topK, c.many)
		if err != nil {
			return err
		}
		for _, sealed := range []struct {
			name    string
			queries []string
			search  func(string) ([]message, error)
		}{{"HMAC blind index", c.mix.queries, blind.search}, {"decrypt-and-scan", c.mix.queries[:slowQueries], h.decryptAndScan}} {
			theirs, found, err := timeEach(sealed.name, sealed.queries, sealed.search)
			if err != nil {
				return err
			}
			if err := checkSameNumber(sealed.name, hits, found); err != nil {
				return err
			}
			b.add(row{searchWork(c.mix, topK) + ", p50", sealed.name, duration(ours.p50()), duration(theirs.p50()), c.many, false})
		}
	}
	b.note("A whole search is the freshness check, the ranking, and fetching and opening the hits from a tracked table, over loopback. "+
		"Full-text search returns as many bodies from a prepared statement. Decrypt-and-scan gets %d queries of each mix.", slowQueries)
	if err := b.allowedRows(h, w.distinctive); err != nil {
		return err
	}
	if err := b.insertRows(h); err != nil {
		return err
	}
	return b.replicaRows(h, w.distinctive)
}

func searchWork(m mix, limit int) string {
	return fmt.Sprintf("Whole search on Postgres, %d opened, %s", limit, m.name)
}

func (b *bench) searchRows(h *host, peer *fullText, m mix, limit int, goal target) (timings, [][]search.Hit, error) {
	const against = "Postgres full-text search"
	ours := h.searchTrial(m, limit)
	theirs, err := peer.searchTrial(m, anyWord, limit)
	if err != nil {
		return nil, nil, err
	}
	if err := alternate(ours, theirs); err != nil {
		return nil, nil, err
	}
	if err := checkHits(b.synthetic(), m, limit, ours.answers); err != nil {
		return nil, nil, err
	}
	b.add(percentiles(searchWork(m, limit), against, ours.timings(), theirs.timings(), goal, target{}, limit == fewOpened)...)
	return ours.timings(), ours.answers, checkSameNumber(against, ours.answers, theirs.answers)
}

// checkHits holds opened hits to their records, and a full page of them to the oracle.
func checkHits(w *workload, m mix, limit int, answers [][]search.Hit) error {
	texts := make(map[string]string, len(w.records))
	for _, r := range w.records {
		texts[r.ID] = r.Text
	}
	ranked := make([][]search.Ranked, len(answers))
	for i, hits := range answers {
		for _, hit := range hits {
			if hit.Text != texts[hit.ID] {
				return fmt.Errorf("hit %s of %q has another text than its record", hit.ID, m.queries[i])
			}
			ranked[i] = append(ranked[i], search.Ranked{ID: hit.ID, Score: hit.Score, Time: hit.Time})
		}
	}
	if limit < topK {
		return nil
	}
	return w.oracle().check(m, ranked)
}

// checkSameNumber shows that a peer did as much work, though it ranks otherwise.
func checkSameNumber(peer string, ours [][]search.Hit, theirs [][]message) error {
	for i := range theirs {
		if len(theirs[i]) != len(ours[i]) {
			return fmt.Errorf("query %d has %d hits, and %d from %s", i+1, len(ours[i]), len(theirs[i]), peer)
		}
	}
	return nil
}

func (b *bench) allowedRows(h *host, m mix) error {
	const rounds = 15
	allowed := func() ([]string, error) {
		rows, _ := h.conn.Query(b.ctx, `SELECT id FROM messages WHERE agent = 'agent'`) // CollectRows returns its error
		return pgx.CollectRows(rows, pgx.RowTo[string])
	}
	round := 0
	took, err := medians(rounds, func() (time.Duration, error) {
		round++
		return timeOnce("allowed IDs", func() error {
			ids, err := allowed()
			if err != nil {
				return err
			}
			results, err := h.messages().Search(b.ctx, search.Query{Text: m.queries[round], Filter: search.IDs(ids...), Limit: topK})
			if err == nil && len(results.Hits) == 0 {
				err = fmt.Errorf("%q has no hits among the allowed IDs", m.queries[round])
			}
			return err
		})
	}, func() (time.Duration, error) {
		return timeOnce("allowed IDs alone", func() error {
			_, err := allowed()
			return err
		})
	})
	if err != nil {
		return err
	}
	b.add(row{fmt.Sprintf("Whole search under %d allowed IDs", b.size), "the SQL query alone", duration(took[0]), duration(took[1]), within(1.5), false})
	return nil
}
