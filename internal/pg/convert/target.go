// Package convert turns a table's plaintext columns into envelopes and tokens, and back. Each
// stage is a list of steps, worked out from the declaration and from what the catalogue shows to
// be done already. So a stage is idempotent, and what it prints is what it runs.
package convert

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/guard"
)

// State is how far a column has come.
type State int

// The states, in order.
const (
	Plain    State = iota // it has only its plaintext
	Expanded              // either column may hold the value
	Enforced              // plaintext can no longer be written
	Scrubbed              // no live row holds plaintext
	Sealed                // it has no plaintext column, and perhaps never had
)

func (s State) String() string {
	return [...]string{"plain", "expanded", "enforced", "scrubbed", "sealed"}[s]
}

// Target is a declared table: what the catalogue says of it, and how far its conversion has come.
type Target struct {
	*catalog.Table
	Declared string
	Spec     schema.Table
	Treated  []*TreatedColumn
	// Record is the table's entry in the ledger.
	Record Record

	declaration   schema.Schema
	copiesDropped bool          // by a step that has been planned
	keysChecked   bool          // for duplicates, which a plan of several stages need do only once
	wrongTokens   []wrongTokens // those that Backfill is to make again
	exempt        bool          // the role has been let past row security on purpose, and not as a superuser
	hadPlaintext  bool          // when it was loaded
	home          pg.Schema     // the engine's schema, which holds the trigger functions
}

// TreatedColumn is a plaintext column that is sealed, blinded or both.
type TreatedColumn struct {
	Name  string
	State State
	Old   *catalog.Column // nil once it is gone
	Seal  *schema.Sealed
	Blind *schema.Blinded

	enforcedEarlier bool // and not by a step that has only been planned
}

// Load describes the named tables of a declaration, in the order of their names.
func Load(ctx context.Context, pool *pgxpool.Pool, home pg.Schema, declared schema.Schema, names []string) ([]*Target, error) {
	if len(names) == 0 {
		return nil, nil
	}
	relations := make([]catalog.Relation, len(names))
	for i, name := range names {
		relations[i] = catalog.Named(name)
	}
	found, err := catalog.Read(ctx, pool, relations...)
	if err != nil {
		return nil, err
	}
	var exempt bool
	if err := pool.QueryRow(ctx, "SELECT rolbypassrls AND NOT rolsuper FROM pg_catalog.pg_roles WHERE rolname = current_user").Scan(&exempt); err != nil {
		return nil, pg.Failure(err)
	}
	tables := make([]*Target, len(names))
	for i, name := range names {
		at := slices.IndexFunc(found, func(t *catalog.Table) bool { return t.Relation == relations[i] })
		if at < 0 {
			return nil, base.Errorf(base.ErrNotFound, "the declared table %s does not exist; create it, or correct its name", name)
		}
		tables[i] = New(found[at], name, declared, home)
		tables[i].exempt = exempt
	}
	return tables, nil
}

// New joins a table's declaration to what the catalogue says of it.
func New(found *catalog.Table, name string, declared schema.Schema, home pg.Schema) *Target {
	spec := declared.Tables[name]
	t := &Target{Table: found, Declared: name, Spec: spec, declaration: declared, home: home}
	names := slices.AppendSeq(slices.Collect(maps.Keys(spec.Seal)), maps.Keys(spec.Blind))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		c := &TreatedColumn{Name: name, Old: t.Column(name)}
		if seal, ok := spec.Seal[name]; ok {
			seal.Class = cmp.Or(seal.Class, spec.Class, schema.DefaultClass)
			c.Seal = &seal
		}
		if blind, ok := spec.Blind[name]; ok {
			c.Blind = &blind
		}
		c.State = t.stateOf(c)
		c.enforcedEarlier = c.State >= Enforced
		t.Treated = append(t.Treated, c)
	}
	t.hadPlaintext = len(t.PlaintextColumns()) > 0
	return t
}

func (t *Target) stateOf(c *TreatedColumn) State {
	watched := slices.ContainsFunc(t.Triggers, func(g catalog.Trigger) bool {
		return strings.HasPrefix(g.Name, notePrefix) && g.Enabled && slices.Contains(g.Uses, c.Name)
	})
	switch check := t.constraint(sealedCheck, c.Name); {
	case slices.ContainsFunc(c.Added(), func(name string) bool { return t.Column(name) == nil }):
		return Plain
	case c.Old == nil:
		return Sealed
	case check != nil && check.Valid:
		return Scrubbed
	case check != nil:
		return Enforced
	case watched:
		return Expanded
	}
	return Plain
}

// State is that of the column that has come least far.
func (t *Target) State() State {
	state := Sealed
	for _, c := range t.Treated {
		state = min(state, c.State)
	}
	for _, c := range t.copies() {
		state = min(state, Enforced)
		if c.NotNull {
			state = Plain
		}
	}
	return state
}

// Furthest is the state of the column that has come furthest.
func (t *Target) Furthest() State {
	state := Plain
	for _, c := range t.Treated {
		state = max(state, c.State)
	}
	return state
}

// Converting reports whether the table has, or has had, a plaintext column to convert.
func (t *Target) Converting() bool { return t.Record.Table != "" || t.hadPlaintext }

