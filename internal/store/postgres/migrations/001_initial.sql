CREATE TABLE {schema}.descriptor (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    instance       text NOT NULL,
    format         integer NOT NULL,
    kek_id         text NOT NULL,
    check_value    bytea,
    oldest_release bigint NOT NULL,
    destroyed      boolean NOT NULL,
    history        jsonb NOT NULL
);

CREATE TABLE {schema}.content_keys (
    id            uuid PRIMARY KEY,
    purpose_class text NOT NULL,
    wrapped_key   bytea,
    kek_id        text NOT NULL,
    created_at    timestamptz NOT NULL,
    retire_after  timestamptz NOT NULL,
    seal_count    bigint NOT NULL,
    status        text NOT NULL
);

CREATE TABLE {schema}.records (
    namespace text COLLATE "C",
    corpus    text COLLATE "C",
    id        text COLLATE "C",
    envelope  bytea NOT NULL,
    PRIMARY KEY (namespace, corpus, id)
);
ALTER TABLE {schema}.records ALTER envelope SET STORAGE EXTERNAL;

-- A row means "read this ID again". Its xid lets a running process skip the rows that it has
-- seen, dead ones too; nothing stored depends on it, so it need not survive a restore.
CREATE TABLE {schema}.changes (
    namespace text COLLATE "C",
    corpus    text COLLATE "C",
    xid       xid8 DEFAULT pg_catalog.pg_current_xact_id(),
    seq       bigint GENERATED ALWAYS AS IDENTITY,
    logged_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    id        text NOT NULL,
    CONSTRAINT changes_pkey PRIMARY KEY (namespace, corpus, xid, seq)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

CREATE TABLE {schema}.index_manifests (
    namespace  text COLLATE "C",
    corpus     text COLLATE "C",
    id         uuid NOT NULL,
    generation text NOT NULL,
    due        timestamptz,
    envelope   bytea NOT NULL,
    PRIMARY KEY (namespace, corpus)
);
ALTER TABLE {schema}.index_manifests ALTER envelope SET STORAGE EXTERNAL;

-- The manifest alone says which segments count. The two numbers are for operators.
CREATE TABLE {schema}.index_segments (
    namespace         text COLLATE "C",
    corpus            text COLLATE "C",
    id                uuid,
    segment_seq       bigint GENERATED ALWAYS AS IDENTITY,
    through_watermark bigint,
    envelope          bytea NOT NULL,
    PRIMARY KEY (namespace, corpus, id)
);
ALTER TABLE {schema}.index_segments ALTER envelope SET STORAGE EXTERNAL;

-- The declarations are digests: the one that the triggers serve, and the one before it.
CREATE TABLE {schema}.tracked (
    corpus      text COLLATE "C" PRIMARY KEY,
    logging     text NOT NULL,
    declaration text NOT NULL,
    superseded  text,
    conversion  bytea
);

-- A corpus's generation is the set of its rows here, so that two transactions which truncate
-- different partitions have no row to wait for.
CREATE TABLE {schema}.generations (
    corpus text COLLATE "C",
    id     uuid DEFAULT pg_catalog.gen_random_uuid(),
    PRIMARY KEY (corpus, id)
);

-- The namespace of each tracked row that takes it from another table, which a cascade empties first.
CREATE TABLE {schema}.placements (
    corpus     text COLLATE "C",
    record_key bytea,
    namespace  text COLLATE "C",
    PRIMARY KEY (corpus, record_key)
);

-- Crash recovery empties this table. It may also hand out transaction IDs again, and does not
-- always move the server's start time.
CREATE UNLOGGED TABLE {schema}.boot (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    id       uuid NOT NULL DEFAULT pg_catalog.gen_random_uuid()
);

CREATE TABLE {schema}.notes (
    name  text COLLATE "C" PRIMARY KEY,
    value bytea NOT NULL
);

CREATE TABLE {schema}.events (
    trail     text COLLATE "C",
    seq       bigint GENERATED ALWAYS AS IDENTITY,
    at        timestamptz NOT NULL,
    action    text NOT NULL,
    actor     text NOT NULL,
    token     text NOT NULL,
    route     text NOT NULL,
    namespace text NOT NULL,
    corpus    text NOT NULL,
    purpose   text NOT NULL,
    ids       text[],
    query     text NOT NULL,
    kek_id    text NOT NULL,
    PRIMARY KEY (trail, seq)
);

-- The freshness check. As a function it is planned once for each server connection, with no
-- prepared statement for a pooler to lose.
CREATE FUNCTION {schema}.head(
    of_namespace text, of_corpus text, since text,
    OUT manifest uuid, OUT generation text, OUT epoch text, OUT booted boolean,
    OUT declaration text, OUT superseded text, OUT conversion bytea, OUT logged boolean
) LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off
AS $function$
DECLARE
    seen pg_snapshot := since::pg_snapshot;
    running xid8;
BEGIN
    -- The index's path changes when the schema or the database is made again, and the index does
    -- not exist until a restore has loaded every row.
    SELECT (SELECT m.id FROM {schema}.index_manifests m WHERE m.namespace = of_namespace AND m.corpus = of_corpus),
        array_to_string(ARRAY(SELECT g.id FROM {schema}.generations g WHERE g.corpus = of_corpus ORDER BY g.id), ' '),
        concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), pg_relation_filepath({log_index}::regclass), b.xmin, b.id),
        b.id IS NOT NULL, t.declaration, t.superseded, t.conversion,
        EXISTS (SELECT FROM {schema}.changes c WHERE c.namespace = of_namespace AND c.corpus = of_corpus
            AND c.xid >= pg_snapshot_xmax(seen) AND c.xid < pg_snapshot_xmax(pg_current_snapshot()))
    INTO manifest, generation, epoch, booted, declaration, superseded, conversion, logged
    FROM (SELECT) one
    LEFT JOIN {schema}.boot b ON b.only_row
    LEFT JOIN {schema}.tracked t ON t.corpus = of_corpus;

    IF NOT logged AND pg_snapshot_xmin(seen) < pg_snapshot_xmax(seen) THEN
        FOR running IN SELECT pg_snapshot_xip(seen) LOOP
            logged := EXISTS (SELECT FROM {schema}.changes c
                WHERE c.namespace = of_namespace AND c.corpus = of_corpus AND c.xid = running);
            EXIT WHEN logged;
        END LOOP;
    END IF;
END
$function$;
