-- The functions behind the guard. internal/pg/guard explains it, and makes the triggers.

-- The keys that are here already have sealed only envelopes without a binding tag, and seal no more.
ALTER TABLE {schema}.content_keys ADD of_format_1 boolean NOT NULL DEFAULT true;
ALTER TABLE {schema}.content_keys ALTER of_format_1 SET DEFAULT false;

-- Whether the key that an envelope names is in the store. A tenant's root is listed here even when
-- its secret is kept apart.
CREATE FUNCTION {schema}.has_key(envelope bytea) RETURNS boolean LANGUAGE plpgsql STABLE
AS $function$
DECLARE
    key_id uuid := pg_catalog.encode(pg_catalog.substr(envelope, 2, 16), 'hex');
BEGIN
    IF pg_catalog.get_byte(envelope, 0) = 130 THEN
        PERFORM FROM {schema}.tenant_roots WHERE id = key_id;
    ELSE
        PERFORM FROM {schema}.content_keys WHERE id = key_id;
    END IF;
    RETURN FOUND;
END
$function$;

-- The schemas of the other instances that write to a table: those that guard it, and those that are
-- too old to say.
CREATE FUNCTION {schema}.neighbours(host regclass) RETURNS SETOF oid LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp
AS $function$
    SELECT relnamespace FROM pg_class
    LEFT JOIN pg_proc guarded ON proname = 'guarded' AND pronamespace = relnamespace
    WHERE relname = 'content_keys' AND relkind = 'r'
    AND relnamespace <> (SELECT pronamespace FROM pg_proc WHERE oid = {has_key}::regproc)
    AND (guarded.oid IS NULL OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = host AND tgfoid = guarded.oid))
$function$;

CREATE FUNCTION {schema}.neighbour_has_key(host regclass, envelope bytea) RETURNS boolean LANGUAGE plpgsql STABLE
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $function$
DECLARE
    keys regclass;
    held boolean := false;
BEGIN
    IF envelope IS NULL OR octet_length(envelope) < 45 THEN
        RETURN false;
    ELSIF {schema}.has_key(envelope) THEN
        RETURN false;
    END IF;
    FOR keys IN
        SELECT oid FROM pg_class
        WHERE relname = CASE get_byte(envelope, 0) WHEN 130 THEN 'tenant_roots' ELSE 'content_keys' END::name
        AND relnamespace IN (SELECT {schema}.neighbours(host))
        AND has_schema_privilege(relnamespace, 'USAGE') AND has_any_column_privilege(oid, 'SELECT')
    LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE id = $1)', keys) INTO held
            USING encode(substr(envelope, 2, 16), 'hex')::uuid;
        EXIT WHEN held;
    END LOOP;
    RETURN held;
END
$function$;

-- A trigger's WHEN clause calls this, and it raises or returns false. Only for an envelope of format 1 that
-- is new to its row does it return true, and leave the decision to guarded.
-- The last three arguments are an update's: the row's former envelope and key, and the former
-- envelopes of its other columns.
--
-- The server prepares an expression again in each transaction that reaches it. So the usual write,
-- a sound envelope with a header of its own, is let through by the fewest that can show it to be so.
-- Dividing by its lowest bit leaves the significant bits of the padded length, which Padme limits.
CREATE FUNCTION {schema}.guard(
    envelope bytea, host regclass, label text, purpose bytea, tenant text, record_key bytea,
    old_envelope bytea, old_key bytea, old_others bytea[]
) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $function$
DECLARE
    version bytea := substr(envelope, 1, 1);
    padded int := octet_length(envelope) - CASE version WHEN E'\\x02' THEN 53 WHEN E'\\x82' THEN 65 END;
    whole boolean := CASE WHEN padded >= 32 THEN
        padded / (padded & -padded) < CASE WHEN padded < 256 THEN 16 WHEN padded < 65536 THEN 32 ELSE 64 END END;
    bound boolean;
BEGIN
    IF whole THEN
        IF version = E'\\x82' THEN
            bound := substr(envelope, 18, 8) = substr(sha256(E'sealdex.tag.v2\\000'::bytea || convert_to(tenant, 'UTF8') || E'\\000'::bytea || purpose || record_key), 1, 8);
            PERFORM FROM {schema}.tenant_roots WHERE id = encode(substr(envelope, 2, 16), 'hex')::uuid;
        ELSE
            bound := substr(envelope, 18, 8) = substr(sha256(E'sealdex.tag.v2\\000\\000'::bytea || purpose || record_key), 1, 8);
            PERFORM FROM {schema}.content_keys WHERE id = encode(substr(envelope, 2, 16), 'hex')::uuid;
        END IF;
        IF FOUND AND bound AND (old_envelope IS NULL OR substr(envelope, 1, 45) <> substr(old_envelope, 1, 45)) THEN
            RETURN false;
        END IF;
    END IF;
    RETURN {schema}.guard_further(envelope, host, label, record_key, old_envelope, old_key, old_others, whole, bound);
END
$function$;

-- The rest of guard. whole and bound say that the envelope has a length and a binding tag of version 2.
CREATE FUNCTION {schema}.guard_further(
    envelope bytea, host regclass, label text, record_key bytea,
    old_envelope bytea, old_key bytea, old_others bytea[], whole boolean, bound boolean
) RETURNS boolean LANGUAGE plpgsql
AS $function$
DECLARE
    size int := octet_length(envelope);
    version int := CASE WHEN size > 0 THEN get_byte(envelope, 0) END;
    kept boolean := (envelope = old_envelope AND record_key IS NOT DISTINCT FROM old_key) IS TRUE;
    code text := 'check_violation';
    fault text;
    last_seen text;
    moved boolean;
