package tracked

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// A trigger cannot log the rows that a change to another table affects, since it does not see those
// that other transactions are writing. Say that one transaction adds a message to a room while
// another moves the room from agent A to agent B. The first would log the message under A, the second
// would not see it, and B's index would never have it. Locks would mend that, by making the host's
// writers wait for each other.
//
// So such triggers only note in the table pending which row changed. Before it reads the log, a
// replica calls the corpus's settle function, which takes the committed notes, one caller at a time,
// and logs the affected rows as they are now. Whichever transaction commits last, its note is settled
// last, and sees both.
//
// When the namespace comes from another table, the corpus is placed: the tracked table's own changes
// are notes too, and settle keeps in placements the index that each row was last logged in. That is
// how a row leaves its index after a cascade has deleted the room.
//
// Settling also takes in partitions, whose coming and going fires no trigger. The rows of a new one
// are logged. When one has gone, nothing says which rows it had, and the indexes are rebuilt.

// settleBatch bounds one transaction's notes, so that a caller with a deadline still makes progress.
const settleBatch = 5000

const settleFunction = `#variable_conflict use_column
DECLARE
    sealdex_was {schema}.tracked_tables;
    sealdex_now record;
    sealdex_part regclass;
    sealdex_notes {schema}.pending[];
    sealdex_afresh boolean := false;
BEGIN
    PERFORM pg_advisory_xact_lock({lock});
    SELECT * INTO sealdex_was FROM {schema}.tracked_tables WHERE corpus = {corpus};
    sealdex_now := {schema}.survey(sealdex_was.tables, sealdex_was.triggers);
    IF sealdex_now.hidden IS NOT NULL AND cardinality(sealdex_was.tables) > 1 THEN
        RAISE insufficient_privilege USING MESSAGE = format('row-level security may hide rows of %s from %s, which owns the triggers and must see them all',
            sealdex_now.hidden, current_user);
    ELSIF sealdex_was.placed AND EXISTS (
        SELECT FROM pg_subscription_rel JOIN pg_subscription s ON s.oid = srsubid WHERE subenabled AND srrelid = {placements}::regclass
    ) THEN
        RAISE read_only_sql_transaction USING MESSAGE = 'this database subscribes to the engine''s tables, and writing them would halt that';
    END IF;

    IF sealdex_now.parts <> sealdex_was.parts THEN
        UPDATE {schema}.tracked_tables SET parts = sealdex_now.parts WHERE corpus = {corpus};
        sealdex_afresh := NOT sealdex_was.parts <@ sealdex_now.parts
            OR EXISTS (SELECT FROM unnest(sealdex_now.parts) part WHERE part <> ALL (sealdex_was.parts) AND part NOT LIKE '1 %');
        FOR sealdex_part IN
            SELECT split_part(part, ' ', 2)::oid FROM unnest(sealdex_now.parts) part WHERE part <> ALL (sealdex_was.parts) AND NOT sealdex_afresh
        LOOP
            EXECUTE {before partition} || sealdex_part || {after partition};
        END LOOP;
    END IF;

    WITH taken AS (
        DELETE FROM {schema}.pending note WHERE corpus = {corpus}
        AND id = ANY (ARRAY(SELECT id FROM {schema}.pending WHERE corpus = {corpus} LIMIT {batch})) RETURNING note)
    SELECT array_agg(note) INTO sealdex_notes FROM taken;

    IF sealdex_afresh OR EXISTS (SELECT FROM unnest(sealdex_notes) WHERE source = 0) THEN
    {new generation}{place all}
    ELSIF sealdex_notes IS NOT NULL THEN
        {follow}
    END IF;
    RETURN cardinality(sealdex_notes) IS NOT DISTINCT FROM {batch};
END`

