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
