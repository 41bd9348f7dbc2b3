package pg

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/store"
)

// pageBytes is where a page of rows is cut. The row that passes it still comes.
const pageBytes = 8 << 20

// Select is a query for records.
type Select struct {
	SQL     string
	bounded bool
}

// OnPrimary makes the query fail on a standby, which may still have what has been deleted.
func (s Select) OnPrimary(home Schema) Select {
	return Select{SQL: fmt.Sprintf("SELECT * FROM (%s) query WHERE (SELECT %s())", s.SQL, home.Object("on_primary"))}
}

// Bounded cuts the query's rows at 8 MiB of the given columns, without reading those that it
// leaves out. It adds a last column, the bytes so far.
func (s Select) Bounded(columns ...string) Select {
	return Select{bounded: true, SQL: fmt.Sprintf(`
		SELECT * FROM (SELECT *, sum(%[2]s) OVER (ROWS UNBOUNDED PRECEDING) AS through FROM (%[1]s) page) running
		WHERE through - (%[2]s) < %[3]d`, s.SQL, Each(columns, "coalesce(octet_length(%), 0)", " + "), pageBytes)}
}

// Read scans each result into columns, and has row make a record of them. It reports whether a
// bounded query reached its bound. Nil arguments mean that no row could match.
func (s Select) Read(ctx context.Context, q Querier, args, columns []any, row func() store.Row) (found []store.Row, cut bool, err error) {
	if args == nil {
		return nil, false, nil
	}
	var through int64
	if s.bounded {
		columns = append(columns, &through)
	}
	rows, _ := q.Query(ctx, s.SQL, args...) // the rows report its error
	_, err = pgx.ForEachRow(rows, columns, func() error {
		found = append(found, row())
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	return found, through >= pageBytes, nil
}
