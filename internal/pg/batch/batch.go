package batch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

// window is the rows whose keys follow after (nil for the start), up to and including through.
type window struct {
	after, through []string
	rows           int
}

// window finds the next rows, no further than limit if that is set. It has none at the end.
func (r *run) window(ctx context.Context, after, limit []string, rows int) (window, error) {
	next := window{after: after}
	sql, args := r.sql.window(after, limit, rows)
	err := r.transact(ctx, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, sql, args...).Scan(&next.through, &next.rows)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		return err
	})
	return next, err
}

// do works through a window. When one of its rows spoils the batch, it finds which by halves.
func (r *run) do(ctx context.Context, w window) error {
	var done []*Row
	var faults []Fault
	err := r.transact(ctx, func(tx pgx.Tx) (err error) {
		var resume string
		if r.job.Set != "" {
			if resume, err = r.suspendHooks(ctx, tx); err != nil {
				return err
			}
		}
		done, faults, err = r.batch(ctx, tx, w)
		if err == nil && resume != "" {
			_, err = tx.Exec(ctx, resume)
		}
		return err
	})
	fault := faultIn(err)
	switch {
	case err == nil:
		r.record(done, faults...)
		return nil
	case fault == nil:
		return err
	case w.rows == 1:
		return r.refuse(ctx, w, *fault)
	}
	for after := w.after; ; {
		half, err := r.window(ctx, after, w.through, w.rows/2)
		if err != nil || half.rows == 0 {
			return err
		}
		if err := r.do(ctx, half); err != nil {
			return err
		}
		after = half.through
	}
}

// faultIn returns nil unless err could be the doing of a single row: bad data, a constraint, an
// index's size limit or a trigger's exception.
func faultIn(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	refused, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return nil
	}
	for _, class := range []string{"22", "23", "54", "P0"} {
		if strings.HasPrefix(refused.Code, class) {
			return &Fault{Reason: strings.TrimSpace(fmt.Sprintf("Postgres refused it with SQLSTATE %s %s", refused.Code, refused.ConstraintName))}
		}
	}
	return nil
}

func (r *run) refuse(ctx context.Context, w window, fault Fault) error {
	var key []byte
	sql, args := r.sql.lastKey(w)
	err := r.transact(ctx, func(tx pgx.Tx) error { return tx.QueryRow(ctx, sql, args...).Scan(&key) })
	if err != nil {
		return err
	}
	fault.Key = string(key)
	r.record(nil, fault)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.refused++
	return nil
}

func (r *run) batch(ctx context.Context, tx pgx.Tx, w window) (done []*Row, faults []Fault, err error) {
	var tableOIDs []uint32
	var ctids []pgtype.TID
	sql, args := r.sql.read(w)
	rows, _ := tx.Query(ctx, sql, args...)
	defer rows.Close()
	for rows.Next() {
		var tableOID uint32
		var ctid pgtype.TID
		if err := rows.Scan(r.targets(&tableOID, &ctid)...); err != nil {
			return nil, nil, err
		}
		cells := copyCells(rows.RawValues()[2:])
		row := &Row{Key: string(cells[0]), Tenant: string(cells[1]), Cells: cells[2:], Values: make([][]byte, r.job.Values)}
		if cells[0] == nil {
			err = &Fault{Reason: fmt.Sprintf("the row at ctid (%d,%d) has NULL in its key", ctid.BlockNumber, ctid.OffsetNumber)}
		} else {
			err = r.visit(ctx, row)
		}
		if fault, ok := errors.AsType[*Fault](err); ok {
			fault.Key = row.Key
			faults = append(faults, *fault)
			continue
		} else if err != nil {
			return nil, nil, err
		}
		done, tableOIDs, ctids = append(done, row), append(tableOIDs, tableOID), append(ctids, ctid)
	}
	if err := rows.Err(); err != nil || r.job.Set == "" || len(done) == 0 {
		return done, faults, err
	}
	if done, err = r.write(ctx, tx, done, tableOIDs, ctids); err == nil && r.job.Commit != nil {
		err = r.job.Commit(ctx, done)
	}
	return done, faults, err
}

// visit lets no one tenant's keys stop the job. It asks for those of a locked tenant only once, since
// a custodian that is down may be slow to say so.
func (r *run) visit(ctx context.Context, row *Row) error {
	if _, locked := r.lockedTenants.Load(row.Tenant); locked {
		return &Fault{locked: true}
	}
	err := r.job.Visit(ctx, row)
	switch {
	case errors.Is(err, base.ErrErased):
		return &Fault{Reason: "its tenant has been erased; delete the row", erased: r.job.Gone != nil && r.job.Gone(row)}
	case base.OfOneTenant(err):
		r.lockedTenants.Store(row.Tenant, true)
		return &Fault{locked: true}
	}
	return err
}

// write returns the rows that were written: a trigger of the host's may pass over some.
func (r *run) write(ctx context.Context, tx pgx.Tx, rows []*Row, tableOIDs []uint32, ctids []pgtype.TID) (written []*Row, err error) {
	values := make([][]byte, 0, r.job.Values*len(rows))
	for i := range r.job.Values {
		for _, row := range rows {
			values = append(values, row.Values[i])
		}
	}
	stored, _ := tx.Query(ctx, r.sql.writeQuietly(), tableOIDs, ctids, values, r.sql.write())
	defer stored.Close()
	for stored.Next() {
		var ordinal int
		if err := stored.Scan(r.targets(&ordinal)...); err != nil {
			return nil, err
		}
		row, cells := rows[ordinal-1], stored.RawValues()[1:]
		if string(cells[0]) != row.Key || string(cells[1]) != row.Tenant {
			return nil, &Fault{Reason: "a trigger changed its key or its tenant"}
		}
		if err := r.job.Confirm(ctx, row, cells[2:]); err != nil {
			return nil, err
		}
		written = append(written, row)
	}
	return written, stored.Err()
}

// targets pads a Scan's list, to skip the key, the tenant and the cells. Those are bytea in binary
// form, so their raw bytes are their values.
func (r *run) targets(first ...any) []any {
	return append(first, make([]any, 2+len(r.job.Read))...)
}

// copyCells copies a row out of the connection's buffer, keeping NULL apart from empty.
func copyCells(raw [][]byte) [][]byte {
	size := 0
	for _, cell := range raw {
		size += len(cell)
	}
	cells, all := make([][]byte, len(raw)), make([]byte, 0, size)
	for i, cell := range raw {
		if cell != nil {
			all = append(all, cell...)
			cells[i] = all[len(all)-len(cell) : len(all) : len(all)]
		}
	}
	return cells
}

func (r *run) pending(ctx context.Context) (count int64, err error) {
	err = r.transact(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL enable_seqscan = on"); err != nil {
			return err
		}
		return tx.QueryRow(ctx, r.sql.count()).Scan(&count)
	})
	return count, err
}

func (r *run) transact(ctx context.Context, work func(pgx.Tx) error) error {
	// Left to itself the planner scans a table of moderate size once for every batch.
	begin := "BEGIN ISOLATION LEVEL READ COMMITTED;" + pg.ScanSettings + `SET LOCAL enable_seqscan = off;
		SET LOCAL idle_in_transaction_session_timeout = '1min'; SET LOCAL sealdex.migrating = 'on';` + r.Locks.LockTimeoutSQL()
	return r.Locks.Retry(ctx, func() error {
		return pgx.BeginTxFunc(ctx, r.Pool, pgx.TxOptions{BeginQuery: begin}, work)
	})
}
