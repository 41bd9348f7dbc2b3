// Package embedded is the store that lives in a directory.
//
// All that it holds is one Merkle tree (package merkle). A write makes a new version of the tree
// in memory and appends the edits to the write-ahead log; it is visible once that is synced. From
// time to time a checkpoint saves the tree into bbolt (package boltfile) and empties the log.
//
// bbolt has no checksums, so nothing read from it is believed. The log's header says which
// checkpoint is the latest, that checkpoint's anchor is authenticated and holds the digest of the
// tree's top node, and every node holds the digests of what is below it.
//
// Start with commit.go, which has the path of a write, and layout.go, which has the tree's keys.
package embedded

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/semaphore"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
	"github.com/sealdex/sealdex/wal"
)

// Store is an open directory.
type Store struct {
	dir   string
	epoch string
	lock  *flock.Flock
	log   *wal.Log

	// mapping is shared by each read from start to end. It is held alone for the moment in which
	// file and visible move on to a new checkpoint together.
	mapping sync.RWMutex
	file    *boltfile.File
	reader  merkle.Reader
	visible atomic.Pointer[version]

	phase        atomic.Int32
	stopped      atomic.Pointer[error]
	cursors      cursors
	reserve      reserve
	lastDeletion atomic.Pointer[time.Time] // by this process
	queued       atomic.Int32              // writers that wait for their turn

	// maintaining is held by Backup, Check and Vacuum, and is taken before writing.
	maintaining *semaphore.Weighted
	// writing guards all below, and every change to the files.
	writing      *semaphore.Weighted
	integrityKey []byte
	tip          *version        // the latest, which may not be synced yet
	pinned       bool            // an old checkpoint is being read, so none of its objects may go
	withheld     []merkle.Object // the garbage that has waited for that
}

var _ store.Store = (*Store)(nil)

const (
	opened int32 = iota
	active
	closed
)

var (
	errInactive = base.Errorf(base.ErrInvalid, "the store has not been activated; prove the KEK first")
	errClosed   = base.Errorf(base.ErrInvalid, "the store is closed; open it again")
)

// Open takes a directory for this process. It changes nothing in it, except to finish erasing the
// keys of an instance that has been destroyed.
func Open(ctx context.Context, dir string) (_ *Store, err error) {
	if err := requireInstance(dir); err != nil {
		return nil, err
	}
	s := &Store{epoch: uuid.NewString(), writing: semaphore.NewWeighted(1), maintaining: semaphore.NewWeighted(1)}
	s.cursors.ends = map[store.Index]logEnd{}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return nil, boltfile.Unavailable(err)
	}
	s.reserve.path = s.path(reserveName)
	if s.lock, err = lockDirectory(ctx, s.dir); err != nil {
		return nil, err
	}
	if err := s.load(); err != nil {
		return nil, errors.Join(err, s.release())
	}
	return s, nil
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Store) load() (err error) {
	if s.log, err = wal.Open(s.path(logName)); err != nil {
		return err
	}
	if s.file, err = boltfile.Open(s.path(dataName)); err != nil {
		return err
	}
	a, err := readAnchor(s.file)
	if err != nil {
		return err
	}
	// A crash can come between a checkpoint and the reset of the log, and nowhere else.
	if logged := s.log.Checkpoint(); a.checkpoint != logged && a.checkpoint != logged+1 {
		return base.Errorf(base.ErrCorrupt,
			"the data file is at checkpoint %d and the log at %d, so one is damaged or from another time; restore a backup", a.checkpoint, logged)
	}
	keys, err := decodeKeys(a.keys)
	if err != nil {
		return err
	}
	s.reader.Source = s.file
	s.tip = &version{anchor: a, tree: merkle.At(a.root), counters: a.counters}
	s.visible.Store(s.tip)
	if err := checkFormat("instance", int64(keys.Descriptor.Format)); err != nil {
		return err
	}
	if keys.Descriptor.Destroyed && a.scrub {
		return s.file.Scrub() // it can never be activated, which is when a crash is made good
	}
	return nil
}

