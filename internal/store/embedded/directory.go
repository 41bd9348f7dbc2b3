package embedded

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
	"github.com/sealdex/sealdex/wal"
)

// The files of a directory.
const (
	dataName    = "sealdex.db"
	logName     = "sealdex.wal"
	lockName    = "sealdex.lock"
	reserveName = "sealdex.reserve"

	// A new instance's data file is made before its log and renamed after it. So a log that has
	// neither beside it has lost its data file, and is not what an interrupted Create left.
	draftName   = dataName + ".new"
	vacuumName  = dataName + ".vacuum"
	damagedName = dataName + ".damaged"
)

// lockWait lets a process that is just ending finish.
const lockWait = time.Second

func lockDirectory(ctx context.Context, dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockName), flock.SetPermissions(vfs.Mode))
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	switch held, err := lock.TryLockContext(waiting, 20*time.Millisecond); {
	case held:
		return lock, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case waiting.Err() != nil:
		return nil, base.Errorf(base.ErrInUse, "another process or engine has %s open; stop it, or work through it", dir)
	default:
		return nil, boltfile.Unavailable(err)
	}
}

// requireInstance fails as not initialised only when there is nothing in dir to lose.
func requireInstance(dir string) error {
	has := map[string]bool{}
	for _, name := range []string{draftName, dataName, logName} {
		_, err := os.Stat(filepath.Join(dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return boltfile.Unavailable(err)
		}
		has[name] = err == nil
	}
	switch {
	case has[dataName] && has[logName]:
		return nil
	case has[dataName]:
		return base.Errorf(base.ErrCorrupt, "%s is missing from %s; put it back, or restore a backup", logName, dir)
	case has[logName] && !has[draftName]:
		return base.Errorf(base.ErrCorrupt, "%s is missing from %s; put it back, or restore a backup", dataName, dir)
	}
	return base.Errorf(base.ErrNotInitialised, "%s holds no instance; check the path, or create one with init", dir)
}

func requireNoInstance(dir string) error {
	switch err := requireInstance(dir); {
	case errors.Is(err, base.ErrNotInitialised):
		return nil
	case errors.Is(err, base.ErrUnavailable):
		return err
	}
	return base.Errorf(base.ErrAlreadyExists, "%s holds an instance already; open it, or choose another directory", dir)
}

// Create makes an instance in dir, whole or not at all.
func Create(ctx context.Context, dir string, keys store.KeyState, integrityKey []byte) error {
	encoded, err := encodeKeys(keys)
	if err != nil {
		return err
	}
	a := anchor{checkpoint: 1, keys: encoded}
	a.seal(integrityKey)
	return install(ctx, dir, func(dataPath, logPath string) error {
		if err := boltfile.Build(dataPath, func(yield func(boltfile.Object, error) bool) { yield(a.object(), nil) }); err != nil {
			return err
		}
		return wal.Create(logPath, a.checkpoint)
	})
}

func (a *anchor) object() boltfile.Object {
	return boltfile.Object{Bucket: boltfile.Nodes, Number: anchorNumber, Data: a.stored}
}

// install has write make a data file and then a log, and turns them into an instance by one rename.
func install(ctx context.Context, dir string, write func(dataPath, logPath string) error) error {
	if err := errors.Join(ctx.Err(), requireNoInstance(dir)); err != nil {
		return err
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = makeDirectory(dir)
	}
	if err != nil {
		return boltfile.Unavailable(err)
	}
	lock, err := lockDirectory(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := requireNoInstance(dir); err != nil {
		return err
	}

	draft, log, data := filepath.Join(dir, draftName), filepath.Join(dir, logName), filepath.Join(dir, dataName)
	if err := removeInOrder(log, draft); err != nil {
		return err
	}
	if err = write(draft, log); err == nil {
		err = vfs.Replace(draft, data)
	}
	if err == nil {
		// The caller is about to be told that nothing was made, and may discard the KEK.
		if err = vfs.SyncParent(data); err != nil {
			err = errors.Join(err, os.Rename(data, draft))
		}
	}
	if err != nil {
		return errors.Join(boltfile.Unavailable(err), removeInOrder(log, draft))
	}
	return nil
}

// makeDirectory durably makes dir and any parents that it lacks.
func makeDirectory(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return err
	}
	if err := makeDirectory(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return vfs.SyncParent(dir)
}

func removeInOrder(paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return boltfile.Unavailable(err)
		}
	}
	return nil
}
