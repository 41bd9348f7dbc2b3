-- A row's roots are sealed, and are absent when they are kept in a key store apart or erased.
CREATE TABLE {schema}.tenants (
    name     text COLLATE "C" PRIMARY KEY,
    revision bigint NOT NULL,
    roots    uuid[] NOT NULL,
    sealed   bytea,
    erasure  jsonb
);

-- The roots of tenants, by ID. With content_keys, these are the keys that an envelope may name.
CREATE TABLE {schema}.tenant_roots (
    id     uuid PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL
);

-- Whoever may use the data keys may use these, so that a role which ran before needs no new grant.
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) a
        WHERE c.relname = 'content_keys' AND c.relnamespace = (SELECT relnamespace FROM pg_catalog.pg_class WHERE oid = {log_index}::regclass)
    LOOP
        EXECUTE 'GRANT ' || granted.privilege_type || $tables$ ON {schema}.tenants, {schema}.tenant_roots TO $tables$ || granted.grantee;
    END LOOP;
END;
