package tracked

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// The row triggers read only the ID and the namespace. Which updates matter is decided by their
// WHEN clauses, which cost an unrelated update no call, and which Postgres keeps right when a
// column is renamed.

// prefix begins the names of a corpus's triggers and functions, and leaves them room in an identifier.
func prefix(home pg.Schema, corpus string) string {
	return "sealdex_" + pg.Digest([]string{string(home), corpus})[:12] + "_"
}

func (d *declaration) named(role string) string { return prefix(d.home, d.index.Corpus) + role }

func (d *declaration) functionName(role string) string { return d.home.Object(d.named(role)) + "()" }

// role returns what a source's trigger or function is called within the corpus.
func (l *layout) role(s *source, role string) string {
	if s.parent == nil {
		return role
	}
	return fmt.Sprintf("%d_%s", l.number(s), role)
}

func (l *layout) namespaceOf(row string) string {
	if c := l.Column(l.index.Namespace); c != nil && c.HasText() {
		return c.TextSQL(row)
	}
	return l.Over(row, l.namespace, l.index.Namespace)
}

// The variables' names are unlike any column's, since the namespace's expression sees both.
const logFunction = `#variable_conflict use_column
DECLARE
    sealdex_old_namespace text; sealdex_old_id text;
    sealdex_new_namespace text; sealdex_new_id text;
BEGIN
    IF TG_OP <> 'INSERT' THEN
        sealdex_old_namespace := {old namespace};
        sealdex_old_id := {old id};
        IF {old is nameable} AND sealdex_old_id <> '' THEN
            INSERT INTO {schema}.changes (namespace, corpus, id) VALUES (sealdex_old_namespace, {corpus}, sealdex_old_id);
        END IF;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        sealdex_new_namespace := {new namespace};
        sealdex_new_id := {new id};
        IF {new is nameable} AND sealdex_new_id <> '' AND (sealdex_new_namespace IS DISTINCT FROM sealdex_old_namespace
            OR sealdex_new_id IS DISTINCT FROM sealdex_old_id) THEN
            INSERT INTO {schema}.changes (namespace, corpus, id) VALUES (sealdex_new_namespace, {corpus}, sealdex_new_id);
        END IF;
    END IF;
    RETURN NULL;
END`

// noteFunction leaves the logging to the settle function.
const noteFunction = `BEGIN
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO %[1]s (corpus, source, link) VALUES (%[2]s, %[3]d, %[4]s);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND %[4]s <> %[5]s THEN
        INSERT INTO %[1]s (corpus, source, link) VALUES (%[2]s, %[3]d, %[5]s);
    END IF;
    RETURN NULL;
END`

func (l *layout) noteFunction(number int, link catalog.Key) string {
	return fmt.Sprintf(noteFunction, l.home.Object("pending"), pg.Literal(l.index.Corpus), number, linkSQL(link, "OLD"), linkSQL(link, "NEW"))
}

// rowFunction is that of the tracked table itself.
func (l *layout) rowFunction() string {
	if l.placed {
		return l.noteFunction(1, l.recordKey)
	}
	return strings.NewReplacer(
		"{schema}", pg.Quote(string(l.home)), "{corpus}", pg.Literal(l.index.Corpus),
		"{old namespace}", l.namespaceOf("OLD"), "{old id}", idSQL(l.id, "OLD"), "{old is nameable}", nameable("sealdex_old_namespace"),
		"{new namespace}", l.namespaceOf("NEW"), "{new id}", idSQL(l.id, "NEW"), "{new is nameable}", nameable("sealdex_new_namespace"),
	).Replace(logFunction)
}

// newGeneration voids the corpus's segments. It waits for no other transaction that does so.
func (l *layout) newGeneration() string {
	return fmt.Sprintf(`DELETE FROM %[1]s WHERE corpus = %[2]s AND id IN (SELECT id FROM %[1]s WHERE corpus = %[2]s FOR UPDATE SKIP LOCKED);
    INSERT INTO %[1]s (corpus) VALUES (%[2]s);`, l.home.Object("generations"), pg.Literal(l.index.Corpus))
}

// noteEverything has the next settling place every row again.
func (l *layout) noteEverything() string {
	return fmt.Sprintf("INSERT INTO %s (corpus, source) VALUES (%s, 0);", l.home.Object("pending"), pg.Literal(l.index.Corpus))
}

func (l *layout) truncateFunction() string {
	statement := l.newGeneration()
	if l.placed {
		statement = l.noteEverything()
	}
	return "BEGIN\n    " + statement + "\n    RETURN NULL;\nEND"
}

func (l *layout) function(role, settings, body string) string {
	return fmt.Sprintf(`CREATE OR REPLACE FUNCTION %[1]s RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = %[2]s AS %[3]s;
REVOKE ALL ON FUNCTION %[1]s FROM PUBLIC;
`, l.functionName(role), pg.SafePath+settings, pg.DollarQuoted(body))
}

// recordChanged is the condition that an update has changed a column on which the record depends.
func (l *layout) recordChanged() string {
	visible := slices.Concat(l.table.Key, l.index.ID)
	for _, value := range l.values() {
		visible = append(visible, l.ColumnsOf(value.declared)...)
	}
	return pg.Changed(pg.Distinct(visible)...) + " OR " + contentChanged(l.envelopes())
}

// contentChanged leaves out the statements of a job that only seals the same content again, which
// says so in a setting, but not those that the host's triggers run meanwhile.
func contentChanged(columns []string) string {
	return "(" + pg.Migrating(0) + ") IS NOT TRUE AND " + pg.Changed(columns...)
}

func (l *layout) onUpdate(role, function, condition string) string {
	return pg.CreateTrigger(pg.ForRows, l.named(role), "AFTER UPDATE", "FOR EACH ROW WHEN ("+condition+") EXECUTE FUNCTION "+l.functionName(function))
}

// watch returns the statements that give a source its row function and its three triggers.
func (l *layout) watch(s *source) string {
	function := l.role(s, "log")
	script, changed := l.function(function, "", l.rowFunction()), l.recordChanged()
	if s.parent != nil {
		var read []string
		for _, c := range s.columns(s.reads) {
			read = append(read, c.Name)
		}
		// A link may be a date, whose text must not depend on the writer's settings.
		script, changed = l.function(function, " SET DateStyle = 'ISO, YMD'", l.noteFunction(l.number(s), l.link(s))), pg.Changed(pg.Distinct(read)...)
	}
	if s.ofNamespace && l.holdsTenant() {
		script += l.holdTenantSQL(s, changed)
	}
	return script + pg.EachMember(s.table.SQL(),
		pg.CreateTrigger(pg.ForRows, l.named(l.role(s, "write")), "AFTER INSERT OR DELETE", "FOR EACH ROW EXECUTE FUNCTION "+l.functionName(function)),
		l.onUpdate(l.role(s, "update"), function, changed),
		pg.CreateTrigger(pg.ForStatements, l.named(l.role(s, "truncate")), "AFTER TRUNCATE", "FOR EACH STATEMENT EXECUTE FUNCTION "+l.functionName("truncate")),
	)
}
