package engine

import (
	"context"
	"io"

	"github.com/sealdex/sealdex/internal/instance"
)

// Engine is an open instance. Its own calls are the host's: neither scoped nor audited. Work done
// for a caller goes through [Engine.As].
type Engine struct{ handle }

func init() {
	instance.Of = func(eng io.Closer) instance.Migration { return eng.(*Engine).instance }
}

// Instance returns the instance's ID.
func (e *Engine) Instance() string { return e.instance.ID }

// Index returns one corpus of one namespace. It needs no creating, and one that holds nothing is
// empty. A bad name fails the index's calls.
func (e *Engine) Index(namespace, corpus string) *Index { return e.index(namespace, corpus) }

// Indexes lists the indexes that hold anything, by namespace and corpus.
func (e *Engine) Indexes(ctx context.Context) ([]IndexName, error) { return e.indexes(ctx) }

// Field returns the sealer of a declared purpose.
func (e *Engine) Field(purpose string) (*Field, error) { return e.field(purpose) }

// Blind returns the token of a value under a declared blind purpose, to store in place of an
// unkeyed hash. Equal values give equal tokens, whatever keys have been rotated. Pass exactly what
// the column used to hold. A nil value is NULL, and has a nil token.
func (e *Engine) Blind(ctx context.Context, purpose string, value []byte) ([]byte, error) {
	return e.blind(ctx, owner{}, purpose, value)
}

// Keys returns the operations on the instance's keys.
func (e *Engine) Keys() *Keys { return &Keys{e.handle} }

// Close stops background work, forgets every key and index, and releases the store and the
// custodians. It loses no acknowledged write, and leaves the host's pool open.
func (e *Engine) Close() error { return e.instance.Close() }
