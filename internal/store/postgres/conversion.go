package postgres

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

// While a table is being converted, a row without an envelope is indexed by its plaintext. At any
// other time that would let a database writer plant text, so it takes a marker that only a holder
// of the integrity key can make.

func (s *Store) marker(t *tracking) []byte {
	mac := hmac.New(sha256.New, *s.integrityKey.Load())
	mac.Write([]byte("sealdex.converting.v1\x00" + t.index.Corpus))
	return mac.Sum(nil)
}

func (s *Store) converting(t *tracking, stored []byte) (bool, error) {
	if stored != nil && !hmac.Equal(stored, s.marker(t)) {
		return false, base.Errorf(base.ErrCorrupt, "the conversion marker of table %s is not this instance's; set conversion to NULL in %s, or run sealdex migrate expand",
			t.name, s.schema.Object("tracked"))
	}
	return stored != nil, nil
}

// ConversionSQL returns the statements that begin or end the conversion of a declared table, or ""
// when it is not tracked. Those that begin it install its triggers, and so follow the addition of
// its envelope columns. After those that end it, nothing depends on its plaintext columns.
func (s *Store) ConversionSQL(ctx context.Context, table string, converting bool) (script string, err error) {
	if err := s.usable(ctx); err != nil {
		return "", err
	}
	index := s.cfg.Declared.Tables[table].Index
	if index == nil {
		return "", nil
	}
	t := triggers{schema: s.schema}
	if err := s.read(ctx, s.pool, func() error {
		return pgx.BeginTxFunc(ctx, s.pool, snapshot, func(tx pgx.Tx) (err error) {
			t.layout, err = resolve(ctx, tx, s.tracked[index.Corpus])
			return err
		})
	}); err != nil {
		return "", err
	}
	tracked, corpus := s.schema.Object("tracked"), pg.Literal(index.Corpus)
	if !converting {
		return t.unwatchPlaintext() + fmt.Sprintf("UPDATE %s SET conversion = NULL WHERE corpus = %s;\n", tracked, corpus), nil
	}
	return t.install() + t.watchPlaintext() + "DO " + pg.DollarQuoted(fmt.Sprintf(`BEGIN
    UPDATE %[1]s SET conversion = %[3]s WHERE corpus = %[2]s AND conversion IS DISTINCT FROM %[3]s;
    IF FOUND THEN
    %[4]s
    END IF;
END`, tracked, corpus, fmt.Sprintf("decode('%x', 'hex')", s.marker(t.tracking)), t.newGeneration())) + ";\n", nil
}

// watchPlaintext logs edits of the plaintext. In revert that is a column which is only being added.
func (t triggers) watchPlaintext() string {
	columns := t.plaintext()
	if len(columns) == 0 {
		columns = t.sealed()
	}
	return t.eachTable(t.onUpdate("plaintext", contentChanged(columns)))
}

func (t triggers) unwatchPlaintext() string {
	return t.eachTable(fmt.Sprintf(`        IF %s THEN
            EXECUTE %s || member.oid::regclass;
        END IF;`, unlessCloned, pg.Literal("DROP TRIGGER IF EXISTS "+pg.Quote(t.named("plaintext"))+" ON ")))
}
