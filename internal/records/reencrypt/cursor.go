package reencrypt

import (
	"bytes"
	"context"
	"crypto/hmac"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
)

// The cursor is a note:
//
//	token | namespace 0x00 corpus 0x00 last ID
//
// The blind token covers the position and the retired keys. So a run starts over when another key
// has been retired, and when a database writer has moved the cursor past what it wants to keep.
const (
	noteName      = "reencrypt/records"
	cursorPurpose = "sealdex.reencrypt"
)

type cursor struct {
	*instance.Instance
	retired []byte
	stored  []byte
}

func newCursor(c *instance.Instance, retired keyring.KeySet) *cursor {
	ids := uuid.UUIDs(slices.Collect(maps.Keys(retired))).Strings()
	slices.Sort(ids)
	return &cursor{Instance: c, retired: []byte(strings.Join(ids, "") + "\x00")}
}

func (c *cursor) encode(ctx context.Context, at Position) ([]byte, error) {
	position := records.Key(at.Index, at.ID)
	token, err := c.Ring.Blind(ctx, cursorPurpose, append(bytes.Clone(c.retired), position...))
	return append(token, position...), err
}

func (c *cursor) load(ctx context.Context) (at Position, err error) {
	if c.stored, err = c.Store.Note(ctx, noteName); err != nil || len(c.stored) < keyring.TokenSize {
		return Position{}, err
	}
	parts := strings.Split(string(c.stored[keyring.TokenSize:]), "\x00")
	if len(parts) != 3 {
		return Position{}, nil
	}
	at = Position{Index: store.Index{Namespace: parts[0], Corpus: parts[1]}, ID: parts[2]}
	if genuine, err := c.encode(ctx, at); err != nil || !hmac.Equal(genuine, c.stored) {
		return Position{}, err
	}
	return at, nil
}

func (c *cursor) save(ctx context.Context, at Position) error {
	note, err := c.encode(ctx, at)
	if err != nil {
		return err
	}
	return c.swap(ctx, note)
}

func (c *cursor) clear(ctx context.Context) error { return c.swap(ctx, nil) }

// swap yields to another run's cursor, which is as true as this one's.
func (c *cursor) swap(ctx context.Context, note []byte) error {
	if bytes.Equal(note, c.stored) {
		return nil
	}
	err := c.Store.SwapNote(ctx, noteName, c.stored, note)
	if errors.Is(err, store.ErrConflict) {
		note, err = c.Store.Note(ctx, noteName)
	}
	c.stored = note
	return err
}
