package convert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
	"github.com/sealdex/sealdex/internal/pg/guard"
)

// cell is what a row holds for one treated column. Each part is nil for NULL.
type cell struct {
	*TreatedColumn
	raw, envelope, token []byte
	staleClear           []byte // not NULL when the clear keys differ from the plaintext's
}

const cellParts = 4

func cellAt(columns []*TreatedColumn, i int, cells [][]byte) cell {
	part := cells[i*cellParts:]
	return cell{columns[i], part[0], part[1], part[2], part[3]}
}

// newJob returns a job that reads a cell for each of the columns.
func newJob(columns []*TreatedColumn) *batch.Job {
	job, sizes := &batch.Job{}, []string{"0::bigint"}
	for _, c := range columns {
		read := slices.Repeat([]string{"NULL::bytea"}, cellParts)
		if c.Old != nil {
			read[0], sizes = c.Old.PlainSQL(""), append(sizes, sizeSQL(c))
		}
		if c.Seal != nil {
			read[1], sizes = pg.Quote(c.Seal.Into), append(sizes, "coalesce(octet_length("+pg.Quote(c.Seal.Into)+"), 0)")
		}
		if c.Blind != nil {
			read[2] = pg.Quote(c.Blind.Into)
		}
		if c.Old != nil && c.keepsClear() {
			read[3] = fmt.Sprintf("CASE WHEN %s IS NOT NULL AND %s IS DISTINCT FROM %s THEN ''::bytea END",
				pg.Quote(c.Name), pg.Quote(c.Seal.ClearInto), c.clearSQL(pg.Quote(c.Name)))
		}
		job.Read = append(job.Read, read...)
	}
	job.Size = strings.Join(sizes, " + ")
	return job
}

// sizeSQL avoids fetching a value. Postgres keeps the whole length only of strings, so the others
// are allowed for having been compressed.
func sizeSQL(c *TreatedColumn) string {
	if c.Old.Is("text", "varchar", "bytea") {
		return "coalesce(octet_length(" + pg.Quote(c.Name) + "), 0)"
	}
	return "coalesce(8::bigint * pg_column_size(" + pg.Quote(c.Name) + "), 0)"
}

func (c *TreatedColumn) purpose() string {
	if c.Seal != nil {
		return c.Seal.Purpose
	}
	return c.Blind.Purpose
}

func (c cell) fault(reason string) error { return &batch.Fault{Purpose: c.purpose(), Reason: reason} }

func damage(purpose, reason string) error {
	return &batch.Fault{Purpose: purpose, Reason: reason, Damaged: true}
}

// plain returns the bytes that the plaintext's envelope and token are made from.
func (c cell) plain() ([]byte, error) {
	if c.raw == nil {
		return nil, nil
	}
	plain, err := c.Old.Plain(c.raw)
	switch {
	case err != nil:
		return nil, c.fault("its vector has a NULL element or several dimensions")
	case len(plain) > limit.SealedValue:
		return nil, c.fault(fmt.Sprintf("its value is larger than the %d MiB that an envelope holds", limit.SealedValue>>20))
	}
	return plain, nil
}

func (v *Converter) open(ctx context.Context, row *batch.Row, c cell) ([]byte, error) {
	opened, err := v.Ring.For(row.Tenant).Open(ctx, c.Seal.Purpose, row.Key, c.envelope)
	if errors.Is(err, base.ErrCorrupt) && guard.Misbound(c.envelope, row.Tenant, c.Seal.Purpose, row.Key) {
		return nil, damage(c.Seal.Purpose, "its envelope does not open, being another key's or tenant's; keep it, and put the row's back")
	}
	if errors.Is(err, base.ErrCorrupt) || errors.Is(err, base.ErrNewerFormat) {
		return nil, damage(c.Seal.Purpose, "its envelope does not open")
	}
	return opened, err
}

// openMatching is open that also compares the value with the plaintext, if there is any.
func (v *Converter) openMatching(ctx context.Context, row *batch.Row, c cell) ([]byte, error) {
	plain, err := c.plain()
	if err != nil {
		return nil, err
	}
	opened, err := v.open(ctx, row, c)
	if err == nil && plain != nil && !bytes.Equal(opened, plain) {
		return nil, damage(c.Seal.Purpose, "its envelope differs from its plaintext")
	}
	return opened, err
}

// check makes sure that whichever parts of a cell are there agree, and that none is missing.
func (v *Converter) check(ctx context.Context, row *batch.Row, c cell) error {
	value, err := c.plain()
	switch {
	case err != nil:
		return err
	case c.staleClear != nil:
		return c.fault("its clear keys differ from its plaintext")
	case c.Seal == nil:
	case c.envelope == nil && (value != nil || c.token != nil):
		return c.fault("it has no envelope")
	case c.envelope != nil:
		if value, err = v.openMatching(ctx, row, c); err != nil {
			return err
		}
	}
	if c.Blind == nil || value == nil {
		return nil
	}
	if c.token == nil {
		return &batch.Fault{Purpose: c.Blind.Purpose, Reason: "it has no token"}
	}
	// A token from before the row's tenant had a key is sound, until re-encryption moves it.
	scope := v.Ring.For(row.Tenant)
	stored, err := scope.AdoptToken(ctx, c.Blind.Purpose, c.token)
	if err != nil {
		return err
	}
	token, err := scope.Blind(ctx, c.Blind.Purpose, value)
	switch {
	case err != nil:
		return err
	case !bytes.Equal(token, stored):
		return damage(c.Blind.Purpose, "its token is not that of its value")
	}
	return nil
}

func (v *Converter) checkAll(ctx context.Context, row *batch.Row, columns []*TreatedColumn, cells [][]byte) error {
	for i := range columns {
		if err := v.check(ctx, row, cellAt(columns, i, cells)); err != nil {
			return err
		}
	}
	return nil
}

// underRoot reports whether all that the cell holds is under a tenant's root, and so is erased with it.
func (c cell) underRoot() bool {
	return c.raw == nil && (c.envelope == nil || bytes.HasPrefix(c.envelope, []byte{envelope.VersionTenant}))
}

func (c cell) tally(row *batch.Row) {
	if c.envelope != nil {
		row.Done = append(row.Done, c.Seal.Purpose)
	}
	if c.token != nil {
		row.Done = append(row.Done, c.Blind.Purpose)
	}
}
