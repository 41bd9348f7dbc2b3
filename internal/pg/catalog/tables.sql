-- One JSON object for each table, in the shape of catalog.Table.
-- $1 and $2 are the schemas and names of the tables wanted, or NULL for all.
WITH RECURSIVE base_types AS (
    SELECT oid, typname, typcategory, false AS is_array, false AS not_null
    FROM pg_type WHERE typtype <> 'd' AND typcategory <> 'A'
  UNION ALL
    SELECT t.oid, b.typname, b.typcategory, b.is_array OR t.typtype <> 'd', t.typtype = 'd' AND (t.typnotnull OR b.not_null)
    FROM base_types b
    JOIN pg_type t ON b.oid = CASE WHEN t.typtype = 'd' THEN t.typbasetype WHEN t.typcategory = 'A' THEN t.typelem END
), relations AS NOT MATERIALIZED (
    SELECT c.*, n.nspname, json_build_object('Schema', n.nspname, 'Name', c.relname) AS named
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
), columns AS NOT MATERIALIZED (
    -- A stored expression tree names each column that it reads as ":varattno N ".
    SELECT *, ':varattno ' || attnum || ' ' AS mention FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped
)
SELECT json_build_object(
    'Schema', t.nspname, 'Name', t.relname, 'OID', t.oid::bigint,
    'Materialised', t.relkind = 'm',
    'HidesRows', row_security_active(t.oid), 'ForcesRowSecurity', t.relrowsecurity AND t.relforcerowsecurity,
    'HasHeirs', t.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = t.oid),

    'Columns', (
        SELECT json_agg(json_build_object(
            'Name', a.attname, 'Number', a.attnum, 'Type', format_type(a.atttypid, a.atttypmod),
            'Base', b.typname, 'Category', b.typcategory, 'Array', b.is_array,
            'NotNull', a.attnotnull, 'DomainFills', b.not_null OR y.typdefaultbin IS NOT NULL,
            'Collation', CASE WHEN a.attcollation <> y.typcollation THEN a.attcollation::regcollation::text END,
            'Loose', b.typname = 'citext' OR NOT (SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation),
            'Default', pg_get_expr(d.adbin, d.adrelid), 'Generated', a.attgenerated <> '', 'Virtual', a.attgenerated = 'v',
            'Volatile', EXISTS (
                SELECT FROM regexp_matches(d.adbin::text, ':funcid ([0-9]+)', 'g') call
                JOIN pg_proc p ON p.oid = call[1]::oid WHERE p.provolatile = 'v'),
            'From', ARRAY(SELECT attname FROM columns WHERE attrelid = t.oid AND strpos(d.adbin::text, mention) > 0)
        ) ORDER BY a.attnum)
        FROM columns a
        JOIN pg_type y ON y.oid = a.atttypid
        LEFT JOIN base_types b ON b.oid = a.atttypid
        LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
        WHERE a.attrelid = t.oid),

    'PartitionKey', ARRAY(
        SELECT DISTINCT a.attname FROM pg_partitioned_table p JOIN columns a ON a.attrelid = p.partrelid
        WHERE p.partrelid = ANY (tree.oids) AND (a.attnum = ANY (p.partattrs) OR strpos(p.partexprs::text, a.mention) > 0)),

    'Heaps', (
        SELECT json_agg(json_build_object(
            'Schema', h.nspname, 'Name', h.relname,
            'Bytes', pg_total_relation_size(h.oid), 'Rows', greatest(h.reltuples, 0)::bigint,
            'AnyIndex', (
                SELECT i.relname FROM pg_index x JOIN pg_class i ON i.oid = x.indexrelid
                WHERE x.indrelid = h.oid AND x.indisunique AND x.indisvalid AND x.indpred IS NULL
                ORDER BY x.indisclustered DESC, x.indisprimary DESC, i.relname LIMIT 1),
            'ClusteredOn', (
                SELECT i.relname FROM pg_index x JOIN pg_class i ON i.oid = x.indexrelid
                WHERE x.indrelid = h.oid AND x.indisclustered)
        ) ORDER BY h.nspname, h.relname)
        FROM relations h WHERE h.oid = ANY (tree.oids) AND h.relkind IN ('r', 'm')),

    'Indexes', (
        SELECT json_agg(json_build_object(
            'Schema', i.nspname, 'Name', i.relname, 'On', r.named, 'Method', m.amname,
            'Primary', x.indisprimary, 'Unique', x.indisunique, 'Valid', x.indisvalid, 'Exclusion', x.indisexclusion,
            'Deferrable', NOT x.indimmediate, 'NullsEqual', to_jsonb(x) -> 'indnullsnotdistinct', -- new in Postgres 15
            'Keys', ARRAY(SELECT pg_get_indexdef(i.oid, k, false) FROM generate_series(1, x.indnkeyatts) k ORDER BY k),
            'KeyColumns', ARRAY(
                SELECT coalesce(a.attname, '') FROM generate_series(1, x.indnkeyatts) k
                LEFT JOIN columns a ON a.attrelid = r.oid AND a.attnum = x.indkey[k - 1] ORDER BY k),
            'Predicate', pg_get_expr(x.indpred, r.oid),
            'Uses', ARRAY(
                SELECT attname FROM columns WHERE attrelid = r.oid
                AND (attnum = ANY (x.indkey) OR strpos(concat(x.indexprs, x.indpred), mention) > 0)),
            'Computes', ARRAY(SELECT attname FROM columns WHERE attrelid = r.oid AND strpos(x.indexprs::text, mention) > 0),
            'Tests', ARRAY(SELECT attname FROM columns WHERE attrelid = r.oid AND strpos(x.indpred::text, mention) > 0),
            'Definition', pg_get_indexdef(i.oid),
            'Constraint', (
                SELECT pg_get_constraintdef(k.oid) FROM pg_constraint k
                WHERE k.conrelid = r.oid AND k.conindid = i.oid AND k.contype IN ('p', 'u', 'x'))
        ) ORDER BY i.relname)
        FROM pg_index x
        JOIN relations i ON i.oid = x.indexrelid
        JOIN relations r ON r.oid = x.indrelid
        JOIN pg_am m ON m.oid = i.relam
        WHERE x.indrelid = ANY (tree.oids) AND NOT i.relispartition),

    'Constraints', (
        SELECT json_agg(json_build_object(
            'Name', k.conname, 'On', r.named, 'Foreign', k.contype = 'f', 'Valid', k.convalidated,
            'Uses', ARRAY(
                SELECT attname FROM columns WHERE attrelid = ANY (tree.oids)
                AND (attrelid = k.conrelid AND attnum = ANY (k.conkey) OR attrelid = k.confrelid AND attnum = ANY (k.confkey))),
            'Definition', pg_get_constraintdef(k.oid)
        ) ORDER BY k.conname)
        FROM pg_constraint k JOIN relations r ON r.oid = k.conrelid
        WHERE k.contype IN ('c', 'f') AND k.conparentid = 0 AND (k.conislocal OR NOT r.relispartition)
        AND (k.conrelid = ANY (tree.oids) OR k.confrelid = ANY (tree.oids))),

    'Triggers', (
        SELECT json_agg(json_build_object(
            'Name', g.tgname, 'On', r.named, 'Function', p.proname, 'Source', p.prosrc,
            'OnUpdate', g.tgtype & 16 <> 0, 'BeforeRow', g.tgtype & 3 = 3, 'Enabled', g.tgenabled IN ('O', 'A'),
            'Uses', ARRAY(
                SELECT attname FROM columns WHERE attrelid = r.oid
                AND (attnum = ANY (g.tgattr) OR strpos(g.tgqual::text, mention) > 0)),
            'Definition', pg_get_triggerdef(g.oid)
        ) ORDER BY g.tgname)
        FROM pg_trigger g JOIN relations r ON r.oid = g.tgrelid JOIN pg_proc p ON p.oid = g.tgfoid
        WHERE g.tgrelid = ANY (tree.oids) AND NOT g.tgisinternal AND g.tgparentid = 0),

    'Dependents', (
        SELECT json_agg(json_build_object('Kind', type, 'Name', identity, 'Uses', uses) ORDER BY type, identity)
        FROM (
            SELECT o.type, o.identity, array_agg(DISTINCT a.attname) AS uses
            FROM pg_depend d
            JOIN columns a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
            -- A view depends on columns through the rule that defines it.
            LEFT JOIN pg_rewrite w ON d.classid = 'pg_rewrite'::regclass AND w.oid = d.objid AND w.ev_type = '1'
            CROSS JOIN pg_identify_object(
                CASE WHEN w.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass::oid END, coalesce(w.ev_class, d.objid), 0) o
            WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = ANY (tree.oids)
            AND d.classid = ANY ('{pg_rewrite,pg_policy,pg_proc,pg_publication_rel,pg_statistic_ext}'::regclass[])
            GROUP BY 1, 2
        ) found)
)
FROM relations t
CROSS JOIN LATERAL (SELECT ARRAY(SELECT relid::oid FROM pg_partition_tree(t.oid) UNION SELECT t.oid) AS oids) tree
WHERE t.relkind IN ('r', 'p', 'm') AND CASE
    WHEN $1::text[] IS NOT NULL THEN (t.nspname::text, t.relname::text) IN (SELECT * FROM unnest($1::text[], $2::text[]))
    ELSE NOT t.relispartition AND t.nspname !~ '^(pg_|information_schema$)' AND NOT EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = t.oid AND deptype = 'e')
    END
ORDER BY t.nspname, t.relname
