// Package replay presents rows that a program has made as a *sql.Rows, the only form in which GORM
// takes a result. It is a database/sql driver whose one query returns its argument.
package replay

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync"
)

var db = sync.OnceValue(func() *sql.DB { return sql.OpenDB(conn{}) })

// Rows returns a result that reads from rows, and closes them.
func Rows(ctx context.Context, rows driver.Rows) (*sql.Rows, error) {
	result, err := db().QueryContext(ctx, "", rows)
	if err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	return result, nil
}

// Row is Rows for a query of one row. If err is not nil, scanning the row returns it.
func Row(ctx context.Context, rows driver.Rows, err error) *sql.Row {
	if err != nil {
		return db().QueryRowContext(ctx, "", err)
	}
	row := db().QueryRowContext(ctx, "", rows)
	if row.Err() != nil {
		_ = rows.Close() // the row reports the first failure
	}
	return row
}

type conn struct{}

func (conn) QueryContext(_ context.Context, _ string, args []driver.NamedValue) (driver.Rows, error) {
	if err, failed := args[0].Value.(error); failed {
		return nil, err
	}
	return args[0].Value.(driver.Rows), nil
}

func (conn) CheckNamedValue(*driver.NamedValue) error       { return nil }
func (c conn) Connect(context.Context) (driver.Conn, error) { return c, nil }
func (c conn) Open(string) (driver.Conn, error)             { return c, nil }
func (c conn) Driver() driver.Driver                        { return c }
func (conn) Prepare(string) (driver.Stmt, error)            { return nil, errors.ErrUnsupported }
func (conn) Begin() (driver.Tx, error)                      { return nil, errors.ErrUnsupported }
func (conn) Close() error                                   { return nil }
