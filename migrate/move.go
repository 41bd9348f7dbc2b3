package migrate

import (
	"context"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
)

// MoveRow gives one row to another tenant, wholly or not at all. It sets the column that is the table's
// tenant, or else its namespace, to the value to, seals the row's envelopes again and makes its tokens
// anew. key is the row's record key, each part as text. The move is audited.
//
// It refuses a table whose tenant is an expression, and a row with a token that has no sealed copy.
func (m *Migrator) MoveRow(ctx context.Context, table, to string, key ...string) error {
	if err := limit.CheckName("tenant", to); err != nil {
		return err
	}
	name, err := declaredAs(m.options.Tables, table)
	if err != nil {
		return err
	}
	tables, err := m.narrowed([]string{name}).describe(ctx)
	if err != nil {
		return err
	}
	if blockers := tables[0].AdviseReencrypt().Blockers; len(blockers) > 0 {
		return base.Errorf(base.ErrInvalid, "%s", blockers[0])
	}
	return m.converter.Move(ctx, tables[0], key, to)
}