// Purposes lists the table's purposes, sorted.
func (t *Target) Purposes() []string {
	purposes := t.sealedPurposes()
	for _, c := range t.Treated {
		if c.Blind != nil {
			purposes = append(purposes, c.Blind.Purpose)
		}
	}
	slices.Sort(purposes)
	return slices.Compact(purposes)
}

// Into lists the column's envelope and token columns.
func (c *TreatedColumn) Into() []string {
	var names []string
	if c.Seal != nil {
		names = append(names, c.Seal.Into)
	}
	if c.Blind != nil {
		names = append(names, c.Blind.Into)
	}
	return names
}

// Added lists every column that conversion adds for this one.
func (c *TreatedColumn) Added() []string {
	if c.keepsClear() {
		return append(c.Into(), c.Seal.ClearInto)
	}
	return c.Into()
}

func (c *TreatedColumn) keepsClear() bool { return c.Seal != nil && c.Seal.ClearInto != "" }

// within returns the columns that still have their plaintext column, in a range of states.
func (t *Target) within(from, to State) []*TreatedColumn {
	var columns []*TreatedColumn
	for _, c := range t.Treated {
		if c.Old != nil && from <= c.State && c.State <= to {
			columns = append(columns, c)
		}
	}
	return columns
}

func namesOf(columns []*TreatedColumn) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

// copies returns the columns declared under drop that are still there.
func (t *Target) copies() []*catalog.Column {
	var columns []*catalog.Column
	for _, name := range t.Spec.Drop {
		if c := t.Column(name); c != nil && !t.copiesDropped {
			columns = append(columns, c)
		}
	}
	return columns
}

// PlaintextColumns lists the columns that conversion has yet to drop.
func (t *Target) PlaintextColumns() []string {
	names := namesOf(t.within(Plain, Scrubbed))
	for _, c := range t.copies() {
		names = append(names, c.Name)
	}
	return names
}

// constraint finds one of ours by its column, since a column's name may change.
func (t *Target) constraint(prefix, column string) *catalog.Constraint {
	for i, k := range t.Constraints {
		if k.On == t.Relation && strings.HasPrefix(k.Name, prefix) && slices.Contains(k.Uses, column) {
			return &t.Constraints[i]
		}
	}
	return nil
}

// order returns the key to walk the table by: the first unique one that conversion leaves alone.
func (t *Target) order() []string {
	for _, key := range t.UniqueKeys() {
		if !overlaps(key, t.PlaintextColumns()) {
			return key
		}
	}
	return nil
}

// ProposeKey returns the first unique key that can be a record key, or nil. It leaves out a
// partition key that cannot, such as a time.
func (t *Target) ProposeKey() []string {
	for _, key := range t.UniqueKeys() {
		key = slices.DeleteFunc(slices.Clone(key), func(name string) bool {
			return !t.Column(name).HasText() && slices.Contains(t.PartitionKey, name)
		})
		if _, err := t.Key(key); err == nil && len(key) > 0 && !overlaps(key, t.PlaintextColumns()) {
			return key
		}
	}
	return nil
}

// Keyset describes the table to a job.
func (t *Target) Keyset() (batch.Keyset, error) {
	key, err := t.Key(t.Spec.Key)
	if err != nil {
		return batch.Keyset{}, err
	}
	table := batch.Keyset{Home: t.home, Table: t.Table, Key: key, Tenant: t.tenantSQL(batch.Alias)}
	for _, name := range t.order() {
		table.Order = append(table.Order, t.Column(name))
	}
	for _, g := range t.Triggers {
		if t.fillsCopy(g) {
			table.Harmless = append(table.Harmless, g.Name)
		}
	}
	for _, restored := range t.Record.Originals.Triggers {
		table.Harmless = append(table.Harmless, restored.Name)
	}
	if table.Order == nil {
		return table, base.Errorf(base.ErrInvalid, "%s has no primary key among its visible columns; add one, or a unique index on NOT NULL columns", t)
	}
	return table, nil
}

func (t *Target) guard() (*guard.Guard, error) {
	return guard.New(t.home, t.Table, t.declaration, t.Declared)
}

// tenantSQL is the tenant of the row of an alias, or the empty string.
func (t *Target) tenantSQL(alias string) string {
	return guard.TenantSQL(t.Table, t.declaration, t.Declared, alias)
}

// checkTenant refuses a name that the host could not give to open the row, or to erase its tenant.
func (t *Target) checkTenant(name string) error {
	if name != "" && (limit.CheckName("tenant", name) != nil || t.declaration.TenantOf(name) != name) {
		return &batch.Fault{Reason: "its tenant is too long, or holds the separator or a control character"}
	}
	return nil
}

// tenantSources returns the declared columns or expressions that say whose a row is.
func (t *Target) tenantSources() (sources []string) {
	if !pg.Tenanted(t.declaration, t.Spec) {
		return nil
	}
	if t.Spec.Tenant != "" {
		sources = append(sources, t.Spec.Tenant)
	}
	if t.Spec.Index != nil {
		sources = append(sources, t.Spec.Index.Namespace)
	}
	return sources
}

// tag stands for a name in the name of something else, where the whole might not fit.
func tag(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:6])
}

func overlaps(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}
