package main

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

func init() {
	register(50, "rebuild", "rebuilding from envelopes beside bleve's indexing", rebuildRows)
	register(51, "load", "loading a sealed index beside bare AES-GCM, and its size", loadRows)
}

func rebuildRows(b *bench) error {
	w := b.synthetic()
	peer, err := w.bleve()
	if err != nil {
		return err
	}
	took, err := w.timeRebuild()
	if err != nil {
		return err
	}
	b.add(row{"Rebuild from envelopes", "bleve's indexing", duration(took), duration(peer.indexing), fasterBy(10), false})
	_, _, err = w.timeRank(w.common) // for its check
	return err
}

// timeRebuild covers reading and opening every record, indexing, sealing, storing and loading.
func (w *workload) timeRebuild() (time.Duration, error) {
	in, err := w.sealdex()
	if err != nil {
		return 0, err
	}
	return timeOnce("rebuild", func() error { return in.messages().Reindex(in.ctx) })
}

func loadRows(b *bench) error {
	w := b.synthetic()
	in, err := w.sealdex()
	if err != nil {
		return err
	}
	status, err := in.messages().Status(b.ctx)
	if err != nil {
		return err
	}
	gcm, err := bareGCM()
	if err != nil {
		return err
	}
	plain, nonce := make([]byte, status.SealedBytes), make([]byte, gcm.NonceSize())
	sealed := gcm.Seal(nil, nonce, plain, nil)
	first := mix{queries: w.distinctive.queries[:1]}
	var answer search.Ranking
	took, err := medians(9, func() (time.Duration, error) {
		if err := in.reopen(); err != nil {
			return 0, err
		}
		return timeOnce("load", func() (err error) {
			answer, err = in.messages().Rank(b.ctx, search.Query{Text: first.queries[0], Limit: topK})
			return err
		})
	}, func() (time.Duration, error) {
		return timeOnce("bare load", func() error {
			_, err := gcm.Open(plain[:0], nonce, sealed, nil)
			return err
		})
	})
	if err != nil {
		return err
	}
	if err := w.oracle().check(first, [][]search.Ranked{answer.Hits}); err != nil {
		return err
	}
	resident, err := w.resident()
	if err != nil {
		return err
	}
	b.add(
		row{"Load a sealed index and rank once", "bare AES-GCM", duration(took[0]), duration(took[1]), within(4), false},
		row{"Size, sealed", "the target", memory(status.SealedBytes), memory(40 << 20), within(1), false},
		row{"Size, resident", "the target", memory(resident), memory(45 << 20), within(1), false},
	)
	return nil
}

// resident returns the heap that the index takes once it has ranked and looked up an ID.
func (w *workload) resident() (int64, error) {
	in, err := w.sealdex()
	if err != nil {
		return 0, err
	}
	if err := in.reopen(); err != nil {
		return 0, err
	}
	before := liveHeap()
	_, err = in.messages().Rank(in.ctx, search.Query{Text: w.common.queries[0], Filter: search.IDs(w.records[0].ID)})
	return liveHeap() - before, err
}

func bareGCM() (cipher.AEAD, error) {
	key := make([]byte, 32)
	rand.Read(key)
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}
