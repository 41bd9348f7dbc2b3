package postgres

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// tracking is the declaration of one tracked table.
type tracking struct {
	name  string
	table schema.Table
	index schema.Index // with its ID filled in
	tags  map[string]string

	// logging is a digest of what log entries mean, and declaration of all that shapes a record.
	logging, declaration string
}

func newTracking(name string, table schema.Table) *tracking {
	t := &tracking{name: name, table: table, index: *table.Index, tags: map[string]string{}}
	if len(t.index.ID) == 0 {
		t.index.ID = table.Key
	}
	maps.Copy(t.tags, t.index.TagExpressions)
	for _, column := range t.index.Tags {
		t.tags[column] = column
	}

	relation := catalog.Named(name)
	t.logging = digest([]string{relation.Schema, relation.Name}, t.index.ID, []string{t.index.Namespace})
	var tags, text []string
	for _, tag := range t.tagNames() {
		tags = append(tags, tag, t.tags[tag])
	}
	for _, column := range t.index.Text {
		text = append(text, table.Seal[column].Purpose, table.Seal[column].Into)
	}
	vector := table.Seal[t.index.Vector]
	t.declaration = digest([]string{t.logging, t.index.Time, t.index.Where, t.index.Model, vector.Purpose, vector.Into}, table.Key, tags, text)
	return t
}

func digest(lists ...[]string) string {
	hash := sha256.New()
	for _, list := range lists {
		for _, s := range list {
			fmt.Fprintf(hash, "%d:%s", len(s), s)
		}
		fmt.Fprint(hash, ";")
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func (t *tracking) tagNames() []string { return slices.Sorted(maps.Keys(t.tags)) }

// sealed lists the indexed columns by their plaintext names: the text, then any vector.
func (t *tracking) sealed() []string {
	if t.index.Vector == "" {
		return t.index.Text
	}
	return append(slices.Clip(t.index.Text), t.index.Vector)
}

// installed is a corpus's row in the table tracked. All of it is NULL for an untracked corpus.
type installed struct {
	declaration, superseded pgtype.Text
	conversion              []byte
}

// compare fails unless this store may read the corpus as it is installed. During a deploy, it may
// have the declaration that the last upgrade superseded: the log still serves it, but the segments
// do not.
func (s *Store) compare(corpus string, in installed) (superseded bool, err error) {
	switch t, declared := s.tracked[corpus]; {
	case !declared && !in.declaration.Valid:
		return false, nil
	case !declared:
		return false, errUndeclared(corpus)
	case !in.declaration.Valid:
		return false, base.Errorf(base.ErrNotInitialised, "table %s is not tracked yet; run sealdex upgrade, or sealdex migrate expand if it holds plaintext", t.name)
	case in.declaration.String == t.declaration:
		return false, nil
	case in.superseded.String == t.declaration:
		return true, nil
	default:
		return false, base.Errorf(base.ErrInvalid, "table %s is tracked under another declaration; correct the configuration, or run sealdex upgrade", t.name)
	}
}

func errUndeclared(corpus string) error {
	return base.Errorf(base.ErrInvalid, "the database tracks a table as corpus %q and the configuration does not; declare the table", corpus)
}