BEGIN
    -- Version 1 has no tag, so the transaction remembers the key with which the column last met one. An
    -- upsert offers its envelope to two rows in turn, as does an update that changes a row's partition.
    IF version = 1 THEN
        last_seen := 'sealdex.seen_' || left(encode(sha256(convert_to(host::oid || label, 'UTF8')), 'hex'), 16);
        IF starts_with(current_setting(last_seen, true), encode(substr(envelope, 1, 29), 'hex')) THEN
            moved := substr(current_setting(last_seen), 59) IS DISTINCT FROM encode(record_key, 'hex');
        END IF;
        PERFORM set_config(last_seen, encode(substr(envelope, 1, 29) || record_key, 'hex'), true);
    END IF;

    IF kept THEN
        -- Only the tenant can have changed, and only a root that still exists binds it.
        IF version IS DISTINCT FROM 130 OR whole IS NOT TRUE THEN
            RETURN false;
        ELSIF NOT {schema}.has_key(envelope) THEN
            RETURN false;
        END IF;
    END IF;

    IF (version = 1 AND size >= 45 OR whole) IS NOT TRUE THEN
        fault := 'was given bytes that are not an envelope; store what Field.Seal returns, whole and unchanged';
    ELSIF size <> octet_length(old_envelope) AND substr(envelope, 1, 45) = substr(old_envelope, 1, 45) THEN
        fault := 'was given its own envelope, lengthened or cut; open the value, change it, and seal it again';
    ELSIF record_key IS NULL THEN
        fault := 'is bound to the row''s key, which is NULL; give the row its key first, and seal the value for that';
    -- A key that was changed where there was no guard may be put back.
    ELSIF envelope = old_envelope AND NOT kept AND bound IS NOT TRUE THEN
        fault := 'is bound to the row''s key; seal the value again for the new key, in the same statement';
    ELSIF version = 1 AND (moved OR envelope = ANY (old_others)) OR version <> 1 AND bound IS NOT TRUE THEN
        fault := CASE WHEN version = 130 THEN 'was given an envelope that was sealed for another tenant, row or column; '
            || 'seal the value with this column''s Field.For(the row''s tenant), or use sealdex tenant move --table'
            ELSE 'was given an envelope that was sealed for another row or column; seal the value with this column''s Field' END
            || ', for the key that the row ends up with. Take a generated ID first, let an upsert return its ID before sealing, '
            || 'open and seal a copy, and write a UUID in lower case';
    ELSIF {schema}.has_key(envelope) THEN
        -- Under a key of format 1 it cannot have just been sealed, so it comes from some row. Replication
        -- and pg_dump's scripts, which turn check_function_bodies off, put it back in the same one.
        RETURN version = 1 AND moved IS NULL AND current_setting('session_replication_role') <> 'replica'
            AND current_setting('check_function_bodies') = 'on' AND current_setting('sealdex.trust_writes', true) IS DISTINCT FROM 'on'
            AND EXISTS (SELECT FROM {schema}.content_keys WHERE id = encode(substr(envelope, 2, 16), 'hex')::uuid AND of_format_1);
    -- Replication, and a restore of data into empty tables, bring the keys in their own time.
    ELSIF current_setting('session_replication_role') = 'replica' AND current_setting('sealdex.migrating', true) IS DISTINCT FROM 'on'
        OR current_setting('check_function_bodies') = 'off' AND NOT EXISTS (SELECT FROM {schema}.descriptor) THEN
        RETURN false;
    ELSE
        fault := 'was given an envelope whose key is not in the store; after a restore or a failover, try again once the '
            || 'engine has put the key back, or run sealdex keys merge with the newer keys. Otherwise it is another instance''s, or an erased tenant''s';
        -- A snapshot may be older than the key, and hosts that use one retry on this code.
        code := CASE WHEN current_setting('transaction_isolation') LIKE 'read %' THEN 'foreign_key_violation' ELSE 'serialization_failure' END;
    END IF;

    -- A subscriber's worker has no query. It must take what its publisher took, or it halts.
    IF current_query() IS NULL AND current_setting('session_replication_role') = 'replica' OR {schema}.neighbour_has_key(host, envelope) THEN
        RETURN false;
    END IF;
    RAISE USING ERRCODE = code, COLUMN = label, MESSAGE = format('sealdex: %s.%s %s', host, label, fault);
END
$function$;
GRANT EXECUTE ON FUNCTION {schema}.guard, {schema}.has_key, {schema}.neighbours, {schema}.neighbour_has_key TO PUBLIC;

-- Refuses an envelope of format 1, unless an upsert is bringing it back to the row that has it. The
-- trigger's arguments are the envelope's column and then those of the key.
CREATE FUNCTION {schema}.guarded() RETURNS trigger LANGUAGE plpgsql
AS $function$
DECLARE
    held boolean := false;
BEGIN
    IF TG_OP = 'INSERT' AND TG_WHEN = 'BEFORE' THEN
        EXECUTE format('SELECT EXISTS (SELECT FROM %s stored WHERE %s)', TG_RELID::regclass,
            (SELECT string_agg(format('stored.%1$I = ($1).%1$I', argument), ' AND ') FROM unnest(TG_ARGV) argument)) INTO held USING NEW;
    END IF;
    IF held THEN
        RETURN NEW;
    END IF;
    RAISE check_violation USING COLUMN = TG_ARGV[0], MESSAGE = format('sealdex: %s.%s was given an envelope from before the upgrade to format 2, '
        || 'which does not show what row it is for; open the value and seal it again or, if it is this very row''s, first run '
        || 'SET LOCAL sealdex.trust_writes = on', TG_RELID::regclass, TG_ARGV[0]);
END
$function$;
