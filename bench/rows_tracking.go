package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

// insertRows takes turns, in runs long enough for GIN to empty its pending list as it does in use.
func (b *bench) insertRows(h *host) error {
	const rounds, inserts = 10, 1000
	for i, commit := range []struct{ setting, name string }{{"on", "durable"}, {"off", "without waiting for the disk"}} {
		if _, err := h.conn.Exec(b.ctx, "SET synchronous_commit = "+commit.setting); err != nil {
			return err
		}
		var ours, theirs time.Duration
		for run := range slices.Chunk(syntheticChat(rounds*inserts, corpusSeed+1+int64(i)), inserts) {
			for total, insert := range map[*time.Duration]func(search.Record) error{
				&ours: h.insert,
				&theirs: func(r search.Record) error {
					_, err := h.conn.Exec(b.ctx, `INSERT INTO plain_messages VALUES ($1, $2)`, r.ID, r.Text)
					return err
				},
			} {
				took, err := timeOnce("insert", func() (err error) {
					for i := 0; i < len(run) && err == nil; i++ {
						err = insert(run[i])
					}
					return err
				})
				if *total += took; err != nil {
					return err
				}
			}
		}
		b.add(row{"Single insert into a tracked, guarded table, " + commit.name + ", mean", "the same with a GIN tsvector index",
			duration(ours / (rounds * inserts)), duration(theirs / (rounds * inserts)), within(1.3), false})
	}
	b.note("The tracked insert includes sealing its text and the guard's check. Its table has three more columns than the one with the GIN index.")
	return h.messages().Flush(b.ctx)
}

func (b *bench) replicaRows(h *host, m mix) error {
	const rounds = 15
	searching := func(label string, in *instance) (time.Duration, error) {
		return timeOnce(label, func() error {
			_, err := in.messages().Search(b.ctx, search.Query{Text: m.queries[0]})
			return err
		})
	}
	for _, behind := range []int{1, 500} {
		fresh := syntheticChat(rounds*behind, corpusSeed+10+int64(behind))
		took, err := medians(rounds, func() (time.Duration, error) {
			if err := h.copy(fresh[:behind]); err != nil {
				return 0, err
			}
			fresh = fresh[behind:]
			return searching(fmt.Sprint("catch up ", behind), h.instance)
		}, func() (time.Duration, error) {
			if err := h.messages().Flush(b.ctx); err != nil {
				return 0, err
			}
			return searching("caught up", h.instance)
		})
		if err != nil {
			return err
		}
		b.add(row{fmt.Sprintf("Search by a replica that is %d behind", behind), "itself, caught up", duration(took[0]), duration(took[1]), target{}, false})
	}

	cache, err := b.folder()
	if err != nil {
		return err
	}
	starting := func(cacheDir string) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			h.config.CacheDir = cacheDir
			if err := h.reopen(); err != nil {
				return 0, err
			}
			return searching("first search", h.instance)
		}
	}
	took, err := medians(5, starting(cache), starting(""))
	if err != nil {
		return err
	}
	b.add(row{"First search after a restart, warm cache", "itself, with no cache", duration(took[0]), duration(took[1]), target{}, false})
	_, err = h.Verify(b.ctx, engine.VerifyOptions{Sample: 1}) // the index has followed every write
	return err
}
