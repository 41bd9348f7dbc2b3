package batch

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

// A job stores the same content in another form, so the host's triggers must not take its updates
// for edits: they would stamp every row, and copy its plaintext into history tables. Postgres has
// two ways to hold a trigger back for one transaction:
//
//   - session_replication_role = replica, which takes no lock. It needs a superuser or a grant, and
//     does not stop a trigger that is enabled ALWAYS or REPLICA.
//   - DISABLE TRIGGER, undone before the commit, so that no other transaction ever sees it. It needs
//     the table's owner, and keeps other writers waiting until the batch ends.
//
// A batch uses the first where that is enough, then the second, and otherwise refuses to write.

// hook is a trigger or a rule of the host's that the batch's update would set off.
type hook struct {
	Table, Kind, Name string
	Mode              string // "", "ALWAYS" or "REPLICA"
	Owned             bool
}

// A trigger whose WHEN clause names sealdex.migrating has been told by the host what to do.
const hooksSQL = `
WITH tree AS (SELECT $1::text::regclass AS relid UNION SELECT relid FROM pg_partition_tree($1::text::regclass)),
hooks (relid, kind, name, enabled) AS (
	SELECT tgrelid, 'trigger', tgname, tgenabled
	FROM pg_trigger g JOIN tree ON relid = tgrelid JOIN pg_class c ON c.oid = tgrelid JOIN pg_proc p ON p.oid = tgfoid
	WHERE tgtype & 16 <> 0 AND (tgtype & 1 = 0 OR relkind <> 'p')
	  AND proname !~ '^(RI_FKey_|unique_key_recheck$)' AND tgname !~ '^(zz_)?sealdex_' AND tgname::text <> ALL (coalesce($3::text[], '{}'))
	  AND strpos(pg_get_triggerdef(g.oid), '''sealdex.migrating''') = 0
	  AND (tgattr = '' OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = tgrelid AND attnum = ANY (tgattr) AND attname::text = ANY ($2::text[])))
	UNION ALL SELECT ev_class, 'rule', rulename, ev_enabled FROM pg_rewrite WHERE ev_class = $1::text::regclass AND ev_type = '2'
)
SELECT relid::regclass::text, kind, name::text, CASE enabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' ELSE '' END, pg_has_role(relowner, 'USAGE')
FROM hooks JOIN pg_class c ON c.oid = relid
WHERE enabled::text IN ('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END) ORDER BY 1, 2, 3`

const tryReplicaRole = `DO $$ BEGIN SET LOCAL session_replication_role = replica; EXCEPTION WHEN insufficient_privilege THEN NULL; END $$`

// suspendHooks returns the statements to run before the commit, if there are any.
func (r *run) suspendHooks(ctx context.Context, tx pgx.Tx) (resume string, err error) {
	list := func() ([]hook, error) {
		return pg.Collect(ctx, tx, pgx.RowToStructByPos[hook], hooksSQL, r.table.Table.SQL(), r.job.Columns, r.table.Harmless)
	}
	hooks, err := list()
	if err == nil && len(hooks) > 0 && !r.job.NeedsHarmless {
		if _, err := tx.Exec(ctx, tryReplicaRole); err != nil {
			return "", err
		}
		hooks, err = list()
	}
	if err != nil || len(hooks) == 0 {
		return "", err
	}
	suspend, resume := r.Locks.BeforeDDL(r.table.Table.SQL()), "SET CONSTRAINTS ALL IMMEDIATE" // ALTER TABLE allows no pending check
	for _, h := range hooks {
		if !h.Owned {
			return "", base.Errorf(base.ErrDenied, "%s %s of %s would take every row for edited; run this as the table's owner, "+
				"or give a trigger WHEN (current_setting('sealdex.migrating', true) IS DISTINCT FROM 'on')", h.Kind, h.Name, h.Table)
		}
		suspend += fmt.Sprintf(";\nALTER TABLE ONLY %s DISABLE %s %s", h.Table, h.Kind, pg.Quote(h.Name))
		resume += fmt.Sprintf(";\nALTER TABLE ONLY %s ENABLE %s %s %s", h.Table, h.Mode, h.Kind, pg.Quote(h.Name))
	}
	_, err = tx.Exec(ctx, suspend)
	return resume, err
}
