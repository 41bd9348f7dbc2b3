package pg

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// SafePath is the search path of our functions, under which no other role can put a function or an
// operator in their way.
const SafePath = "pg_catalog, pg_temp"

// Digest stands for lists of strings, in 32 characters that suit an identifier.
func Digest(lists ...[]string) string {
	hash := sha256.New()
	for _, list := range lists {
		for _, s := range list {
			fmt.Fprintf(hash, "%d:%s", len(s), s)
		}
		fmt.Fprint(hash, ";")
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// treeSQL lists a table and all that inherit from it, partitions too.
func treeSQL(root string) string {
	return `WITH RECURSIVE tree (oid) AS (
            SELECT ` + root + `::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN tree ON inhparent = tree.oid)
        SELECT oid, oid = ` + root + ` AS root, relispartition AS partition, relkind FROM tree JOIN pg_catalog.pg_class USING (oid)`
}

// EachMember returns a block that runs statements for a table, whose name is quoted, and for each
// that inherits from it.
func EachMember(table string, statements ...string) string {
	return "DO " + DollarQuoted(fmt.Sprintf(`DECLARE
    member record;
BEGIN
    FOR member IN
        %s
    LOOP
%s
    END LOOP;
END`, treeSQL(Literal(table)+"::regclass"), strings.Join(statements, "\n"))) + ";\n"
}

// The members that need a trigger. Postgres gives a partition its parent's row triggers, now and
// later, but no statement trigger.
const (
	ForRows       = "member.root OR NOT member.partition"
	ForStatements = "member.relkind <> 'f'"
)

// CreateTrigger returns EachMember's statement that makes a trigger on some members. ENABLE ALWAYS
// keeps it firing under logical replication and session_replication_role.
func CreateTrigger(members, name, event, action string) string {
	return fmt.Sprintf(`        IF %s THEN
            EXECUTE %s || member.oid::regclass || %s;
            EXECUTE 'ALTER TABLE ' || member.oid::regclass || %s;
        END IF;`, members,
		Literal("CREATE OR REPLACE TRIGGER "+Quote(name)+" "+event+" ON "), Literal(" "+action), Literal(" ENABLE ALWAYS TRIGGER "+Quote(name)))
}

// DropRowTrigger returns EachMember's statement that removes a row trigger.
func DropRowTrigger(name string) string {
	return fmt.Sprintf(`        IF %s THEN
            EXECUTE %s || member.oid::regclass;
        END IF;`, ForRows, Literal("DROP TRIGGER IF EXISTS "+Quote(name)+" ON "))
}

// MissingTriggers describes each of the named triggers that a table, whose name is quoted, or one
// that inherits from it lacks, or has not always enabled.
func MissingTriggers(ctx context.Context, q Querier, table string, names []string) ([]string, error) {
	return Collect(ctx, q, pgx.RowTo[string], `
		SELECT format('table %s: trigger %s is %s; run sealdex upgrade',
			member.oid::regclass, wanted, CASE WHEN tgenabled IS NULL THEN 'missing' ELSE 'not always enabled' END)
		FROM (`+treeSQL("to_regclass($1)")+`) member CROSS JOIN unnest($2::text[]) wanted
		LEFT JOIN pg_trigger ON tgrelid = member.oid AND tgname = wanted
		WHERE tgenabled IS DISTINCT FROM 'A' AND relkind <> 'f' ORDER BY 1`, table, names)
}
