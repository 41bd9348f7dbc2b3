DROP FUNCTION {schema}.head;

-- tables is the tracked table and then each that its expressions read, and triggers is how the names
-- of the triggers on each begin. parts is what survey last found. internal/pg/tracked explains them.
ALTER TABLE {schema}.tracked_tables
    ADD tables   text[],
    ADD triggers text[],
    ADD parts    text[],
    ADD placed   boolean NOT NULL DEFAULT false;

ALTER TABLE {schema}.placements ADD id text;

-- Changes whose effect on the indexes has yet to be worked out. source is a place in
-- tracked_tables.tables, or 0 for all of them, and link the values that lead to the tracked rows.
CREATE TABLE {schema}.pending (
    corpus text COLLATE "C",
    id     uuid DEFAULT pg_catalog.gen_random_uuid(),
    source integer NOT NULL,
    link   text[],
    PRIMARY KEY (corpus, id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

-- Whoever may read the log may read this too, with no new grant.
DECLARE
    reader text;
BEGIN
    FOR reader IN
        SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END FROM pg_catalog.pg_class, pg_catalog.aclexplode(relacl)
        WHERE oid = {changes}::regclass AND privilege_type = 'SELECT'
    LOOP
        EXECUTE 'GRANT SELECT ON ' || {pending} || ' TO ' || reader;
    END LOOP;
END;

-- A proxy may hand a statement to a server that has become a standby, on a connection that looks unchanged.
CREATE FUNCTION {schema}.on_primary() RETURNS boolean LANGUAGE plpgsql STABLE
AS $function$
BEGIN
    IF pg_catalog.pg_is_in_recovery() THEN
        RAISE cannot_connect_now USING MESSAGE = 'the server is a standby, which may lag, and the URL must lead to the primary';
    END IF;
    RETURN true;
END
$function$;

-- Whether row-level security could keep a row of the table from the current role.
CREATE FUNCTION {schema}.hides_rows(host regclass) RETURNS boolean LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp
AS $function$
    SELECT row_security_active(host) AND NOT coalesce(bool_or(polpermissive AND admits_all) AND bool_and(polpermissive OR admits_all), false)
    FROM (
        SELECT polpermissive, pg_get_expr(polqual, polrelid) IS NOT DISTINCT FROM 'true' AS admits_all FROM pg_policy
        WHERE polrelid = host AND polcmd IN ('r', '*')
        AND EXISTS (SELECT FROM unnest(polroles) role WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END)
    ) policies
$function$;

-- What the catalogue shows of changes that no trigger sees. untracked names a table that lacks a
-- trigger, and hidden one whose rows the role may not all see. Each of parts is "source table mark",
-- and its mark changes when that table's rows may have changed unlogged:
--   * the ID of its row trigger changes when it is detached and attached again;
--   * the name of its file, while it has no trigger for TRUNCATE, when it is truncated;
--   * the writer of a trigger's row, when the trigger is disabled and enabled again.
-- The named tables themselves are listed only for that last reason, and as source 0, so that a dump
-- of tables without partitions restores with its indexes.
CREATE FUNCTION {schema}.survey(tables text[], triggers text[], OUT parts text[], OUT untracked text, OUT hidden text)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $function$
BEGIN
    WITH RECURSIVE tree (source, member, root) AS (
        SELECT source, to_regclass(tables[source])::oid, true FROM generate_subscripts(tables, 1) source
        UNION ALL
        SELECT source, inhrelid, false FROM tree, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = member AND NOT inhdetachpending OFFSET 0) children
    )
    SELECT
        coalesce(array_agg(concat_ws(' ', CASE WHEN root THEN 0 ELSE source END, member, first_row_trigger, toggled,
            CASE WHEN NOT on_truncate THEN pg_relation_filenode(member) END) ORDER BY source, member)
            FILTER (WHERE NOT root OR toggled IS NOT NULL), '{}'),
        min(CASE WHEN root THEN tables[source] ELSE member::regclass::text END) FILTER (WHERE row_triggers < 2 OR root AND NOT on_truncate),
        min(tables[source]) FILTER (WHERE CASE WHEN root AND row_security_active(member) THEN {schema}.hides_rows(member) END)
    INTO parts, untracked, hidden
    FROM tree, LATERAL (
        SELECT count(*) FILTER (WHERE tgtype & 1 = 1) AS row_triggers, min(oid) FILTER (WHERE tgtype & 1 = 1) AS first_row_trigger,
            count(*) FILTER (WHERE tgtype & 1 = 0) > 0 AS on_truncate, max(xmin::text::bigint) FILTER (WHERE tgenabled <> 'A') AS toggled
        FROM pg_trigger WHERE tgrelid = member AND tgenabled IN ('A', 'O')
        AND tgname = ANY (ARRAY[triggers[source] || 'write', triggers[source] || 'update', triggers[source] || 'truncate']::name[])) found;
END
$function$;

-- The freshness check. As a function it is planned once for each server connection, with no
-- prepared statement for a pooler to lose.
CREATE FUNCTION {schema}.head(
    of_namespace text, of_corpus text, since text, of_format integer,
    OUT manifest uuid, OUT generation text, OUT epoch text, OUT booted boolean,
    OUT declaration text, OUT superseded text, OUT conversion bytea, OUT placed boolean, OUT logged boolean,
    OUT unsettled boolean, OUT untracked text, OUT hidden text
) LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $function$
DECLARE
    seen pg_snapshot := since::pg_snapshot;
    running xid8;
    tables text[];
    triggers text[];
    parts text[];
    plain boolean;
    host oid;
    wanted name[];
    enabled integer;
    surveyed record;
BEGIN
    IF pg_is_in_recovery() THEN
        PERFORM {schema}.on_primary();
    ELSIF of_format <> 2 THEN
        RAISE feature_not_supported USING MESSAGE = 'the schema is of another release of Sealdex';
    END IF;

    -- The index's path changes when the schema or the database is made again, and the index does
    -- not exist until a restore has loaded every row.
    SELECT (SELECT m.id FROM {schema}.index_manifests m WHERE m.namespace = of_namespace AND m.corpus_name = of_corpus),
        array_to_string(ARRAY(SELECT g.id FROM {schema}.generations g WHERE g.corpus = of_corpus ORDER BY g.id), ' '),
        concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), pg_relation_filepath({log_index}::regclass), b.xmin, b.id),
        b.id IS NOT NULL, t.declaration, t.superseded, t.conversion, t.placed IS TRUE, t.tables, t.triggers, t.parts,
        EXISTS (SELECT FROM {schema}.changes c WHERE c.namespace = of_namespace AND c.corpus = of_corpus
            AND c.xid >= pg_snapshot_xmax(seen) AND c.xid < pg_snapshot_xmax(pg_current_snapshot()))
    INTO manifest, generation, epoch, booted, declaration, superseded, conversion, placed, tables, triggers, parts, logged
    FROM (SELECT) one
    LEFT JOIN {schema}.boot b ON b.only_row
    LEFT JOIN {schema}.tracked_tables t ON t.corpus = of_corpus;

    IF NOT logged AND pg_snapshot_xmin(seen) < pg_snapshot_xmax(seen) THEN
        FOR running IN SELECT pg_snapshot_xip(seen) LOOP
            logged := EXISTS (SELECT FROM {schema}.changes c
                WHERE c.namespace = of_namespace AND c.corpus = of_corpus AND c.xid = running);
            EXIT WHEN logged;
        END LOOP;
    END IF;

    unsettled := false;
    untracked := '';
    hidden := '';
    IF tables IS NULL THEN
        RETURN;
    END IF;

    -- Plain tables with their triggers in order, as most are, can be known at a fraction of survey's cost.
    plain := parts = '{}';
    FOR source IN 1 .. cardinality(tables) LOOP
        EXIT WHEN NOT plain;
        host := to_regclass(tables[source]);
        wanted := ARRAY[triggers[source] || 'write', triggers[source] || 'update', triggers[source] || 'truncate'];
        PERFORM FROM pg_trigger WHERE tgrelid = host AND tgname = ANY (wanted) AND tgenabled = 'A';
        GET DIAGNOSTICS enabled = ROW_COUNT;
        PERFORM FROM pg_inherits WHERE inhparent = host LIMIT 1;
        plain := enabled = 3 AND NOT FOUND AND NOT row_security_active(host);
    END LOOP;
    IF NOT plain THEN
        surveyed := {schema}.survey(tables, triggers);
        untracked := coalesce(surveyed.untracked, '');
        hidden := coalesce(surveyed.hidden, '');
        unsettled := surveyed.parts IS DISTINCT FROM parts;
    END IF;
    IF NOT unsettled AND cardinality(tables) > 1 THEN
        unsettled := EXISTS (SELECT FROM {schema}.pending p WHERE p.corpus = of_corpus);
    END IF;
END
$function$;
GRANT EXECUTE ON FUNCTION {schema}.head, {schema}.survey, {schema}.hides_rows, {schema}.on_primary TO PUBLIC;
