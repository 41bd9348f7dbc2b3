package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
)

// smallestSize is the fewest messages that every row can be measured on.
const smallestSize = 1000

// A bench is one run: what the groups share, and the table that they fill.
type bench struct {
	ctx  context.Context
	dir  string // scratch, removed at the end
	size int

	// These are made on first use, and must not be changed.
	synthetic func() *workload
	realChat  func() (*workload, error) // skipped without -chat

	table    table
	cleanups []func() error
}

func newBench(ctx context.Context, parent string, size int) (*bench, error) {
	dir, err := os.MkdirTemp(parent, "sealdex-bench-")
	if err != nil {
		return nil, err
	}
	b := &bench{ctx: ctx, dir: dir, size: size}
	b.onClose(func() error { return os.RemoveAll(dir) })
	b.synthetic = sync.OnceValue(func() *workload { return b.newWorkload(syntheticChat(size, corpusSeed)) })
	b.realChat = sync.OnceValues(func() (*workload, error) {
		if *chatFile == "" {
			return nil, skipped("it needs -chat")
		}
		records, err := readChat(*chatFile)
		if err != nil {
			return nil, err
		}
		return b.newWorkload(records), nil
	})
	b.table.size = size
	return b, nil
}

// add adds rows to the table.
func (b *bench) add(rows ...row) { b.table.rows = append(b.table.rows, rows...) }

// note adds a sentence below the table.
func (b *bench) note(format string, args ...any) {
	b.table.notes = append(b.table.notes, fmt.Sprintf(format, args...))
}

// folder returns a new, empty folder.
func (b *bench) folder() (string, error) { return os.MkdirTemp(b.dir, "") }

// onClose leaves something to be done when the run ends.
func (b *bench) onClose(cleanup func() error) { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) close() (err error) {
	for _, cleanup := range slices.Backward(b.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}
