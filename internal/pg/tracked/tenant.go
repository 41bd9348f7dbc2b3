package tracked

import (
	"fmt"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/guard"
)

// A row whose namespace comes from another table takes its tenant from there too. Moving a room to
// another tenant touches no message, so the guard would not see their envelopes left under the old
// tenant's key. A trigger on each such table looks at them when the transaction commits, by which time
// the host may have sealed them again.
const holdTenantFunction = `#variable_conflict use_column
DECLARE
    sealdex_notes %[1]s[] := ARRAY[ROW(NULL, NULL, %[2]d, %[3]s), ROW(NULL, NULL, %[2]d, %[4]s)]::%[1]s[];
BEGIN
    IF EXISTS (
        SELECT FROM %[5]s
        JOIN %[6]s sealdex_root ON sealdex_root.id IN (%[7]s)
        WHERE sealdex_root.tenant <> nullif(%[8]s, '') COLLATE "C"
    ) THEN
        RAISE check_violation USING MESSAGE = %[9]s;
    END IF;
    RETURN NULL;
END`

// holdTenantSQL returns the statements that give a source of the namespace that trigger. It does not
// fire under replication, whose publisher has made the check.
func (l *layout) holdTenantSQL(s *source, changed string) string {
	var roots []string
	for _, column := range l.envelopes() {
		roots = append(roots, fmt.Sprintf("CASE WHEN octet_length(%s) > 16 THEN encode(substr(%[1]s, 2, 16), 'hex')::uuid END",
			"sealdex_1."+pg.Quote(column)))
	}
	role := l.role(s, "tenant")
	body := fmt.Sprintf(holdTenantFunction, l.home.Object("pending"), l.number(s), linkSQL(l.link(s), "OLD"), linkSQL(l.link(s), "NEW"),
		l.affectedFrom(s), l.home.Object("tenant_roots"), strings.Join(roots, ", "), guard.TenantSQL(l.Table, l.whole, l.name, "sealdex_1"),
		pg.Literal(fmt.Sprintf("sealdex: this change to %s gives rows of %s to another tenant; in the same transaction, seal their values again for that tenant", s.table, l.Table)))
	return l.function(role, " SET DateStyle = 'ISO, YMD'", body) + fmt.Sprintf(`DROP TRIGGER IF EXISTS %[1]s ON %[2]s;
CREATE CONSTRAINT TRIGGER %[1]s AFTER UPDATE ON %[2]s INITIALLY DEFERRED FOR EACH ROW WHEN (%[3]s) EXECUTE FUNCTION %[4]s;
`, pg.Quote(l.named(role)), s.table.SQL(), changed, l.functionName(role))
}

// holdsTenant reports whether the table needs those triggers.
func (l *layout) holdsTenant() bool { return l.placed && pg.Tenanted(l.whole, l.table) }
