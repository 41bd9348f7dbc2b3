package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

func init() { register(61, "put", "a durable single Put beside one bbolt commit", putRows) }

const (
	putRounds = 5
	// roundPuts is enough for every round to pay for flushes in the background.
	roundPuts = 1600
)

func putRows(b *bench) error {
	in, err := b.newInstance(engine.Config{})
	if err != nil {
		return err
	}
	defer in.Close()
	dir, err := b.folder()
	if err != nil {
		return err
	}
	db, err := bbolt.Open(filepath.Join(dir, "peer.db"), 0o600, &bbolt.Options{NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return err
	}
	defer db.Close()
	ix, bucket := in.messages(), []byte("messages")
	put := func(r search.Record) error { return ix.Put(b.ctx, r) }
	commit := func(r search.Record) error {
		return db.Update(func(tx *bbolt.Tx) error {
			messages, err := tx.CreateBucketIfNotExists(bucket)
			if err != nil {
				return err
			}
			return messages.Put([]byte(r.ID), []byte(r.Text))
		})
	}

	total := 0
	for _, writers := range []int{1, 8} {
		records := syntheticChat(putRounds*roundPuts, int64(writers))
		took, err := medians(putRounds, writeRounds(records, writers, put), writeRounds(records, writers, commit))
		if err != nil {
			return err
		}
		work := "Durable Put, one writer, mean"
		if writers > 1 {
			work = fmt.Sprintf("Durable Put, %d writers, time a record", writers)
		}
		b.add(row{work, "one bbolt commit", duration(took[0]), duration(took[1]), fasterBy(2), false})
		total += len(records)
	}
	if err := in.reopen(); err != nil {
		return err
	}
	stored, err := in.messages().Count(b.ctx, search.Filter{})
	if err == nil && stored != total {
		err = fmt.Errorf("%d records were put, and %d are there", total, stored)
	}
	return err
}

// writeRounds returns a contestant that shares the next round's records among some writers.
func writeRounds(records []search.Record, writers int, write func(search.Record) error) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		round := records[:roundPuts]
		records = records[roundPuts:]
		took, err := timeOnce("put", func() error {
			var group errgroup.Group
			for share := range slices.Chunk(round, roundPuts/writers) {
				group.Go(func() error {
					for _, r := range share {
						if err := write(r); err != nil {
							return err
						}
					}
					return nil
				})
			}
			return group.Wait()
		})
		return took / roundPuts, err
	}
}
