// Package guard looks after the columns in which a host keeps envelopes, tracked or not. Its
// triggers refuse an envelope that would never open where it is being put.
//
// An envelope's header carries a binding tag: a hash of the tenant, the purpose and the record key
// that it was sealed for. The server knows all three, so it can work the tag out again with no key.
// Suppose that a host seals a body for the new ID 8 and upserts it, and that the slug belongs to
// row 3. The update then offers row 3 an envelope with the tag of 8, and is refused. The tag is a
// check against mistakes: anyone can forge one, and the envelope still would not open.
//
// Version 1 has no tag. But every key of format 1 is retired by the upgrade, so an envelope under one
// is old, and a row that does not hold it already is most likely being given another's. That is refused
// too. A program in another language that writes version 1 under a later key is let through.
//
// The whole check is a call in each trigger's WHEN clause, to the function guard of the engine's
// migrations. Postgres keeps such a clause right when the host renames a column or the table, which
// it does not do for the body of a function. A CHECK would put the refused row in the server's log.
package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// Guard is the triggers that one table should have.
type Guard struct {
	home     pg.Schema
	table    *catalog.Table
	key      catalog.Key
	tenant   tenant
	declared map[string]schema.Sealed
	columns  []schema.Sealed // those of them that the table has
	triggers []trigger
}

type trigger struct{ name, event, condition, arguments string }

// prefix begins the names of an instance's guards. Triggers fire in the order of their names, and
// these follow the host's and a conversion's, either of which may change the row.
func prefix(home pg.Schema) string {
	return "zz_sealdex_9_" + pg.Digest([]string{string(home)})[:8] + "_"
}

// New returns the guard of a declared table. It covers the envelope columns that t has.
func New(home pg.Schema, t *catalog.Table, declared schema.Schema, name string) (g *Guard, err error) {
	spec := declared.Tables[name]
	g = &Guard{home: home, table: t, declared: spec.Seal, tenant: tenantOf(t, declared, name)}
	for _, column := range slices.Sorted(maps.Keys(spec.Seal)) {
		if into := t.Column(spec.Seal[column].Into); into != nil && into.Is("bytea") {
			g.columns = append(g.columns, spec.Seal[column])
		}
	}
	if len(g.columns) == 0 {
		return g, nil
	}
	if g.key, err = t.Key(spec.Key); err != nil {
		return nil, err
	}
	read := pg.Distinct(slices.Concat(spec.Key, g.tenant.columns))
	timing := g.timing(read)
	read = pg.Distinct(append(read, t.PartitionKey...)) // so that a row is seen before it changes partition
	for _, sealed := range g.columns {
		g.add(timing+" INSERT", sealed, g.call(sealed, "NULL, NULL, NULL"))
		g.add(timing+" UPDATE", sealed, pg.Changed(append([]string{sealed.Into}, read...)...)+" AND "+g.call(sealed, g.former(sealed)))
	}
	return g, nil
}

// timing prefers BEFORE, so that refused bytes reach neither the table's files nor the WAL. But
// the row is not yet final then if a column is generated, or a trigger of the host's fires later.
func (g *Guard) timing(read []string) string {
	generated := func(name string) bool { return g.table.Column(name).Generated }
	later := func(t catalog.Trigger) bool { return t.BeforeRow && !t.Ours() && t.Name > prefix(g.home) }
	if slices.ContainsFunc(read, generated) || slices.ContainsFunc(g.table.Triggers, later) {
		return "AFTER"
	}
	return "BEFORE"
}

// add names a trigger for its own definition, so that the name tells whether it is up to date.
func (g *Guard) add(event string, sealed schema.Sealed, condition string) {
	condition = "NEW." + pg.Quote(sealed.Into) + " IS NOT NULL AND " + condition
	arguments := pg.Literal(sealed.Into)
	for _, c := range g.key {
		arguments += ", " + pg.Literal(c.Name)
	}
	g.triggers = append(g.triggers, trigger{prefix(g.home) + pg.Digest([]string{event, condition})[:12], event, condition, arguments})
}

