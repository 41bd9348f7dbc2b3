-- An event's query digest and record IDs are kept in an envelope, under the keys of its tenant.
ALTER TABLE {schema}.events
    ADD COLUMN tenant text NOT NULL DEFAULT '',
    ADD COLUMN sealed bytea;

-- Only an engine has the keys to seal the events that are here already. So whoever may add an event
-- may now rewrite those two parts of one, though still not who did what, or when.
DECLARE
    writer text;
BEGIN
    FOR writer IN
        SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) a
        WHERE c.relname = 'events' AND c.relnamespace = (SELECT relnamespace FROM pg_catalog.pg_class WHERE oid = {log_index}::regclass)
            AND a.privilege_type = 'INSERT' AND a.grantee <> c.relowner
    LOOP
        EXECUTE $grant$GRANT UPDATE (ids, query, tenant, sealed) ON {schema}.events TO $grant$ || writer;
    END LOOP;
END;