// settleSQL makes the function, which returns true while notes remain. Any role that can use the
// engine's schema may call it: it writes only what follows from the tables.
func (l *layout) settleSQL() string {
	corpus := pg.Literal(l.index.Corpus)
	before, after := l.logSQL("(SELECT "+l.entrySQL("sealdex_1")+" FROM ONLY ", " sealdex_1) entries")
	var placeAll string
	if l.placed {
		before = fmt.Sprintf("INSERT INTO %s (corpus, source, link) SELECT %s, 1, %s FROM ONLY ", l.home.Object("pending"), corpus, linkSQL(l.recordKey, ""))
		after = ""
		placeAll = fmt.Sprintf(`
        DELETE FROM %[1]s WHERE corpus = %[2]s;
        INSERT INTO %[1]s (corpus, record_key, namespace, id) SELECT %[2]s, * FROM (SELECT %[3]s FROM %[4]s sealdex_1) entries
        WHERE record_key IS NOT NULL ON CONFLICT DO NOTHING;`, l.home.Object("placements"), corpus, l.entrySQL("sealdex_1"), l.SQL())
	}
	body := strings.NewReplacer(
		"{schema}", pg.Quote(string(l.home)), "{corpus}", corpus, "{batch}", fmt.Sprint(settleBatch),
		"{lock}", fmt.Sprint(l.home.Lock("settle\x00"+l.index.Corpus)), "{placements}", pg.Literal(l.home.Object("placements")),
		"{before partition}", pg.Literal(before), "{after partition}", pg.Literal(after),
		"{new generation}", l.newGeneration(), "{place all}", placeAll, "{follow}", l.followSQL(),
	).Replace(settleFunction)
	// The engine's tables keep filling and emptying, so their statistics are nearly always wrong.
	return fmt.Sprintf(`CREATE OR REPLACE FUNCTION %[1]s RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = %[2]s SET DateStyle = 'ISO, YMD' SET enable_seqscan = off SET jit = off AS %[3]s;
GRANT EXECUTE ON FUNCTION %[1]s TO PUBLIC;
`, l.functionName("settle"), pg.SafePath, pg.DollarQuoted(body))
}

// entrySQL selects the record key, the namespace and the ID of a tracked row.
func (l *layout) entrySQL(alias string) string {
	return fmt.Sprintf(`%s AS record_key, %s COLLATE "C" AS namespace, %s COLLATE "C" AS id`, l.recordKey.SQL(alias), l.namespaceOf(alias), idSQL(l.id, alias))
}

// logSQL logs the namespaces and IDs of a FROM item, which is given, and returned, in two halves.
func (l *layout) logSQL(before, after string) (string, string) {
	return fmt.Sprintf("INSERT INTO %s (namespace, corpus, id) SELECT DISTINCT namespace, %s, id FROM %s", l.home.Object("changes"), pg.Literal(l.index.Corpus), before),
		fmt.Sprintf("%s WHERE %s AND id <> ''", after, nameable("namespace"))
}

// linkSQL gives a row's values as a note keeps them.
func linkSQL(columns catalog.Key, alias string) string {
	return "ARRAY[" + columns.Join(", ", func(c *catalog.Column) string { return c.SQL(alias) + "::text" }) + "]"
}

// link returns the columns that a source's notes hold.
func (l *layout) link(s *source) catalog.Key {
	if s.parent == nil {
		return l.recordKey
	}
	return s.columns(s.own)
}

// notesSQL selects a source's notes, with each value in its column's type again, as v1, v2 and so on.
func (l *layout) notesSQL(s *source) string {
	var values []string
	for i, c := range l.link(s) {
		values = append(values, fmt.Sprintf("link[%d]::%s AS v%[1]d", i+1, c.Type))
	}
	return fmt.Sprintf("(SELECT %s FROM unnest(sealdex_notes) WHERE source = %d OFFSET 0) sealdex_note", strings.Join(values, ", "), l.number(s))
}

// number is a source's place in tracked_tables.tables.
func (l *layout) number(s *source) int { return slices.Index(l.sources, s) + 1 }