func (g *Guard) call(sealed schema.Sealed, former string) string {
	return fmt.Sprintf("%s(NEW.%s, %s, %s, %s, %s, %s, %s)", g.home.Object("guard"), pg.Quote(sealed.Into), pg.Literal(g.table.SQL()),
		pg.Literal(sealed.Into), pg.Literal(fmt.Sprintf(`\x%x00`, sealed.Purpose)), g.tenant.inTrigger(g.home), g.key.SQL("NEW"), former)
}

// former gives what an update replaces. Envelope 1 has no tag, so only that can show that it has moved.
func (g *Guard) former(sealed schema.Sealed) string {
	var others []string
	for _, other := range g.columns {
		if other.Into != sealed.Into {
			others = append(others, other.Into)
		}
	}
	return fmt.Sprintf("OLD.%s, %s, ARRAY[%s]::bytea[]", pg.Quote(sealed.Into), g.key.SQL("OLD"), pg.Each(others, "OLD.%", ", "))
}

func (g *Guard) names() (names []string) {
	for _, t := range g.triggers {
		names = append(names, t.name)
	}
	return names
}

// outdated returns the triggers that guard one of these columns in another way. It leaves those of
// other columns: the declaration may be an older one, which does not know of them.
func (g *Guard) outdated() (names []string) {
	for _, t := range g.table.Triggers {
		guards := func(sealed schema.Sealed) bool {
			return strings.Contains(t.Definition, ".guard(new."+sealed.Into+", ") || strings.Contains(t.Definition, ".guard(new."+pg.Quote(sealed.Into)+", ")
		}
		if strings.HasPrefix(t.Name, prefix(g.home)) && !slices.Contains(g.names(), t.Name) && slices.ContainsFunc(g.columns, guards) {
			names = append(names, t.Name)
		}
	}
	return names
}

// InstallSQL returns the statements that guard the table, or "" if its Triggers show it guarded.
func (g *Guard) InstallSQL() string {
	missing := func(name string) bool {
		return !slices.ContainsFunc(g.table.Triggers, func(t catalog.Trigger) bool { return t.Name == name && t.Enabled })
	}
	if len(g.outdated()) == 0 && !slices.ContainsFunc(g.names(), missing) {
		return ""
	}
	return g.install()
}

// install may be run again, and wherever the table has the same columns.
func (g *Guard) install() string {
	var statements []string
	for _, name := range g.outdated() {
		statements = append(statements, pg.DropRowTrigger(name))
	}
	for _, t := range g.triggers {
		action := "FOR EACH ROW WHEN (" + t.condition + ") EXECUTE FUNCTION " + g.home.Object("guarded") + "(" + t.arguments + ")"
		statements = append(statements, pg.CreateTrigger(pg.ForRows, t.name, t.event, action))
	}
	return g.tenant.functionSQL(g.home) + pg.EachMember(g.table.SQL(), statements...)
}

// FitsSQL returns the condition that the binding tag of a declared column's envelope is that of the
// row of an alias. It is true of envelope 1, which has none. It is the test that the function guard
// makes, for a trigger that runs with a writer's rights and so cannot name the engine's schema.
func (g *Guard) FitsSQL(column, alias string) string {
	sealed := g.declared[column]
	return fmt.Sprintf(`(substr(%[1]s, 1, 1) = decode('01', 'hex') OR substr(%[1]s, 18, 8) = substr(sha256(decode('%[2]x00', 'hex') || `+
		`convert_to(CASE substr(%[1]s, 1, 1) WHEN decode('82', 'hex') THEN %[3]s ELSE '' END, 'UTF8') || decode('00%[4]x00', 'hex') || %[5]s), 1, 8))`,
		alias+"."+pg.Quote(sealed.Into), "sealdex.tag.v2", g.tenant.sql(alias), sealed.Purpose, g.key.SQL(alias))
}

// RemoveSQL returns the statements that take an instance's guard off a table, or "" if it has none.
func RemoveSQL(home pg.Schema, t *catalog.Table) string {
	var statements []string
	for _, trigger := range t.Triggers {
		if strings.HasPrefix(trigger.Name, prefix(home)) {
			statements = append(statements, pg.DropRowTrigger(trigger.Name))
		}
	}
	if statements == nil {
		return ""
	}
	return pg.EachMember(t.SQL(), statements...)
}
