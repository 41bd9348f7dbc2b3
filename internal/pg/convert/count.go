package convert

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/guard"
)

// Count says where the values of one purpose are.
type Count struct {
	Purpose, Column            string
	Plaintext, Sealed, Pending int64
}

// Count reads the whole table once.
func (v *Converter) Count(ctx context.Context, t *Target) ([]Count, error) {
	var counts []Count
	var selected []string
	holds := func(column string) string {
		if t.Column(column) == nil {
			return "false"
		}
		return pg.Quote(column) + " IS NOT NULL"
	}
	add := func(c *TreatedColumn, purpose, into string) {
		counts = append(counts, Count{Purpose: purpose, Column: c.Name})
		hasValue := holds(c.Name)
		if c.Old == nil && c.Seal != nil {
			hasValue = holds(c.Seal.Into)
		}
		for _, condition := range []string{holds(c.Name), holds(into), hasValue + " AND NOT (" + holds(into) + ")"} {
			selected = append(selected, "count(*) FILTER (WHERE "+condition+")")
		}
	}
	for _, c := range t.Treated {
		if c.Seal != nil {
			add(c, c.Seal.Purpose, c.Seal.Into)
		}
		if c.Blind != nil {
			add(c, c.Blind.Purpose, c.Blind.Into)
		}
	}
	if counts == nil {
		return nil, nil
	}
	var targets []any
	for i := range counts {
		targets = append(targets, &counts[i].Plaintext, &counts[i].Sealed, &counts[i].Pending)
	}
	return counts, v.read(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, "SELECT "+strings.Join(selected, ", ")+" FROM "+t.SQL()).Scan(targets...)
	})
}

// CountSealed counts the rows that have an envelope.
func (v *Converter) CountSealed(ctx context.Context, t *Target) (rows int64, err error) {
	err = v.read(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, "SELECT count(*) FROM "+t.SQL()+" WHERE "+hasEnvelope(t.reversible())).Scan(&rows)
	})
	return rows, err
}

// Duplicates returns the blocker of a table in which rows share a record key, if it is one.
func (v *Converter) Duplicates(ctx context.Context, t *Target) ([]string, error) {
	if t.keysChecked || t.Identifies(t.Spec.Key) {
		return nil, nil
	}
	t.keysChecked = true
	a := Advice{table: t}
	err := v.read(ctx, func(tx pgx.Tx) error {
		shared, err := guard.Duplicates(ctx, tx, t.Table, t.Spec.Key)
		if shared != "" {
			a.block("it has %s", shared)
		}
		return err
	})
	return a.Blockers, err
}

func (v *Converter) read(ctx context.Context, work func(pgx.Tx) error) error {
	return v.Locks.Retry(ctx, func() error {
		return pgx.BeginTxFunc(ctx, v.Pool, pgx.TxOptions{BeginQuery: "BEGIN READ ONLY;" + pg.ScanSettings}, work)
	})
}
