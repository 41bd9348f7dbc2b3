package tracked

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

// While a table is being converted, a row without an envelope is indexed by its plaintext. At any
// other time that would let a database writer plant text, so it takes a marker that only a holder
// of the integrity key can make.

func (s *Set) marker(d *declaration) []byte {
	mac := hmac.New(sha256.New, s.integrityKey())
	mac.Write([]byte("sealdex.converting.v1\x00" + d.index.Corpus))
	return mac.Sum(nil)
}

func (s *Set) checkMarker(d *declaration, stored []byte) error {
	if stored != nil && !hmac.Equal(stored, s.marker(d)) {
		return base.Errorf(base.ErrCorrupt, "the conversion marker of table %s is not this instance's; set conversion to NULL in %s, or run sealdex migrate expand",
			d.name, s.home.Object("tracked_tables"))
	}
	return nil
}

// ConversionSQL returns the statements that begin or end the conversion of a declared corpus's
// table. Those that begin it install its triggers, and so follow the addition of its envelope
// columns. After those that end it, nothing depends on its plaintext columns. tx must
// not be read-only.
func (s *Set) ConversionSQL(ctx context.Context, tx pgx.Tx, name string, converting bool) (string, error) {
	l, err := resolve(ctx, tx, s.declared[name], Installed{})
	if err != nil {
		return "", err
	}
	tracked, corpus := s.home.Object("tracked_tables"), pg.Literal(name)
	if !converting {
		return l.unwatchPlaintext() + fmt.Sprintf("UPDATE %s SET conversion = NULL WHERE corpus = %s;\n", tracked, corpus), nil
	}
	install, err := l.installSQL(ctx, tx)
	if err != nil {
		return "", err
	}
	return install + l.watchPlaintext() + "DO " + pg.DollarQuoted(fmt.Sprintf(`BEGIN
    UPDATE %[1]s SET conversion = %[3]s WHERE corpus = %[2]s AND conversion IS DISTINCT FROM %[3]s;
    IF FOUND THEN
    %[4]s
    END IF;
END`, tracked, corpus, fmt.Sprintf("decode('%x', 'hex')", s.marker(l.declaration)), l.newGeneration())) + ";\n", nil
}

// watchPlaintext logs edits of the plaintext. In revert that is a column which is only being added.
func (l *layout) watchPlaintext() string {
	columns := l.plaintext()
	if len(columns) == 0 {
		columns = l.sealed()
	}
	return pg.EachMember(l.SQL(), l.onUpdate("plaintext", "log", contentChanged(columns)))
}

func (l *layout) unwatchPlaintext() string {
	return pg.EachMember(l.SQL(), pg.DropRowTrigger(l.named("plaintext")))
}

// needsMarker reports whether a row has plaintext and no envelope, or a conversion still lets the
// host write one.
func (l *layout) needsMarker(ctx context.Context, tx pgx.Tx) (needed bool, err error) {
	var unsealed []string
	for _, column := range l.plaintext() {
		if l.AcceptsEither(column) {
			return true, nil
		}
		unsealed = append(unsealed, fmt.Sprintf("%s IS NOT NULL AND %s IS NULL", pg.Quote(column), pg.Quote(l.table.Seal[column].Into)))
	}
	if unsealed != nil {
		err = tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE %s)", l.SQL(), strings.Join(unsealed, " OR "))).Scan(&needed)
	}
	return needed, err
}
