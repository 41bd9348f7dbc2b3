package crash

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// judge asks everything of damaged files. It fails for any answer but the right one or "corrupt".
func judge(dir string, want state) (outcome string, err error) {
	e, err := engine.Open(ctx, config(dir))
	if errors.Is(err, engine.ErrCorrupt) {
		return "refused at Open", nil
	} else if err != nil {
		return "", err
	}
	defer e.Close()
	h := &host{e, dir}
	_, verified := h.Verify(ctx, engine.VerifyOptions{})
	got, reading := h.state()
	if reading == nil && !got.equal(want) {
		return "", errLost
	}
	answers := []error{reading, h.searchAgrees(want)}
	for id, text := range want.texts {
		record, err := h.chats().Get(ctx, id)
		if answers = append(answers, err); err == nil && record.Text != text {
			return "", fmt.Errorf("%s reads %q, want %q", id, record.Text, text)
		}
	}
	for _, err := range append(answers, verified, h.chats().Put(ctx, search.Record{ID: "new", Text: "new"})) {
		if err != nil && !errors.Is(err, engine.ErrCorrupt) {
			return "", err
		}
	}
	switch corrupt := errors.Join(answers...); {
	case corrupt != nil && verified == nil:
		return "", fmt.Errorf("Verify has missed this: %s", corrupt.Error())
	case corrupt != nil:
		return "some answers corrupt", nil
	case verified != nil:
		return "right, and reported by Verify", nil
	}
	return "right", nil
}

func TestFlippedBits(t *testing.T) {
	t.Parallel()
	steps, h := newHistory(7, len(rounds)), create(t, t.TempDir())
	_, err := steps.playUntilFailure(h, 0)
	ok(t, errors.Join(err, h.chats().Flush(ctx), h.Vacuum(ctx)))
	random, last := rand.New(rand.NewPCG(7, 6)), steps[len(steps)-1]
	for _, name := range []string{"put", "read", "delete"} {
		last = newStep(name, 0, last.after, random)
		ok(t, last.run(h))
	}
	ok(t, h.chats().Flush(ctx)) // nothing is left to happen in the background
	killed := capture(h.dir)
	ok(t, h.Close())

	dir, outcomes := t.TempDir(), map[string]int{}
	for _, files := range []image{killed, capture(h.dir)} {
		for i := range share(8, 2500) {
			name := []string{dataName, dataName, dataName, logName}[i%4]
			// Most of a file is padding, so look for a byte with something near it.
			data, at := files[name], 0
			for at = random.IntN(len(data) - 8); [8]byte(data[at:]) == [8]byte{}; {
				at = random.IntN(len(data) - 8)
			}
			bit := byte(1) << random.IntN(8)
			data[at] ^= bit
			outcome, err := judge(files.writeTo(t, dir), last.after)
			if data[at] ^= bit; err != nil {
				t.Fatalf("byte %d of %s: %v", at, name, err)
			}
			outcomes[outcome]++
		}
	}
	t.Logf("outcomes: %v", outcomes)
}

func TestADamagedSegmentOrManifestIsRebuilt(t *testing.T) {
	t.Parallel()
	steps, h := newHistory(7, 6), create(t, t.TempDir())
	_, err := steps.playUntilFailure(h, 0)
	ok(t, errors.Join(err, h.chats().Compact(ctx), h.Vacuum(ctx)))
	name, c := store.Index{Namespace: "agent", Corpus: "chats"}, enginetest.Parts(h.Engine)
	changes, err := c.Store.Changes(ctx, name, store.Cursor{})
	ok(t, err)
	// The segment is the one other envelope under the manifest's key, whose ID begins both.
	header, files := changes.Manifest[:17], capture(h.dir)
	if n := bytes.Count(files[dataName], header); n != 2 {
		t.Fatalf("%d envelopes are under the index key, want 2", n)
	}
	for _, at := range []int{bytes.Index(files[dataName], header), bytes.LastIndex(files[dataName], header)} {
		files[dataName][at+60]++
		e, err := engine.Open(ctx, config(files.writeTo(t, t.TempDir())))
		ok(t, err)
		files[dataName][at+60]--
		damaged := &host{Engine: e}
		if _, err := e.Verify(ctx, engine.VerifyOptions{}); !errors.Is(err, engine.ErrCorrupt) {
			t.Fatalf("Verify gave %v", err)
		}
		ok(t, damaged.searchAgrees(steps[6].after))
		_, err = steps.check(damaged, 6)
		ok(t, errors.Join(err, e.Close()))
	}
}
