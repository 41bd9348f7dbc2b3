package convert

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
)

// SQL cannot tell whether a token is that of the envelope beside it, so a host can write one and
// forget the other. A lookup then misses the row, or finds it by its former value.

// mostMended bounds the rows that one job lists in its SQL.
const mostMended = 10000

// wrongTokens is the rows of one column whose token is not that of their envelope, by their fingerprints.
type wrongTokens struct {
	column       *TreatedColumn
	fingerprints []string
}

// A fingerprint stands for a row's key and token, so it no longer matches once the row is mended.
func (t *Target) fingerprintSQL(c *TreatedColumn) (string, error) {
	key, err := t.Key(t.Spec.Key)
	return fmt.Sprintf("substr(sha256(%s || coalesce(%s, '')), 1, 8)", key.SQL(""), pg.Quote(c.Blind.Into)), err
}

func (t *Target) sealedAndBlinded() (columns []*TreatedColumn) {
	for _, c := range t.Treated {
		if c.Seal != nil && c.Blind != nil && c.State > Plain {
			columns = append(columns, c)
		}
	}
	return columns
}

// eachWrongToken reads the rows that have no plaintext: all of them, or a random sample of so many.
// It passes over an envelope that cannot be opened.
func (v *Converter) eachWrongToken(ctx context.Context, t *Target, c *TreatedColumn, sample int, each func(key string, found cell, fingerprint []byte)) error {
	key, err := t.Key(t.Spec.Key)
	if err != nil {
		return err
	}
	fingerprintSQL, _ := t.fingerprintSQL(c) // its only error is the key's
	query := fmt.Sprintf("SELECT %s, %s, %s, %s FROM %s %s WHERE (%s)", key.SQL(""), t.tenantSQL(batch.Alias), pg.Each(c.Into(), "%", ", "), fingerprintSQL,
		t.SQL(), batch.Alias, pg.Each(c.Into(), "% IS NOT NULL", " OR "))
	if c.Old != nil {
		query += " AND " + pg.Quote(c.Name) + " IS NULL"
	}
	if sample > 0 {
		query += fmt.Sprintf(" ORDER BY random() LIMIT %d", sample)
	}
	var failed error // not the database's, and so not to be scrubbed
	err = pgx.BeginTxFunc(ctx, v.Pool, pgx.TxOptions{BeginQuery: "BEGIN READ ONLY;" + pg.ScanSettings}, func(tx pgx.Tx) error {
		var rowKey, fingerprint []byte
		var tenant string
		found := cell{TreatedColumn: c}
		rows, _ := tx.Query(ctx, query) // the rows report its error
		_, err := pgx.ForEachRow(rows, []any{&rowKey, &tenant, &found.envelope, &found.token, &fingerprint}, func() error {
			err := v.check(ctx, &batch.Row{Key: string(rowKey), Tenant: tenant}, found)
			fault, isFault := errors.AsType[*batch.Fault](err)
			switch {
			case isFault && (fault.Purpose == c.Blind.Purpose || found.envelope == nil):
				each(string(rowKey), found, fingerprint)
			case !isFault && !base.OfOneTenant(err) && !errors.Is(err, base.ErrRecoveryRequired):
				failed = err
			}
			return failed
		})
		return err
	})
	if failed != nil {
		return failed
	}
	return pg.Failure(err)
}

// TokenProblems describes each column under both seal and blind whose two parts disagree.
func (v *Converter) TokenProblems(ctx context.Context, t *Target, sample int) (problems []string, err error) {
	for _, c := range t.sealedAndBlinded() {
		var wrong, alone int
		var wrongKey, aloneKey string
		err := v.eachWrongToken(ctx, t, c, sample, func(key string, found cell, _ []byte) {
			if found.envelope == nil {
				alone, aloneKey = alone+1, key
			} else {
				wrong, wrongKey = wrong+1, key
			}
		})
		if err != nil {
			return nil, err
		}
		if wrong > 0 {
			problems = append(problems, fmt.Sprintf("table %s has rows whose %s is NULL or not the token of %s, so that lookups go wrong: %d, such as %q; "+
				"run sealdex migrate backfill, and have the host write both columns together", t.Declared, c.Blind.Into, c.Seal.Into, wrong, ShowKey(wrongKey)))
		}
		if alone > 0 {
			problems = append(problems, fmt.Sprintf("table %s has rows with a token in %s and NULL in %s: %d, such as %q; write the value again, or set the token to NULL",
				t.Declared, c.Blind.Into, c.Seal.Into, alone, ShowKey(aloneKey)))
		}
	}
	return problems, nil
}

// FindWrongTokens opens every envelope that has a token, so that Backfill can make the wrong ones
// again. It counts those that are left for another run.
func (v *Converter) FindWrongTokens(ctx context.Context, t *Target) (left int64, err error) {
	for _, c := range t.sealedAndBlinded() {
		wrong := wrongTokens{column: c}
		filled := slices.Contains(t.mayLackTokens(), c)
		err := v.eachWrongToken(ctx, t, c, 0, func(_ string, found cell, fingerprint []byte) {
			switch {
			case found.envelope == nil || found.token == nil && filled:
			case len(wrong.fingerprints) == mostMended:
				left++
			default:
				wrong.fingerprints = append(wrong.fingerprints, `\x`+hex.EncodeToString(fingerprint))
			}
		})
		if err != nil {
			return 0, err
		}
		if wrong.fingerprints != nil {
			t.wrongTokens = append(t.wrongTokens, wrong)
		}
	}
	return left, nil
}

func (v *Converter) mendTokens(t *Target, wrong wrongTokens) (*batch.Job, error) {
	fingerprint, err := t.fingerprintSQL(wrong.column)
	job := v.makeTokens([]*TreatedColumn{wrong.column}, func(cell) bool { return true })
	job.Cursor = t.cursorName("tokens/" + tag(wrong.column.Name))
	job.Where = fmt.Sprintf("%s IS NOT NULL AND %s = ANY (%s::bytea[])", pg.Quote(wrong.column.Seal.Into), fingerprint, arraySQL(wrong.fingerprints))
	return job, err
}