// Activate authenticates the checkpoint, replays the log, and finishes what a crash interrupted.
func (s *Store) Activate(ctx context.Context, integrityKey []byte) error {
	if err := s.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.writing.Release(1)
	switch phase := s.phase.Load(); {
	case phase == closed:
		return errClosed
	case !s.tip.anchor.authentic(integrityKey):
		return base.Errorf(base.ErrCorrupt, "the checkpoint was not written with this instance's keys; restore a backup")
	case phase == active:
		return nil
	}
	if err := s.recover(); err != nil {
		return err
	}
	s.integrityKey = bytes.Clone(integrityKey)
	s.phase.Store(active)

	// None of these failures need keep the data from being read, and each is tried again.
	_ = os.Remove(s.path(vacuumName))
	_ = s.reserve.ensure(minReserve)
	_ = s.reserve.ensure(s.reserveFor(0))
	_ = s.migrate()
	_ = s.scrub()
	return nil
}

func (s *Store) recover() error {
	frames, err := s.log.Recover()
	if err != nil {
		return err
	}
	// A killed process may have renamed or committed without syncing.
	if err := vfs.SyncParent(s.path(dataName)); err != nil {
		return boltfile.Unavailable(err)
	}
	if checkpoint := s.tip.anchor.checkpoint; checkpoint != s.log.Checkpoint() {
		if err := s.file.Sync(); err != nil {
			return err
		}
		return s.log.Reset(checkpoint)
	}
	tx := s.begin()
	if err := boltfile.Guard(func() error { return tx.replay(frames) }); err != nil {
		return err
	}
	s.tip = tx.result(frames...)
	s.visible.Store(s.tip)
	return nil
}

// usable is the first step of every call that needs an active store.
func (s *Store) usable(ctx context.Context) error {
	switch s.phase.Load() {
	case opened:
		return errInactive
	case closed:
		return errClosed
	}
	return ctx.Err()
}

// Stopped returns why the store takes no more writes, or nil while it does.
func (s *Store) Stopped() error {
	if err := s.stopped.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *Store) stop(err error) error {
	s.stopped.CompareAndSwap(nil, &err)
	return err
}

// Close checkpoints, and releases the directory. A checkpoint that fails loses nothing.
func (s *Store) Close() error {
	s.awaitWriting()
	defer s.writing.Release(1)
	var err error
	was := s.phase.Swap(closed)
	switch {
	case was == closed:
		return nil
	case was == active && s.Stopped() == nil:
		s.pinned = false
		if err = s.checkpointTip(); err == nil {
			err = s.file.Mirror()
		}
		if vfs.IsFull(err) && s.Stopped() == nil {
			err = nil // the log keeps all that was written
		}
		s.reserve.trim(s.reserveFor(0))
	}
	s.mapping.Lock()
	defer s.mapping.Unlock()
	clear(s.integrityKey)
	return errors.Join(err, s.release())
}

func (s *Store) release() error {
	errs := []error{s.reserve.close()}
	if s.log != nil {
		errs = append(errs, s.log.Close())
	}
	if s.file != nil {
		errs = append(errs, s.file.Close())
	}
	return errors.Join(append(errs, boltfile.Unavailable(s.lock.Close()))...)
}

// awaitWriting acquires s.writing for what must not be given up, such as closing.
func (s *Store) awaitWriting() {
	_ = s.writing.Acquire(context.Background(), 1) // fails only when its context ends
}

// Health implements store.Maintenance.
func (s *Store) Health(ctx context.Context) error {
	if err := s.Stopped(); err != nil {
		return err
	}
	if _, err := s.Note(ctx, "health"); err != nil {
		return err
	}
	return s.reserve.checkRoom()
}

// Shared implements store.Maintenance. One process holds the folder at a time.
func (*Store) Shared() bool { return false }

// WriteTx implements store.Records.
func (*Store) WriteTx(context.Context, pgx.Tx, store.Index, []store.Write) error {
	return base.Errorf(base.ErrInvalid, "a write in a transaction needs a Postgres store; use Put or Delete")
}

// Columns implements store.HostTables. A folder holds none of the host's tables.
func (*Store) Columns() []store.Column { return nil }

// ScanColumn implements store.HostTables.
func (*Store) ScanColumn(context.Context, store.Column, int, func(store.SealedValue) error) error {
	return base.Errorf(base.ErrInvalid, "a host's tables are in Postgres, and this instance is not; configure the store with postgres")
}

// CountTenantValues implements store.HostTables.
func (*Store) CountTenantValues(ctx context.Context, _ string) ([]store.TenantValues, error) {
	return nil, ctx.Err()
}

// DropSegments implements store.HostTables.
func (*Store) DropSegments(ctx context.Context, _ store.Index) error { return ctx.Err() }

// CheckTracking implements store.HostTables.
func (*Store) CheckTracking(ctx context.Context) ([]string, error) { return nil, ctx.Err() }
