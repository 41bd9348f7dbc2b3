// Package wal is a write-ahead log in one file: checksummed frames, group commit, and a recovery
// that tells a torn tail from damage to data that had been synced.
//
// A log holds what has happened since a numbered checkpoint, which its owner keeps elsewhere.
// Start with [Create] or [Open], call [Log.Recover], and then [Log.Append] and [Log.Sync].
// After each checkpoint call [Log.Reset]. Recovery reads the whole log into memory.
//
// The log neither encrypts its payloads nor locks its file. Its errors are of the kinds that
// package engine exports.
package wal

import (
	"crypto/rand"
	"errors"
	"io"
	"sync"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
)

// Log is an open write-ahead log. It is safe for concurrent use.
type Log struct {
	file *vfs.File

	mu      sync.Mutex
	idle    sync.Cond // signalled when a sync ends
	header  header
	stale   []int64 // the offset of a copy of the header that is old or damaged
	refusal error   // why nothing may be written

	queue, spare []byte // the frames that end at end and are not written yet; a buffer to reuse
	syncing      bool
	synced       int64 // offsets in the file
	end          int64
	allocated    int64

	appended, durable Position
}

// Position counts the payloads appended since the log was opened.
type Position uint64

var (
	errNotRecovered = base.Errorf(base.ErrInvalid, "the write-ahead log has not been recovered; call Recover first")
	errClosed       = base.Errorf(base.ErrInvalid, "the write-ahead log is closed; open it again")
)

// Create durably makes an empty log that follows the given checkpoint. The file must not exist,
// and only its owner may read it.
func Create(path string, checkpoint uint64) error {
	file, err := vfs.CreateFile(path)
	if err != nil {
		return unavailable(err)
	}
	blocks, h := make([]byte, firstFrame), newHeader(checkpoint).encode()
	copy(blocks, h)
	copy(blocks[blockSize:], h)
	if err = file.Write(blocks, 0); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = vfs.SyncParent(path)
	}
	return unavailable(err)
}

func newHeader(checkpoint uint64) header {
	var salt [8]byte
	rand.Read(salt[:])
	return header{checkpoint: checkpoint, salt: le.Uint64(salt[:]) | 1}
}

// Open reads a log's header. Nothing on disk changes until [Log.Recover].
func Open(path string) (*Log, error) {
	file, err := vfs.OpenFile(path)
	if err != nil {
		return nil, unavailable(err)
	}
	l := &Log{file: file, refusal: errNotRecovered}
	l.idle.L = &l.mu
	blocks := make([]byte, firstFrame)
	switch _, err = file.ReadAt(blocks, 0); {
	case errors.Is(err, io.EOF):
		err = damaged(0)
	case err != nil:
		err = unavailable(err)
	default:
		l.header, l.stale, err = decodeHeaders(blocks)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return l, nil
}

// Checkpoint returns the number of the checkpoint that the log follows.
func (l *Log) Checkpoint() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.header.checkpoint
}

// Recover returns the log's payloads in order, cuts off a torn tail, and readies the log for
// writing. The payloads are all that were synced, and perhaps some that followed; all are durable
// now. Damage to synced frames is an error, and leaves the file as it is.
func (l *Log) Recover() ([][]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !errors.Is(l.refusal, errNotRecovered) {
		return nil, base.Errorf(base.ErrInvalid, "the write-ahead log is in use or closed; call Recover once, after Open")
	}
	size, err := l.file.Size()
	if err != nil {
		return nil, unavailable(err)
	}
	frames := make([]byte, max(0, size-firstFrame))
	if _, err := l.file.ReadAt(frames, firstFrame); err != nil {
		return nil, unavailable(err)
	}
	payloads, end, err := decodeFrames(frames, l.header.salt)
	if err != nil {
		return nil, err
	}
	err = l.writeHeader(l.header, l.stale...)
	// Whole frames may lie beyond a torn one. Left there, they could follow a later write.
	if err == nil && size > firstFrame {
		err = l.cut(end)
	}
	if err != nil {
		return nil, l.stop(err)
	}
	l.synced, l.end, l.allocated, l.refusal = end, end, end, nil
	if len(payloads) > 0 {
		l.witness()
	}
	return payloads, nil
}

// Reset durably empties the log, once the given checkpoint holds all that was appended.
func (l *Log) Reset(checkpoint uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.drain(); err != nil {
		return err
	}
	h := newHeader(checkpoint)
	err := l.writeHeader(h, 0, blockSize)
	if err == nil && l.allocated > firstFrame {
		err = l.cut(firstFrame)
	}
	if err != nil {
		return l.stop(err)
	}
	l.header, l.synced, l.end, l.allocated = h, firstFrame, firstFrame, firstFrame
	return nil
}

// Close syncs what has been appended, and closes the file. It reports a failure that had stopped
// the log earlier only if that left a payload unsynced.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.drain()
	if errors.Is(l.refusal, errClosed) {
		return nil
	}
	if l.durable == l.appended {
		err = nil
	}
	if l.refusal == nil && l.end > firstFrame {
		err = unavailable(l.file.Sync()) // the witness
	}
	l.refusal = errClosed
	return errors.Join(err, unavailable(l.file.Close()))
}

func (l *Log) writeHeader(h header, offsets ...int64) error {
	for _, offset := range offsets {
		if err := l.file.Write(h.encode(), offset); err != nil {
			return err
		}
		if err := l.file.Sync(); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) cut(size int64) error {
	if err := l.file.Truncate(size); err != nil {
		return err
	}
	return l.file.Sync()
}

// stop refuses every later write. After a failed sync the system may have dropped the pages and
// marked them clean, so a second sync that succeeds would prove nothing.
func (l *Log) stop(cause error) error {
	l.refusal = base.Errorf(base.ErrUnavailable,
		"writes have stopped because the write-ahead log could not be synced (%w); check the disk, then close and reopen", cause)
	return l.refusal
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return base.Errorf(base.ErrUnavailable, "the write-ahead log cannot be used (%w); check the disk and its free space", err)
}
