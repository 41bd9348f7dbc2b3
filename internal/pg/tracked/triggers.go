package tracked

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
)

// The row triggers read only the ID and the namespace. Which updates matter is decided by their
// WHEN clauses, which cost an unrelated update no call, and which Postgres keeps right when a
// column is renamed.

// named returns the name of one of a corpus's triggers or functions, which fits an identifier.
func named(n pg.Schema, corpus, role string) string {
	return "sealdex_" + digest([]string{string(n), corpus})[:12] + "_" + role
}

func (l *layout) named(role string) string { return named(l.home, l.index.Corpus, role) }

// reachesOut matches every expression that has a subquery or a call.
var reachesOut = regexp.MustCompile(`(?i)\(|^\s*(select|table)\b|--|/\*`)

// placed reports whether the namespace might come from another table.
func (l *layout) placed() bool {
	return !l.Has(l.index.Namespace) && reachesOut.MatchString(l.index.Namespace)
}

func (l *layout) namespaceOf(row string) string {
	if c := l.Column(l.index.Namespace); c != nil && c.HasText() {
		return c.TextSQL(row)
	}
	return "(SELECT " + l.namespace + " FROM " + l.over(row, l.index.Namespace) + ")"
}

// The variables' names are unlike any column's, since the namespace's expression sees both.
const rowFunction = `#variable_conflict use_column
DECLARE
    sealdex_old_namespace text; sealdex_old_id text;
    sealdex_new_namespace text; sealdex_new_id text;
BEGIN
    IF TG_OP <> 'INSERT' THEN
        sealdex_old_namespace := {old namespace};
        sealdex_old_id := {old id};{unplace}
        IF {old is nameable} AND sealdex_old_id <> '' THEN
            INSERT INTO {schema}.changes (namespace, corpus, id) VALUES (sealdex_old_namespace, {corpus}, sealdex_old_id);
        END IF;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        sealdex_new_namespace := {new namespace};
        sealdex_new_id := {new id};{place}
        IF {new is nameable} AND sealdex_new_id <> '' AND (sealdex_new_namespace IS DISTINCT FROM sealdex_old_namespace
            OR sealdex_new_id IS DISTINCT FROM sealdex_old_id) THEN
            INSERT INTO {schema}.changes (namespace, corpus, id) VALUES (sealdex_new_namespace, {corpus}, sealdex_new_id);
        END IF;
    END IF;
    RETURN NULL;
END`

func (l *layout) rowFunction() string {
	corpus := pg.Literal(l.index.Corpus)
	var place, unplace string
	if l.placed() {
		placements := l.home.Object("placements")
		unplace = fmt.Sprintf(`
        WITH removed AS (DELETE FROM %s WHERE corpus = %s AND record_key = %s RETURNING namespace)
        SELECT coalesce((SELECT namespace FROM removed), sealdex_old_namespace) INTO sealdex_old_namespace;`,
			placements, corpus, l.recordKey.SQL("OLD"))
		place = fmt.Sprintf(`
        INSERT INTO %s SELECT %s, %[3]s, sealdex_new_namespace WHERE %[3]s IS NOT NULL
        ON CONFLICT (corpus, record_key) DO UPDATE SET namespace = excluded.namespace;`,
			placements, corpus, l.recordKey.SQL("NEW"))
	}
	return strings.NewReplacer(
		"{schema}", pg.Quote(string(l.home)), "{corpus}", corpus, "{place}", place, "{unplace}", unplace,
		"{old namespace}", l.namespaceOf("OLD"), "{old id}", idSQL(l.id, "OLD"), "{old is nameable}", nameable("sealdex_old_namespace"),
		"{new namespace}", l.namespaceOf("NEW"), "{new id}", idSQL(l.id, "NEW"), "{new is nameable}", nameable("sealdex_new_namespace"),
	).Replace(rowFunction)
}

