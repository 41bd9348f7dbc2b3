// Package tracked makes the rows of a host's table into the records of a corpus. Triggers log the ID
// of each row that changes, and a reader fetches rows by ID, with their envelopes and tags.
//
// Start with triggers.go for what writers run, and reader.go for what replicas run. sources.go and
// settle.go follow what an expression reads from other tables.
package tracked

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

// Set is the tracked tables that one process declares.
type Set struct {
	home         pg.Schema
	declared     map[string]*declaration // by corpus
	integrityKey func() []byte
	readers      sync.Map // a corpus to its *Reader
}

// New touches no database. integrityKey is called only once the KEK has been proved.
func New(home pg.Schema, declared schema.Schema, integrityKey func() []byte) *Set {
	s := &Set{home: home, declared: map[string]*declaration{}, integrityKey: integrityKey}
	for name, table := range declared.Tables {
		if table.Index != nil {
			s.declared[table.Index.Corpus] = newDeclaration(home, declared, name)
		}
	}
	return s
}

// Corpora lists the declared corpora, sorted.
func (s *Set) Corpora() []string { return slices.Sorted(maps.Keys(s.declared)) }

// Has reports whether a corpus is declared to track a table.
func (s *Set) Has(corpus string) bool { return s.declared[corpus] != nil }

// Digests gives the digest of each of the Corpora's declarations, as Installed has it.
func (s *Set) Digests() []string {
	digests := []string{}
	for _, corpus := range s.Corpora() {
		digests = append(digests, s.declared[corpus].digest)
	}
	return digests
}

// CheckUntracked refuses a corpus that only the host may write.
func (s *Set) CheckUntracked(corpus string) error {
	if d := s.declared[corpus]; d != nil {
		return base.Errorf(base.ErrInvalid, "corpus %q tracks the table %s; write to that with SQL", corpus, d.name)
	}
	return nil
}

// Installed is a corpus's row in tracked_tables. All of it is NULL for an untracked corpus.
type Installed struct {
	Declaration, Superseded pgtype.Text
	Conversion              []byte
	Placed                  bool
}

// installed reads the corpora from the engine's tables as they are after a migration.
func (s *Set) installed(ctx context.Context, q pg.Querier, migration int) (map[string]Installed, error) {
	query := `SELECT corpus, declaration, superseded, conversion, placed FROM {schema}.tracked_tables`
	switch migration {
	case 0:
		return nil, nil
	case 1:
		query = `SELECT corpus, declaration, superseded, conversion, false FROM {schema}.tracked`
	}
	var corpus string
	var in Installed
	present := map[string]Installed{}
	rows, _ := q.Query(ctx, s.home.SQL(query))
	_, err := pgx.ForEachRow(rows, []any{&corpus, &in.Declaration, &in.Superseded, &in.Conversion, &in.Placed}, func() error {
		present[corpus] = in
		return nil
	})
	return present, err
}

// Compare fails unless this process may read the corpus as it is installed. During a deploy, it may
// have the declaration that the last upgrade superseded: the log still serves it, but the segments
// do not.
func (s *Set) Compare(corpus string, in Installed) (superseded bool, err error) {
	switch d := s.declared[corpus]; {
	case d == nil && !in.Declaration.Valid:
		return false, nil
	case d == nil:
		return false, ErrUndeclared(corpus)
	case !in.Declaration.Valid:
		return false, base.Errorf(base.ErrNotInitialised, "table %s is not tracked yet; run sealdex upgrade, or sealdex migrate expand if it holds plaintext", d.name)
	case in.Declaration.String == d.digest:
		return false, nil
	case in.Superseded.String == d.digest:
		return true, nil
	default:
		return false, base.Errorf(base.ErrInvalid, "table %s is tracked under another declaration; correct the configuration, or run sealdex upgrade", d.name)
	}
}

// ErrUndeclared is the error for a corpus that the database tracks and this process does not.
func ErrUndeclared(corpus string) error {
	return base.Errorf(base.ErrInvalid, "the database tracks a table as corpus %q and the configuration does not; declare the table", corpus)
}

// Held returns the last reader of a corpus, or nil if there is none that is sure to suit it still.
// While a table has a plaintext column, its conversion marker may come or go at any time.
func (s *Set) Held(corpus string) *Reader {
	if held, ok := s.readers.Load(corpus); ok && len(held.(*Reader).plaintext()) == 0 {
		return held.(*Reader)
	}
	return nil
}

// Reader returns the reader that suits a declared corpus as it is installed.
func (s *Set) Reader(ctx context.Context, tx pgx.Tx, corpus string, in Installed) (*Reader, error) {
	if held, ok := s.readers.Load(corpus); ok && bytes.Equal(held.(*Reader).marker, in.Conversion) && held.(*Reader).placed == in.Placed {
		return held.(*Reader), nil
	}
	if err := s.checkMarker(s.declared[corpus], in.Conversion); err != nil {
		return nil, err
	}
	l, err := resolve(ctx, tx, s.declared[corpus], in)
	if err != nil {
		return nil, err
	}
	r, err := newReader(ctx, tx, l, in.Conversion)
	if err != nil {
		return nil, err
	}
	s.readers.Store(corpus, r)
	return r, nil
}

// Forget has the table described again when a reader's error says that it has changed. It returns err.
func (s *Set) Forget(corpus string, err error) error {
	if pg.RefusedAs(err, "42") || errors.Is(err, base.ErrDenied) {
		s.readers.Delete(corpus)
	}
	return err
}
