package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/storetest"
	"github.com/sealdex/sealdex/internal/test/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	ctx   = context.Background()
	chats = store.Index{Namespace: "agent", Corpus: "chats"}
)

var ok, fails = expect.NoError, expect.Error

func create(t testing.TB) *Store {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "data")
	ok(t, Create(ctx, dir, storetest.KeyState(), storetest.IntegrityKey()))
	return open(t, dir)
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(ctx, dir)
	ok(t, err)
	t.Cleanup(func() { _ = s.Close() })
	ok(t, s.Activate(ctx, storetest.IntegrityKey()))
	return s
}

func reopen(t testing.TB, s *Store) *Store {
	t.Helper()
	ok(t, s.Close())
	return open(t, s.dir)
}

// image is the files of a directory by name.
type image map[string][]byte

// capture, while a store is open and idle, gives what a kill would leave.
func capture(t testing.TB, dir string) image {
	t.Helper()
	entries, err := os.ReadDir(dir)
	ok(t, err)
	files := image{}
	for _, entry := range entries {
		files[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		ok(t, err)
	}
	return files
}

func (files image) writeTo(t testing.TB, dir string) string {
	t.Helper()
	for name, data := range files {
		ok(t, os.WriteFile(filepath.Join(dir, name), data, vfs.Mode))
	}
	return dir
}

func (files image) holds(b []byte) bool {
	for _, data := range files {
		if bytes.Contains(data, b) {
			return true
		}
	}
	return false
}

func envelopeOf(id string, version int) []byte {
	return fmt.Appendf(nil, "<envelope of %s, version %d, %s>", id, version, strings.Repeat("x", 40))
}

func putMany(t testing.TB, s *Store, from, to, version int) {
	t.Helper()
	var writes []store.Write
	for i := from; i < to; i++ {
		id := fmt.Sprintf("id-%04d", i)
		writes = append(writes, store.Write{ID: id, Envelope: envelopeOf(id, version)})
	}
	ok(t, s.Write(ctx, chats, writes))
}

func records(t testing.TB, s *Store) map[string]string {
	t.Helper()
	rows, err := s.Scan(ctx, chats, "", 1<<30)
	ok(t, err)
	all := map[string]string{}
	for _, row := range rows {
		all[row.ID] = string(row.Envelope)
	}
	return all
}

// conform runs the store's contract on what wrap makes of each store that is opened.
func conform(t *testing.T, wrap func(*Store) store.Store) {
	storetest.Run(t, func(t *testing.T, initial store.KeyState, integrityKey []byte) func() store.Store {
		dir := t.TempDir()
		ok(t, Create(ctx, dir, initial, integrityKey))
		return func() store.Store {
			s, err := Open(ctx, dir)
			ok(t, err)
			return wrap(s)
		}
	})
}

func TestConformance(t *testing.T) {
	conform(t, func(s *Store) store.Store { return s })
}

// killed is a store whose Close makes no checkpoint, so that each restart replays the log.
type killed struct{ *Store }

func (k killed) Close() error {
	_ = k.stop(errClosed)
	return k.Store.Close()
}

func TestConformanceAcrossKills(t *testing.T) {
	conform(t, func(s *Store) store.Store { return killed{s} })
}

func TestNothingChangesBeforeActivate(t *testing.T) {
	s := create(t)
	putMany(t, s, 0, 10, 1)
	before := capture(t, s.dir) // with a log to recover
	dir := before.writeTo(t, t.TempDir())

	s, err := Open(ctx, dir)
	ok(t, err)
	_, err = s.KeyState(ctx)
	ok(t, err)
	fails(t, s.Activate(ctx, make([]byte, 32)), base.ErrCorrupt)
	ok(t, s.Close())
	if !maps.EqualFunc(capture(t, dir), before, bytes.Equal) {
		t.Fatal("the files have changed")
	}
}

func TestReadingChangesNothing(t *testing.T) {
	s := create(t)
	putMany(t, s, 0, 10, 1)
	ok(t, s.Close())
	before := capture(t, s.dir)
	s = open(t, s.dir)
	records(t, s)
	ok(t, s.Check(ctx))
	ok(t, s.Close())
	if !maps.EqualFunc(capture(t, s.dir), before, bytes.Equal) {
		t.Fatal("the files have changed")
	}
}

func TestOneOwnerAtATime(t *testing.T) {
	t.Parallel()
	s := create(t)
	ok(t, s.Vacuum(ctx)) // the lock outlives the data file
	_, err := Open(ctx, s.dir)
	fails(t, err, base.ErrInUse)
	fails(t, Create(ctx, s.dir, storetest.KeyState(), nil), base.ErrAlreadyExists)
}

func TestMissingFiles(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	_, err := Open(ctx, absent)
	fails(t, err, base.ErrNotInitialised)
	_, err = os.Stat(absent)
	fails(t, err, os.ErrNotExist)

	s := create(t)
	for _, name := range []string{dataName, logName} {
		files := capture(t, s.dir)
		delete(files, name)
		dir := files.writeTo(t, t.TempDir())
		_, err = Open(ctx, dir)
		fails(t, err, base.ErrCorrupt)
		fails(t, Create(ctx, dir, storetest.KeyState(), nil), base.ErrAlreadyExists)
	}
}

func TestFilesFromDifferentTimes(t *testing.T) {
	s := create(t)
	old := capture(t, s.dir)
	for version := range 2 {
		putMany(t, s, 0, 10, version)
		s = reopen(t, s)
	}
	for _, name := range []string{dataName, logName} {
		files := capture(t, s.dir)
		files[name] = old[name]
		_, err := Open(ctx, files.writeTo(t, t.TempDir()))
		fails(t, err, base.ErrCorrupt)
	}
}

func TestCreateIsAtomic(t *testing.T) {
	for failAt := 0; ; failAt++ {
		dir, calls := t.TempDir(), 0
		var interrupted image
		stop := vfs.Intercept(dir, func(vfs.Call) error {
			if calls++; calls <= failAt || interrupted != nil {
				return nil
			}
			interrupted = capture(t, dir)
			return errors.New("the disk has gone")
		})
		err := Create(ctx, dir, storetest.KeyState(), storetest.IntegrityKey())
		if stop(); interrupted == nil {
			ok(t, err)
			return
		}
		fails(t, err, base.ErrUnavailable)
		ok(t, Create(ctx, dir, storetest.KeyState(), storetest.IntegrityKey()))

		dir = interrupted.writeTo(t, t.TempDir())
		if err := Create(ctx, dir, storetest.KeyState(), storetest.IntegrityKey()); !errors.Is(err, base.ErrAlreadyExists) {
			ok(t, err)
		}
		ok(t, open(t, dir).Check(ctx))
	}
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	keys, dir := storetest.KeyState(), t.TempDir()
	keys.Descriptor.Format++
	ok(t, Create(ctx, dir, keys, storetest.IntegrityKey()))
	_, err := Open(ctx, dir)
	fails(t, err, base.ErrNewerFormat)
	fails(t, Restore(ctx, t.TempDir(), bytes.NewReader(backupHeader(store.Format+1))), base.ErrNewerFormat)
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such modes")
	}
	s := create(t)
	ok(t, s.Vacuum(ctx))
	for name, want := range map[string]os.FileMode{"": 0o700, dataName: 0o600, logName: 0o600, lockName: 0o600} {
		info, err := os.Stat(s.path(name))
		ok(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%q has mode %v, want %v", name, info.Mode().Perm(), want)
		}
	}
}
