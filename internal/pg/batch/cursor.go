package batch

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/store"
)

const cursorVersion = 1

// cursor is a job's place in a table. It only saves work: a job ends by counting what remains,
// so a cursor that is lost, old or forged can make it skip nothing.
type cursor struct {
	Version int        `json:"version"`
	Order   []ordering `json:"order"`
	After   []string   `json:"after"`

	notes  store.Notes
	name   string
	stored []byte
}

// ordering is one of the columns that a place is relative to.
type ordering struct {
	Name string `json:"name"` // quoted
	Type string `json:"type"`
}

func loadCursor(ctx context.Context, notes store.Notes, name string, columns []*catalog.Column) (*cursor, error) {
	var order []ordering
	for _, c := range columns {
		order = append(order, ordering{c.SQL(""), c.Type})
	}
	c := &cursor{Version: cursorVersion, Order: order, notes: notes, name: name}
	if name == "" {
		return c, nil
	}
	var err error
	if c.stored, err = notes.Note(ctx, name); err != nil {
		return nil, err
	}
	var found cursor
	if json.Unmarshal(c.stored, &found) == nil && found.Version == cursorVersion &&
		slices.Equal(found.Order, order) && len(found.After) == len(order) {
		c.After = found.After
	}
	return c, nil
}

// move stores a new place. Nil is the start of the table, and leaves no note.
func (c *cursor) move(ctx context.Context, after []string) (err error) {
	c.After = after
	if c.name == "" || after == nil && c.stored == nil {
		return nil
	}
	var next []byte
	if after != nil {
		if next, err = json.Marshal(c); err != nil {
			return err
		}
	}
	err = c.notes.SwapNote(ctx, c.name, c.stored, next)
	if errors.Is(err, store.ErrConflict) {
		return base.Errorf(base.ErrInUse, "another process is doing the same job on this table; let it finish")
	}
	c.stored = next
	return err
}