// newGeneration voids the corpus's segments. It waits for no other transaction that does so.
func (l *layout) newGeneration() string {
	return fmt.Sprintf(`DELETE FROM %[1]s WHERE corpus = %[2]s AND id IN (SELECT id FROM %[1]s WHERE corpus = %[2]s FOR UPDATE SKIP LOCKED);
    INSERT INTO %[1]s (corpus) VALUES (%[2]s);`, l.home.Object("generations"), pg.Literal(l.index.Corpus))
}

func (l *layout) truncateFunction() string {
	return fmt.Sprintf(`BEGIN
    %s
    IF TG_ARGV[0] = 'whole' THEN
        DELETE FROM %s WHERE corpus = %s;
    END IF;
    RETURN NULL;
END`, l.newGeneration(), l.home.Object("placements"), pg.Literal(l.index.Corpus))
}

func (l *layout) function(role, body string) string {
	return fmt.Sprintf(`CREATE OR REPLACE FUNCTION %[1]s() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = %[2]s AS %[3]s;
REVOKE ALL ON FUNCTION %[1]s() FROM PUBLIC;
`, l.home.Object(l.named(role)), safePath, pg.DollarQuoted(body))
}

// recordChanged is the condition that an update has changed a column on which the record depends.
func (l *layout) recordChanged() string {
	ix := l.index
	visible := slices.Concat(l.table.Key, ix.ID, l.columnsOf(ix.Namespace, ix.Time, ix.Model, ix.Where),
		l.columnsOf(slices.Collect(maps.Values(l.tags))...))
	var envelopes []string
	for _, column := range l.sealed() {
		envelopes = append(envelopes, l.table.Seal[column].Into)
	}
	return pg.Changed(pg.Distinct(visible)...) + " OR " + contentChanged(envelopes)
}

// contentChanged leaves out the statements of a job that only seals the same content again, which
// says so in a setting, but not those that the host's triggers run meanwhile.
func contentChanged(columns []string) string {
	return "(" + pg.Migrating(0) + ") IS NOT TRUE AND " + pg.Changed(columns...)
}

// treeSQL lists a table and all that inherit from it, partitions too.
func treeSQL(root string) string {
	return `WITH RECURSIVE tree (oid) AS (
            SELECT ` + root + `::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN tree ON inhparent = tree.oid)
        SELECT oid, oid = ` + root + ` AS root, relispartition AS partition, relkind FROM tree JOIN pg_catalog.pg_class USING (oid)`
}

// eachTable returns a block that runs statements for the table and each that inherits from it.
func (l *layout) eachTable(statements ...string) string {
	return "DO " + pg.DollarQuoted(fmt.Sprintf(`DECLARE
    member record;
BEGIN
    FOR member IN
        %s
    LOOP
%s
    END LOOP;
END`, treeSQL(pg.Literal(l.SQL())+"::regclass"), strings.Join(statements, "\n"))) + ";\n"
}

// Postgres gives a partition its parent's row triggers, now and later, but no statement trigger.
const (
	unlessCloned = "member.root OR NOT member.partition"
	onTheWhole   = "member.root"
	onEachPart   = "NOT member.root AND member.relkind <> 'f'"
)

// create returns eachTable's statement that makes a trigger, on the tables that meet a condition.
// ENABLE ALWAYS keeps it firing under logical replication and session_replication_role.
func (l *layout) create(role, on, event, action string) string {
	name := pg.Quote(l.named(role))
	return fmt.Sprintf(`        IF %s THEN
            EXECUTE %s || member.oid::regclass || %s;
            EXECUTE 'ALTER TABLE ' || member.oid::regclass || %s;
        END IF;`, on,
		pg.Literal("CREATE OR REPLACE TRIGGER "+name+" AFTER "+event+" ON "), pg.Literal(" "+action), pg.Literal(" ENABLE ALWAYS TRIGGER "+name))
}

func (l *layout) onUpdate(role, condition string) string {
	return l.create(role, unlessCloned, "UPDATE", "FOR EACH ROW WHEN ("+condition+") EXECUTE FUNCTION "+l.home.Object(l.named("log"))+"()")
}

