package tracked

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/pg"
)

// The block before the triggers are made.
const beforeInstall = `BEGIN
    IF EXISTS (
        SELECT FROM {schema}.tracked_tables WHERE corpus = {corpus} AND declaration = {declaration}
        AND tables = {tables} AND ({schema}.survey(tables, triggers)).untracked IS NULL
    ) AND pg_catalog.to_regprocedure({settle name}) IS NOT NULL THEN
        -- New triggers would hide what has happened to the partitions.
        WHILE {settle} LOOP END LOOP;
    ELSE
        -- Under another declaration, or with a trigger off, changes have gone unlogged.
        {stop logging}
        {new generation}
    END IF;
END`

const afterInstall = `BEGIN
    INSERT INTO {schema}.tracked_tables AS was (corpus, logging, declaration, tables, triggers, parts, placed)
    VALUES ({corpus}, {logging}, {declaration}, {tables}, {triggers}, ({schema}.survey({tables}, {triggers})).parts, {placed})
    ON CONFLICT (corpus) DO UPDATE SET logging = excluded.logging, declaration = excluded.declaration,
        tables = excluded.tables, triggers = excluded.triggers, parts = excluded.parts, placed = excluded.placed,
        superseded = CASE WHEN was.declaration = excluded.declaration THEN was.superseded WHEN was.logging = excluded.logging THEN was.declaration END;
    {place}
    WHILE {settle} LOOP END LOOP;
END`

// installSQL returns the statements that track the table. They may be run again, and wherever the
// tables have the same columns.
func (l *layout) installSQL(ctx context.Context, tx pgx.Tx) (string, error) {
	if err := l.findSources(ctx, tx); err != nil {
		return "", err
	}
	var tables, names, prefixes []string
	var triggers, place string
	for _, s := range l.sources {
		tables, names = append(tables, s.table.SQL()), append(names, pg.Literal(s.table.SQL()))
		prefixes = append(prefixes, pg.Literal(l.named(l.role(s, ""))))
		triggers += l.watch(s)
	}
	if l.placed {
		place = "IF " + l.unplacedSQL() + " THEN\n        " + l.noteEverything() + "\n    END IF;"
	}
	fill := strings.NewReplacer(
		"{schema}", pg.Quote(string(l.home)), "{corpus}", pg.Literal(l.index.Corpus),
		"{logging}", pg.Literal(l.logging), "{declaration}", pg.Literal(l.digest), "{placed}", fmt.Sprint(l.placed), "{place}", place,
		"{tables}", "ARRAY["+strings.Join(names, ", ")+"]", "{triggers}", "ARRAY["+strings.Join(prefixes, ", ")+"]",
		"{settle}", l.functionName("settle"), "{settle name}", pg.Literal(l.functionName("settle")),
		"{stop logging}", stopLogging(l.home, l.index.Corpus), "{new generation}", l.newGeneration(),
	)
	return "LOCK TABLE " + strings.Join(tables, ", ") + " IN SHARE ROW EXCLUSIVE MODE;\n" +
		"DO " + pg.DollarQuoted(fill.Replace(beforeInstall)) + ";\n" +
		l.function("truncate", "", l.truncateFunction()) + l.settleSQL() + triggers +
		"DO " + pg.DollarQuoted("#variable_conflict use_column\n"+fill.Replace(afterInstall)) + ";\n", nil
}

// unplacedSQL is the condition that a row has neither a placement nor a note that will give it one.
func (l *layout) unplacedSQL() string {
	return fmt.Sprintf(`EXISTS (SELECT FROM %[1]s sealdex_row WHERE %[2]s IS NOT NULL
        AND NOT EXISTS (SELECT FROM %[3]s p WHERE p.corpus = %[5]s AND p.record_key = %[2]s)
        AND NOT EXISTS (SELECT FROM %[4]s p WHERE p.corpus = %[5]s AND p.source = 1 AND p.link = %[6]s COLLATE "default"))`,
		l.SQL(), l.recordKey.SQL("sealdex_row"), l.home.Object("placements"), l.home.Object("pending"), pg.Literal(l.index.Corpus), linkSQL(l.recordKey, "sealdex_row"))
}

// stopLogging returns the PL/pgSQL that removes a corpus's triggers, from whichever tables have them.
func stopLogging(home pg.Schema, corpus string) string {
	return fmt.Sprintf(`DECLARE
            ours regprocedure;
        BEGIN
            FOR ours IN SELECT oid FROM pg_catalog.pg_proc WHERE pronamespace = %s::regnamespace AND pg_catalog.starts_with(proname, %s) LOOP
                EXECUTE 'DROP FUNCTION ' || ours || ' CASCADE';
            END LOOP;
            DELETE FROM %s WHERE corpus = %[5]s;
            DELETE FROM %[4]s WHERE corpus = %[5]s;
        END;`, pg.Literal(pg.Quote(string(home))), pg.Literal(prefix(home, corpus)), home.Object("placements"), home.Object("pending"), pg.Literal(corpus))
}

// UninstallSQL returns the statements that stop tracking a corpus, and remove what was derived from it.
func UninstallSQL(home pg.Schema, corpus string) string {
	script := "DO " + pg.DollarQuoted(stopLogging(home, corpus)) + ";\n"
	for _, table := range []string{"tracked_tables", "generations", "changes", "index_segments"} {
		script += fmt.Sprintf("DELETE FROM %s WHERE corpus = %s;\n", home.Object(table), pg.Literal(corpus))
	}
	return script + fmt.Sprintf("DELETE FROM %s WHERE corpus_name = %s;\n", home.Object("index_manifests"), pg.Literal(corpus))
}
