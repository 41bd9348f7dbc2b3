package pg

import (
	"context"

	"github.com/sealdex/sealdex/internal/base"
)

// CheckEncoding fails unless the database and the connection are both in UTF-8. Under any other
// pair, the text that the server would hand us to seal need not be the text that the host reads.
func CheckEncoding(ctx context.Context, q Querier) error {
	var server, client string
	err := q.QueryRow(ctx, `SELECT current_setting('server_encoding'), current_setting('client_encoding')`).Scan(&server, &client)
	switch {
	case err != nil:
		return Failure(err)
	case server != "UTF8":
		return base.Errorf(base.ErrInvalid, "the database's encoding is %s, and Sealdex needs UTF8; dump it, and restore it into a database created with ENCODING 'UTF8'", server)
	case client != "UTF8":
		return base.Errorf(base.ErrInvalid, "the connection's client_encoding is %s, and Sealdex needs UTF8; "+
			"check that psql shows the stored text rightly in UTF8, and add client_encoding=UTF8 to the URL", client)
	}
	return nil
}

// CheckVisible fails if row-level security could keep a row of a table, whose name is quoted, from
// the current role.
func (s Schema) CheckVisible(ctx context.Context, q Querier, table string) error {
	var hidden bool
	err := q.QueryRow(ctx, s.SQL(`SELECT {schema}.hides_rows($1::text::regclass)`), table).Scan(&hidden)
	if hidden {
		return ErrHidden(table)
	}
	return err
}

// ErrHidden is the error for a table of which the role may see only some rows.
func ErrHidden(table string) error {
	return base.Errorf(base.ErrDenied, "row-level security may hide rows of %s from this role, and Sealdex must see them all; "+
		"connect it as a role that has BYPASSRLS, or a SELECT policy USING (true) and no restrictive one", table)
}