// install returns the statements that track the table. They may be run again, and wherever the
// table has the same columns.
func (l *layout) install() string {
	corpus, tracked := pg.Literal(l.index.Corpus), l.home.Object("tracked")
	truncate := "FOR EACH STATEMENT EXECUTE FUNCTION " + l.home.Object(l.named("truncate"))
	var script strings.Builder
	script.WriteString("DO " + pg.DollarQuoted(fmt.Sprintf(`BEGIN
    -- Under another declaration, or with a trigger off, changes have gone unlogged.
    IF NOT EXISTS (SELECT FROM %[1]s WHERE corpus = %[2]s AND declaration = %[3]s) OR 3 > (
        SELECT count(*) FROM pg_catalog.pg_trigger WHERE tgrelid = %[4]s::regclass AND tgenabled IN ('A', 'O') AND tgname IN (%[5]s, %[6]s, %[7]s)
    ) THEN
    %[8]s
    END IF;
    IF NOT EXISTS (SELECT FROM %[1]s WHERE corpus = %[2]s AND logging = %[9]s) THEN
        %[10]s
    END IF;
END`, tracked, corpus, pg.Literal(l.digest), pg.Literal(l.SQL()),
		pg.Literal(l.named("write")), pg.Literal(l.named("update")), pg.Literal(l.named("truncate")),
		l.newGeneration(), pg.Literal(l.logging), stopLogging(l.home, l.index.Corpus))) + ";\n")
	script.WriteString(l.function("log", l.rowFunction()))
	script.WriteString(l.function("truncate", l.truncateFunction()))
	script.WriteString(l.eachTable(
		l.create("write", unlessCloned, "INSERT OR DELETE", "FOR EACH ROW EXECUTE FUNCTION "+l.home.Object(l.named("log"))+"()"),
		l.onUpdate("update", l.recordChanged()),
		l.create("truncate", onTheWhole, "TRUNCATE", truncate+"('whole')"),
		l.create("truncate", onEachPart, "TRUNCATE", truncate+"('part')"),
	))
	if l.placed() {
		fmt.Fprintf(&script, "INSERT INTO %s SELECT %s, * FROM (%s) missing;\n", l.home.Object("placements"), corpus, l.unplacedSQL())
	}
	fmt.Fprintf(&script, `INSERT INTO %s AS was (corpus, logging, declaration) VALUES (%s, %s, %s)
ON CONFLICT (corpus) DO UPDATE SET logging = excluded.logging, declaration = excluded.declaration,
    superseded = CASE WHEN was.logging = excluded.logging THEN was.declaration END
WHERE was.declaration <> excluded.declaration;
`, tracked, corpus, pg.Literal(l.logging), pg.Literal(l.digest))
	return script.String()
}

// unplacedSQL selects the record key and the namespace of the rows that have no placement.
func (l *layout) unplacedSQL() string {
	return fmt.Sprintf(`SELECT * FROM (SELECT %s AS record_key, %s AS namespace FROM %s) stored
    WHERE record_key IS NOT NULL AND NOT EXISTS (SELECT FROM %s p WHERE p.corpus = %s AND p.record_key = stored.record_key)`,
		l.recordKey.SQL(""), l.namespace, l.SQL(), l.home.Object("placements"), pg.Literal(l.index.Corpus))
}

// stopLogging returns the statements that remove a corpus's triggers, from whichever table has them.
func stopLogging(n pg.Schema, corpus string) string {
	return fmt.Sprintf("DROP FUNCTION IF EXISTS %s(), %s() CASCADE; DELETE FROM %s WHERE corpus = %s;",
		n.Object(named(n, corpus, "log")), n.Object(named(n, corpus, "truncate")), n.Object("placements"), pg.Literal(corpus))
}

// UninstallSQL returns the statements that stop tracking a corpus, and remove what was derived from it.
func UninstallSQL(n pg.Schema, corpus string) string {
	script := stopLogging(n, corpus) + "\n"
	for _, table := range []string{"tracked", "generations", "changes", "index_manifests", "index_segments"} {
		script += fmt.Sprintf("DELETE FROM %s WHERE corpus = %s;\n", n.Object(table), pg.Literal(corpus))
	}
	return script
}
