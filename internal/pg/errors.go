package pg

import (
	"context"
	"errors"
	"io"
	"net"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// refusals sorts SQLSTATE codes and classes, the most particular first. The server's message is
// shown only where it names objects and never values.
var refusals = []struct {
	prefixes string
	kind     error
	quotable bool
	next     string
}{
	{"42501", base.ErrDenied, true, "grant the role what docs/postgres.md lists"},
	{"28", base.ErrDenied, true, "check the user and password"},
	{"3D000", base.ErrNotInitialised, true, "check the URL, or create the database"},
	{"25006", base.ErrUnavailable, true, "connect to the primary, and allow writes"},
	{"25P02", base.ErrInvalid, true, "roll the transaction back"},
	{"42 3F 2B 0A", base.ErrInvalid, true, "check the declaration against the database, and run sealdex upgrade"},
	{"53100", base.ErrUnavailable, true, "free some of the server's disk, or raise its quota"},
	{"08 25 40 53 55 57 58", base.ErrUnavailable, true, "try again"},
	{"XX001 XX002", base.ErrCorrupt, false, "see the server's log, and restore a backup"},
	{"XX", base.ErrUnavailable, false, "see the server's log"},
	{"", base.ErrInvalid, false, "see the server's log"},
}

// Failure gives an error of pgx's a kind, and removes whatever could quote a row or a password.
// What the server refused still holds a *pgconn.PgError, for its code.
func Failure(err error) error {
	if err == nil || base.KindOf(err) != nil || errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrUnknownKey) {
		return err
	}
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Postgres names the routine that raised each of its errors, and a proxy has none to name.
		_, connecting := errors.AsType[*pgconn.ConnectError](err)
		if (connecting || refused.Routine == "") && (refused.Code == "XX000" || refused.Code == "08P01") {
			return proxyRefusal(refused)
		}
		return refusal(refused)
	}
	if failed, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return base.Errorf(base.ErrUnavailable, "Postgres cannot be reached (%s); check the URL and try again", failed.Error())
	}
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.Is(err, context.DeadlineExceeded):
		return context.DeadlineExceeded
	case errors.Is(err, pgx.ErrTxClosed):
		return base.Errorf(base.ErrInvalid, "%w; begin another", pgx.ErrTxClosed)
	case Disconnected(err):
		return base.Errorf(base.ErrUnavailable, "the connection to Postgres was lost; try again")
	}
	// The driver's other messages may print the value that it could not encode or scan.
	return base.Errorf(base.ErrUnavailable, "the Postgres driver failed with a %T; try again, and check the column types", err)
}

var (
	wrongLogin    = regexp.MustCompile(`(?i)authentication failed|wrong password|no such user|user not found|login rejected|not allowed to connect`)
	wrongDatabase = regexp.MustCompile(`(?i)no such database|database .* does not exist`)
)

// proxyRefusal goes by the message, since a pooler or a provider's proxy has one code for all its
// errors. That is safe to show: it is about the connection, and comes from no row.
func proxyRefusal(refused *pgconn.PgError) error {
	shown := &pgconn.PgError{Severity: refused.Severity, Code: refused.Code, Message: refused.Message}
	switch {
	case wrongLogin.MatchString(refused.Message):
		return base.Errorf(base.ErrDenied, "Postgres or its proxy: %w; check the user and password", shown)
	case wrongDatabase.MatchString(refused.Message):
		return base.Errorf(base.ErrNotInitialised, "Postgres or its proxy: %w; check the URL, or create the database", shown)
	}
	return base.Errorf(base.ErrUnavailable, "Postgres or its proxy: %w; try again, and check the proxy if it lasts", shown)
}

func refusal(refused *pgconn.PgError) error {
	scrubbed := &pgconn.PgError{
		Severity: refused.Severity, Code: refused.Code, Message: "the statement was refused",
		SchemaName: refused.SchemaName, TableName: refused.TableName,
		ColumnName: refused.ColumnName, ConstraintName: refused.ConstraintName,
	}
	// No grant cures this one, though it shares its code with those that a grant does.
	if refused.Routine == "check_enable_rls" {
		scrubbed.Message = refused.Message
		return base.Errorf(base.ErrDenied, "Postgres: %w; run this as a role that has BYPASSRLS, or as the table's owner unless it forces row security", scrubbed)
	}
	for _, r := range refusals {
		for prefix := range strings.SplitSeq(r.prefixes, " ") {
			if !strings.HasPrefix(refused.Code, prefix) {
				continue
			}
			if r.quotable {
				scrubbed.Message = refused.Message
			}
			return base.Errorf(r.kind, "Postgres: %w; %s", scrubbed, r.next)
		}
	}
	return scrubbed
}

// Disconnected reports whether err is the end of a connection that had been working.
func Disconnected(err error) bool {
	if _, never := errors.AsType[*pgconn.ConnectError](err); never || err == nil {
		return false
	}
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return strings.HasPrefix(refused.Code, "57P") || strings.HasPrefix(refused.Code, "08")
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// RefusedAs reports whether the server refused with this SQLSTATE code or class.
func RefusedAs(err error, prefix string) bool {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.HasPrefix(refused.Code, prefix)
}