// affectedFrom joins a source's notes to the tracked rows that they lead to, as sealdex_1.
func (l *layout) affectedFrom(s *source) string {
	var values []string
	for i := range l.link(s) {
		values = append(values, fmt.Sprintf("sealdex_note.v%d", i+1))
	}
	from, next, matched := l.notesSQL(s), s, l.recordKey
	if s.parent != nil {
		next, matched = s.parent, s.parent.columns(s.theirs)
	}
	for {
		alias := fmt.Sprintf("sealdex_%d", l.number(next))
		inAlias := func(c *catalog.Column) string { return c.SQL(alias) }
		from += fmt.Sprintf("\n            JOIN %s %s ON (%s) = (%s)", next.table.SQL(), alias, matched.Join(", ", inAlias), strings.Join(values, ", "))
		if next.parent == nil {
			return from
		}
		values = []string{l.link(next).Join(", ", inAlias)}
		next, matched = next.parent, next.parent.columns(next.theirs)
	}
}

// followSQL is the statement that settles the notes in sealdex_notes.
func (l *layout) followSQL() string {
	var affected []string
	for _, s := range l.sources {
		if s.parent != nil || l.placed {
			affected = append(affected, "SELECT "+l.entrySQL("sealdex_1")+" FROM "+l.affectedFrom(s))
		}
	}
	present := strings.Join(affected, "\n            UNION ALL ")
	switch {
	case affected == nil:
		return "NULL;"
	case !l.placed:
		before, after := l.logSQL("("+present, ") entries")
		return before + after + ";"
	}
	var noted []string
	for i, c := range l.recordKey {
		noted = append(noted, fmt.Sprintf("v%d AS %s", i+1, c.SQL("")))
	}
	before, after := l.logSQL("(SELECT * FROM former UNION ALL SELECT * FROM present", ") entries")
	return fmt.Sprintf(`WITH present AS (SELECT DISTINCT ON (record_key) * FROM (%[3]s) entries WHERE record_key IS NOT NULL),
        gone AS (SELECT %[4]s AS record_key FROM (SELECT %[5]s FROM %[6]s) noted EXCEPT SELECT record_key FROM present),
        former AS (
            SELECT record_key, namespace, id FROM %[1]s
            WHERE corpus = %[2]s AND record_key = ANY (ARRAY(SELECT record_key FROM present UNION SELECT record_key FROM gone))),
        removed AS (DELETE FROM %[1]s WHERE corpus = %[2]s AND record_key = ANY (ARRAY(SELECT record_key FROM gone))),
        moved AS (
            INSERT INTO %[1]s AS was (corpus, record_key, namespace, id) SELECT %[2]s, * FROM present
            ON CONFLICT (corpus, record_key) DO UPDATE SET namespace = excluded.namespace, id = excluded.id
            WHERE (was.namespace, was.id) IS DISTINCT FROM (excluded.namespace, excluded.id))
        %[7]s;`,
		l.home.Object("placements"), pg.Literal(l.index.Corpus), present, l.recordKey.SQL("noted"), strings.Join(noted, ", "), l.notesSQL(l.sources[0]), before+after)
}

// settling needs no durability of its own: a crash that loses it brings its notes back. It writes
// even where sessions are read-only by default, as it holds nothing that the tables do not.
var settling = pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;" + pg.NoTimeouts + `
	SET LOCAL synchronous_commit = off; SET LOCAL idle_in_transaction_session_timeout = '30s'`}

// Settle logs whatever has been committed to a declared corpus's tables and is not logged yet.
func (s *Set) Settle(ctx context.Context, pool *pgxpool.Pool, corpus string) error {
	for more := true; more; {
		err := pgx.BeginTxFunc(ctx, pool, settling, func(tx pgx.Tx) error {
			return tx.QueryRow(ctx, "SELECT "+s.declared[corpus].functionName("settle")).Scan(&more)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
