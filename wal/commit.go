package wal

import (
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
)

// The file grows ahead of its frames by its own size, within these bounds.
const minGrowth, maxGrowth = 16 << 10, 1 << 20

// Append queues a copy of a payload of one byte to 1 GiB, and returns the position to pass to
// [Log.Sync]. When it fails, as on a full disk, nothing was queued.
func (l *Log) Append(payload []byte) (Position, error) {
	if len(payload) == 0 || len(payload) > maxPayload {
		return 0, base.Errorf(base.ErrInvalid, "the payload is %d bytes; give one of 1 to %d", len(payload), maxPayload)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusal != nil {
		return 0, l.refusal
	}
	end := l.end + frameSize(len(payload))
	if err := l.allocate(end + frameHeader); err != nil {
		return 0, unavailable(err)
	}
	l.queue = frame{synced: l.synced, payload: payload}.appendTo(l.queue, l.header.salt, l.end)
	l.end = end
	l.appended++
	return l.appended, nil
}

// allocate writes zeros ahead of the frames. Most syncs then change no metadata, which makes them
// much quicker, and a full disk shows before a frame is accepted.
func (l *Log) allocate(size int64) error {
	if size <= l.allocated {
		return nil
	}
	needed := (size + blockSize - 1) &^ (blockSize - 1)
	size = (size + min(max(l.allocated, minGrowth), maxGrowth)) &^ (blockSize - 1)
	err := l.file.Zero(l.allocated, size)
	if vfs.IsFull(err) {
		size = needed
		err = l.file.Zero(l.allocated, size)
	}
	if err != nil {
		return err
	}
	l.allocated = size
	return nil
}

// Sync returns once every payload up to p is durable. Callers that wait together share one write
// and one sync. If that fails, the payloads may or may not be recovered, and the log refuses to
// write until it is opened again.
func (l *Log) Sync(p Position) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for p = min(p, l.appended); l.durable < p; {
		if !l.syncing && l.refusal != nil {
			return l.refusal
		}
		l.advance()
	}
	return nil
}

// drain leaves the log with no sync under way and, unless it fails, with nothing queued.
func (l *Log) drain() error {
	for l.syncing || l.refusal == nil && l.durable < l.appended {
		l.advance()
	}
	return l.refusal
}

// advance waits for the sync that is under way, or else makes one for all that is queued.
// It lets go of the lock meanwhile.
func (l *Log) advance() {
	if l.syncing {
		l.idle.Wait()
		return
	}
	group, start, last := l.queue, l.synced, l.appended
	l.queue, l.spare, l.syncing = l.spare, nil, true
	l.mu.Unlock()

	err := l.file.Write(group, start)
	if err == nil {
		err = l.file.Sync()
	}

	l.mu.Lock()
	l.syncing = false
	l.idle.Broadcast()
	if err != nil {
		_ = l.stop(err) // every waiter returns it
		return
	}
	l.synced, l.durable = start+int64(len(group)), last
	l.witness()
	if cap(group) <= maxGrowth {
		l.spare = group[:0]
	}
}

// witness notes in the file how far it is synced. That only sharpens what recovery can tell, so it
// is not synced itself, and its failure fails no write.
func (l *Log) witness() {
	l.allocated = max(l.allocated, l.synced+frameHeader)
	_ = l.file.Write(frame{synced: l.synced}.appendTo(nil, l.header.salt, l.synced), l.synced)
}
