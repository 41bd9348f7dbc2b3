package fuzz_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded"
	"github.com/sealdex/sealdex/internal/store/storetest"
)

var backedUp = store.Index{Namespace: "agent", Corpus: "chats"}

func activated(ctx context.Context, dir string) (*embedded.Store, error) {
	s, err := embedded.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := s.Activate(ctx, storetest.IntegrityKey()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// seedBackup has a checkpoint and, since the disk takes no other, frames. It lacks its checksum.
func seedBackup(f *testing.F) []byte {
	ctx, dir := f.Context(), f.TempDir()
	created := embedded.Create(ctx, dir, storetest.KeyState(), storetest.IntegrityKey())
	s, err := activated(ctx, dir)
	if err != nil {
		f.Fatal(created, err)
	}
	defer s.Close()
	err = errors.Join(
		s.Write(ctx, backedUp, []store.Write{{ID: "a", Envelope: []byte("one")}, {ID: "b", Envelope: []byte("two")}}),
		s.SwapTenant(ctx, 0, store.Tenant{Name: "acme", Revision: 1, Tombstone: &store.Tombstone{At: time.Unix(1, 0)}}),
		s.Vacuum(ctx),
		s.Write(ctx, backedUp, []store.Write{{ID: "a"}, {ID: "c", Envelope: []byte("three")}}),
		s.AppendEvent(ctx, store.Event{Trail: store.ReadTrail, Action: "get", IDs: []string{"c"}}),
		s.AppendEvent(ctx, store.Event{Trail: store.ReadTrail, Action: "get", Tenant: "acme", Sealed: []byte("four")}),
	)
	defer vfs.Intercept(dir, func(vfs.Call) error { return errors.ErrUnsupported })()
	var backup bytes.Buffer
	if err := errors.Join(err, s.Backup(ctx, &backup)); err != nil {
		f.Fatal(err)
	}
	return backup.Bytes()[:backup.Len()-sha256.Size]
}

// FuzzBackup gives each stream a right checksum, so that it reaches the decoders of the store. Each
// step must work or say "corrupt", and a vacuum must change no record.
func FuzzBackup(f *testing.F) {
	seed := seedBackup(f)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, body []byte) {
		worked := func(err error) bool {
			t.Helper()
			if err != nil && (bytes.Equal(body, seed) || !errors.Is(err, base.ErrCorrupt) && !errors.Is(err, base.ErrNewerFormat)) {
				t.Fatal(err)
			}
			return err == nil
		}
		ctx, dir, sum := t.Context(), t.TempDir(), sha256.Sum256(body)
		if !worked(embedded.Restore(ctx, dir, bytes.NewReader(append(bytes.Clone(body), sum[:]...)))) {
			return
		}
		s, err := activated(ctx, dir)
		if !worked(err) {
			return
		}
		defer s.Close()
		_, err = s.Changes(ctx, backedUp, store.Cursor{})
		worked(err)
		_, err = s.Events(ctx, store.ReadTrail, time.Time{}, 0, 10)
		worked(err)
		_, err = s.ScanTenants(ctx, "", 10)
		worked(err)
		worked(s.Check(ctx))
		before, err := s.Scan(ctx, backedUp, "", 100)
		if !worked(err) || !worked(s.Vacuum(ctx)) {
			return
		}
		after, err := s.Scan(ctx, backedUp, "", 100)
		if err != nil || !reflect.DeepEqual(after, before) {
			t.Fatalf("the rows %v became %v, %v", before, after, err)
		}
	})
}
