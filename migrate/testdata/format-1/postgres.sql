
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA sealdex;

CREATE FUNCTION sealdex.convert_1815595d6fe3() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
  named text := coalesce(current_setting('sealdex.named', true), '');
BEGIN
  IF TG_NARGS = 1 THEN
    PERFORM set_config('sealdex.named', named || ' ' || TG_ARGV[0], true);
    RETURN NEW;
  ELSIF named <> '' THEN
    PERFORM set_config('sealdex.named', '', true);
  END IF;
  IF current_setting('sealdex.migrating', true) = 'on' AND pg_trigger_depth() = 1 THEN
    NULL;
  ELSIF TG_OP = 'INSERT' THEN
    IF (NEW."body" IS NOT NULL) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: public.scrubbed.body no longer takes plaintext; write body_sealed';
    END IF;
  ELSE
    IF ((strpos(named, '230d8358dc8e') > 0) OR record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) AND (NOT (((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed")))) OR (NEW."body" IS NOT NULL) AND record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: public.scrubbed.body no longer takes plaintext; write body_sealed';
    ELSIF ((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) THEN
      NEW."body" := NULL;
    END IF;
    IF (record_image_ne(ROW(NEW."id"), ROW(OLD."id"))) AND (NEW."body_sealed" IS NOT NULL) AND NOT record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed")) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: public.scrubbed.body_sealed is bound to the row''s key; seal the value again for the new key';
    END IF;
  END IF;
  IF NEW."body_sealed" IS NOT NULL THEN NEW."body" := NULL; END IF;
  RETURN NEW;
END
$$;

CREATE FUNCTION sealdex.convert_3073d7cab65c() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
  named text := coalesce(current_setting('sealdex.named', true), '');
BEGIN
  IF TG_NARGS = 1 THEN
    PERFORM set_config('sealdex.named', named || ' ' || TG_ARGV[0], true);
    RETURN NEW;
  ELSIF named <> '' THEN
    PERFORM set_config('sealdex.named', '', true);
  END IF;
  IF current_setting('sealdex.migrating', true) = 'on' AND pg_trigger_depth() = 1 THEN
    NULL;
  ELSIF TG_OP = 'INSERT' THEN
    IF (NEW."body" IS NOT NULL) AND (NEW."body_sealed" IS NOT NULL) THEN
      IF false THEN NEW."body" := NULL;
      ELSIF octet_length(NEW."body_sealed") = octet_length(convert_to(NEW."body"::text, 'UTF8')) + 45 THEN NEW."body_sealed" := NULL;
      ELSE RAISE check_violation USING MESSAGE = 'sealdex: public.notes.body and body_sealed were given different values; write one, or run expand again if the default has changed';
      END IF;
    END IF;
  ELSE
    IF (strpos(named, '230d8358dc8e') > 0) AND NOT (NEW."body" IS NOT NULL) AND NOT record_image_ne(ROW(NEW."body"), ROW(OLD."body")) AND (NEW."body_sealed" IS NOT NULL) AND NOT ((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: this row of public.notes has its value in body_sealed, not body; to clear it, set both to NULL';
    END IF;
    IF (strpos(named, '18231af06d13') > 0) AND NOT (NEW."body_sealed" IS NOT NULL) AND NOT record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed")) AND (NEW."body" IS NOT NULL) AND NOT ((strpos(named, '230d8358dc8e') > 0) OR record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: this row of public.notes has its value in body, not body_sealed; to clear it, set both to NULL';
    END IF;
    IF ((strpos(named, '230d8358dc8e') > 0) OR record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) AND (NOT ((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) OR (NEW."body" IS NOT NULL) AND record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) THEN
      NEW."body_sealed" := NULL;
    ELSIF ((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) AND (NOT ((strpos(named, '230d8358dc8e') > 0) OR record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) OR (NEW."body_sealed" IS NOT NULL) AND record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) THEN
      NEW."body" := NULL;
    END IF;
    IF (record_image_ne(ROW(NEW."id"), ROW(OLD."id"))) AND (NEW."body_sealed" IS NOT NULL) AND NOT record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed")) THEN
      IF (NEW."body" IS NOT NULL) THEN NEW."body_sealed" := NULL; ELSE RAISE check_violation USING MESSAGE = 'sealdex: public.notes.body_sealed is bound to the row''s key; seal the value again for the new key'; END IF;
    END IF;
  END IF;
  RETURN NEW;
END
$$;

CREATE FUNCTION sealdex.convert_845bb4ff1fa4() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
  named text := coalesce(current_setting('sealdex.named', true), '');
BEGIN
  IF TG_NARGS = 1 THEN
    PERFORM set_config('sealdex.named', named || ' ' || TG_ARGV[0], true);
    RETURN NEW;
  ELSIF named <> '' THEN
    PERFORM set_config('sealdex.named', '', true);
  END IF;
  IF current_setting('sealdex.migrating', true) = 'on' AND pg_trigger_depth() = 1 THEN
    NULL;
  ELSIF TG_OP = 'INSERT' THEN
    IF NOT (NEW."body" IS NOT NULL) AND (NEW."body_sealed" IS NOT NULL OR NEW."body_token" IS NOT NULL) THEN
      NEW."body" := NULL;
    END IF;
  ELSE
    IF (strpos(named, '230d8358dc8e') > 0) AND NOT (NEW."body" IS NOT NULL) AND NOT record_image_ne(ROW(NEW."body"), ROW(OLD."body")) AND (NEW."body_sealed" IS NOT NULL) AND NOT ((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: this row of public.reverting has its value in body_sealed, not body; to clear it, set both to NULL';
    END IF;
    IF (strpos(named, '18231af06d13') > 0) AND NOT (NEW."body_sealed" IS NOT NULL) AND NOT record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed")) AND (NEW."body" IS NOT NULL) AND NOT ((strpos(named, '230d8358dc8e') > 0) OR record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: this row of public.reverting has its value in body, not body_sealed; to clear it, set both to NULL';
    END IF;
    IF NOT ((strpos(named, '230d8358dc8e') > 0) OR record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) AND (((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) OR ((strpos(named, 'fc81d61d32f1') > 0) OR record_image_ne(ROW(NEW."body_token"), ROW(OLD."body_token")))) OR NOT (NEW."body" IS NOT NULL) AND ((NEW."body_sealed" IS NOT NULL) AND record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed")) OR (NEW."body_token" IS NOT NULL) AND record_image_ne(ROW(NEW."body_token"), ROW(OLD."body_token"))) THEN
      NEW."body" := NULL;
    ELSIF ((strpos(named, '230d8358dc8e') > 0) OR record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) THEN
      IF NOT record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed")) AND (record_image_ne(ROW(NEW."body"), ROW(OLD."body")) OR NOT (strpos(named, '18231af06d13') > 0)) THEN NEW."body_sealed" := NULL; END IF;
      IF NOT record_image_ne(ROW(NEW."body_token"), ROW(OLD."body_token")) AND (record_image_ne(ROW(NEW."body"), ROW(OLD."body")) OR NOT (strpos(named, 'fc81d61d32f1') > 0)) THEN NEW."body_token" := NULL; END IF;
    END IF;
    IF (record_image_ne(ROW(NEW."id"), ROW(OLD."id"))) AND (NEW."body_sealed" IS NOT NULL) AND NOT record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed")) THEN
      IF (NEW."body" IS NOT NULL) THEN NEW."body_sealed" := NULL; ELSE RAISE check_violation USING MESSAGE = 'sealdex: public.reverting.body_sealed is bound to the row''s key; seal the value again for the new key'; END IF;
    END IF;
  END IF;
  RETURN NEW;
END
$$;

CREATE FUNCTION sealdex.convert_9f0e717dd17e() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
  named text := coalesce(current_setting('sealdex.named', true), '');
BEGIN
  IF TG_NARGS = 1 THEN
    PERFORM set_config('sealdex.named', named || ' ' || TG_ARGV[0], true);
    RETURN NEW;
  ELSIF named <> '' THEN
    PERFORM set_config('sealdex.named', '', true);
  END IF;
  IF current_setting('sealdex.migrating', true) = 'on' AND pg_trigger_depth() = 1 THEN
    NULL;
  ELSIF TG_OP = 'INSERT' THEN
    IF (NEW."body" IS NOT NULL) AND (NEW."body_sealed" IS NOT NULL) THEN
      IF false THEN NEW."body" := NULL;
      ELSIF octet_length(NEW."body_sealed") = octet_length(convert_to(NEW."body"::text, 'UTF8')) + 45 THEN NEW."body_sealed" := NULL;
      ELSE RAISE check_violation USING MESSAGE = 'sealdex: public.held.body and body_sealed were given different values; write one, or run expand again if the default has changed';
      END IF;
    END IF;
  ELSE
    IF (strpos(named, '230d8358dc8e') > 0) AND NOT (NEW."body" IS NOT NULL) AND NOT record_image_ne(ROW(NEW."body"), ROW(OLD."body")) AND (NEW."body_sealed" IS NOT NULL) AND NOT ((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: this row of public.held has its value in body_sealed, not body; to clear it, set both to NULL';
    END IF;
    IF (strpos(named, '18231af06d13') > 0) AND NOT (NEW."body_sealed" IS NOT NULL) AND NOT record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed")) AND (NEW."body" IS NOT NULL) AND NOT ((strpos(named, '230d8358dc8e') > 0) OR record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: this row of public.held has its value in body, not body_sealed; to clear it, set both to NULL';
    END IF;
    IF ((strpos(named, '230d8358dc8e') > 0) OR record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) AND (NOT ((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) OR (NEW."body" IS NOT NULL) AND record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) THEN
      NEW."body_sealed" := NULL;
    ELSIF ((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) AND (NOT ((strpos(named, '230d8358dc8e') > 0) OR record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) OR (NEW."body_sealed" IS NOT NULL) AND record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) THEN
      NEW."body" := NULL;
    END IF;
    IF (record_image_ne(ROW(NEW."id"), ROW(OLD."id"))) AND (NEW."body_sealed" IS NOT NULL) AND NOT record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed")) THEN
      IF (NEW."body" IS NOT NULL) THEN NEW."body_sealed" := NULL; ELSE RAISE check_violation USING MESSAGE = 'sealdex: public.held.body_sealed is bound to the row''s key; seal the value again for the new key'; END IF;
    END IF;
  END IF;
  RETURN NEW;
END
$$;

CREATE FUNCTION sealdex.convert_db6a882b954a() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
  named text := coalesce(current_setting('sealdex.named', true), '');
BEGIN
  IF TG_NARGS = 1 THEN
    PERFORM set_config('sealdex.named', named || ' ' || TG_ARGV[0], true);
    RETURN NEW;
  ELSIF named <> '' THEN
    PERFORM set_config('sealdex.named', '', true);
  END IF;
  IF current_setting('sealdex.migrating', true) = 'on' AND pg_trigger_depth() = 1 THEN
    NULL;
  ELSIF TG_OP = 'INSERT' THEN
    IF (NEW."body" IS NOT NULL) AND (NEW."body_sealed" IS NULL OR NEW."body_token" IS NULL) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: public.enforced.body no longer takes plaintext; write body_sealed and body_token';
    END IF;
  ELSE
    IF ((strpos(named, '230d8358dc8e') > 0) OR record_image_ne(ROW(NEW."body"), ROW(OLD."body"))) AND (NOT (((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) AND ((strpos(named, 'fc81d61d32f1') > 0) OR record_image_ne(ROW(NEW."body_token"), ROW(OLD."body_token")))) OR (NEW."body" IS NOT NULL) AND (NEW."body_sealed" IS NULL OR NEW."body_token" IS NULL)) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: public.enforced.body no longer takes plaintext; write body_sealed and body_token';
    ELSIF ((strpos(named, '18231af06d13') > 0) OR record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed"))) AND ((strpos(named, 'fc81d61d32f1') > 0) OR record_image_ne(ROW(NEW."body_token"), ROW(OLD."body_token"))) THEN
      NEW."body" := NULL;
    END IF;
    IF (record_image_ne(ROW(NEW."id"), ROW(OLD."id"))) AND (NEW."body_sealed" IS NOT NULL) AND NOT record_image_ne(ROW(NEW."body_sealed"), ROW(OLD."body_sealed")) THEN
      RAISE check_violation USING MESSAGE = 'sealdex: public.enforced.body_sealed is bound to the row''s key; seal the value again for the new key';
    END IF;
  END IF;
  IF NEW."body_sealed" IS NOT NULL AND NEW."body_token" IS NOT NULL THEN NEW."body" := NULL; END IF;
  RETURN NEW;
END
$$;

CREATE FUNCTION sealdex.head(of_namespace text, of_corpus text, since text, OUT manifest uuid, OUT generation text, OUT epoch text, OUT booted boolean, OUT declaration text, OUT superseded text, OUT conversion bytea, OUT logged boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    AS $$
DECLARE
    seen pg_snapshot := since::pg_snapshot;
    running xid8;
BEGIN
    -- The index's path changes when the schema or the database is made again, and the index does
    -- not exist until a restore has loaded every row.
    SELECT (SELECT m.id FROM "sealdex".index_manifests m WHERE m.namespace = of_namespace AND m.corpus = of_corpus),
        array_to_string(ARRAY(SELECT g.id FROM "sealdex".generations g WHERE g.corpus = of_corpus ORDER BY g.id), ' '),
        concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), pg_relation_filepath('"sealdex"."changes_pkey"'::regclass), b.xmin, b.id),
        b.id IS NOT NULL, t.declaration, t.superseded, t.conversion,
        EXISTS (SELECT FROM "sealdex".changes c WHERE c.namespace = of_namespace AND c.corpus = of_corpus
            AND c.xid >= pg_snapshot_xmax(seen) AND c.xid < pg_snapshot_xmax(pg_current_snapshot()))
    INTO manifest, generation, epoch, booted, declaration, superseded, conversion, logged
    FROM (SELECT) one
    LEFT JOIN "sealdex".boot b ON b.only_row
    LEFT JOIN "sealdex".tracked t ON t.corpus = of_corpus;

    IF NOT logged AND pg_snapshot_xmin(seen) < pg_snapshot_xmax(seen) THEN
        FOR running IN SELECT pg_snapshot_xip(seen) LOOP
            logged := EXISTS (SELECT FROM "sealdex".changes c
                WHERE c.namespace = of_namespace AND c.corpus = of_corpus AND c.xid = running);
            EXIT WHEN logged;
        END LOOP;
    END IF;
END
$$;

CREATE FUNCTION sealdex.sealdex_a3c75fa6b5ac_log() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_column
DECLARE
    sealdex_old_namespace text; sealdex_old_id text;
    sealdex_new_namespace text; sealdex_new_id text;
BEGIN
    IF TG_OP <> 'INSERT' THEN
        sealdex_old_namespace := (SELECT ('all')::text FROM (SELECT ) AS "notes");
        sealdex_old_id := OLD."id"::text;
        IF octet_length(sealdex_old_namespace) BETWEEN 1 AND 255 AND sealdex_old_id <> '' THEN
            INSERT INTO "sealdex".changes (namespace, corpus, id) VALUES (sealdex_old_namespace, 'notes', sealdex_old_id);
        END IF;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        sealdex_new_namespace := (SELECT ('all')::text FROM (SELECT ) AS "notes");
        sealdex_new_id := NEW."id"::text;
        IF octet_length(sealdex_new_namespace) BETWEEN 1 AND 255 AND sealdex_new_id <> '' AND (sealdex_new_namespace IS DISTINCT FROM sealdex_old_namespace
            OR sealdex_new_id IS DISTINCT FROM sealdex_old_id) THEN
            INSERT INTO "sealdex".changes (namespace, corpus, id) VALUES (sealdex_new_namespace, 'notes', sealdex_new_id);
        END IF;
    END IF;
    RETURN NULL;
END
$$;

CREATE FUNCTION sealdex.sealdex_a3c75fa6b5ac_truncate() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    DELETE FROM "sealdex"."generations" WHERE corpus = 'notes' AND id IN (SELECT id FROM "sealdex"."generations" WHERE corpus = 'notes' FOR UPDATE SKIP LOCKED);
    INSERT INTO "sealdex"."generations" (corpus) VALUES ('notes');
    IF TG_ARGV[0] = 'whole' THEN
        DELETE FROM "sealdex"."placements" WHERE corpus = 'notes';
    END IF;
    RETURN NULL;
END
$$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.enforced (
    id bigint NOT NULL,
    body text,
    seen boolean,
    body_sealed bytea,
    body_token bytea
);

CREATE TABLE public.held (
    id bigint NOT NULL,
    body text,
    seen boolean,
    body_sealed bytea
);

CREATE TABLE public.notes (
    id bigint NOT NULL,
    body text,
    seen boolean,
    body_sealed bytea
);

CREATE TABLE public.reverting (
    id bigint NOT NULL,
    body text,
    seen boolean,
    body_sealed bytea,
    body_token bytea
);

CREATE TABLE public.scrubbed (
    id bigint NOT NULL,
    body text,
    seen boolean,
    body_sealed bytea,
    CONSTRAINT sealdex_no_plaintext_230d8358dc8e CHECK ((body IS NULL))
);

CREATE UNLOGGED TABLE sealdex.boot (
    only_row boolean DEFAULT true NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    CONSTRAINT boot_only_row_check CHECK (only_row)
);

CREATE TABLE sealdex.changes (
    namespace text NOT NULL COLLATE pg_catalog."C",
    corpus text NOT NULL COLLATE pg_catalog."C",
    xid xid8 DEFAULT pg_current_xact_id() NOT NULL,
    seq bigint NOT NULL,
    logged_at timestamp with time zone DEFAULT now() NOT NULL,
    id text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');

ALTER TABLE sealdex.changes ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sealdex.changes_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE sealdex.content_keys (
    id uuid NOT NULL,
    purpose_class text NOT NULL,
    wrapped_key bytea,
    kek_id text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    retire_after timestamp with time zone NOT NULL,
    seal_count bigint NOT NULL,
    status text NOT NULL
);

CREATE TABLE sealdex.descriptor (
    only_row boolean DEFAULT true NOT NULL,
    instance text NOT NULL,
    format integer NOT NULL,
    kek_id text NOT NULL,
    check_value bytea,
    oldest_release bigint NOT NULL,
    destroyed boolean NOT NULL,
    history jsonb NOT NULL,
    CONSTRAINT descriptor_only_row_check CHECK (only_row)
);

CREATE TABLE sealdex.events (
    trail text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    action text NOT NULL,
    actor text NOT NULL,
    token text NOT NULL,
    route text NOT NULL,
    namespace text NOT NULL,
    corpus text NOT NULL,
    purpose text NOT NULL,
    ids text[],
    query text NOT NULL,
    kek_id text NOT NULL
);

ALTER TABLE sealdex.events ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sealdex.events_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE sealdex.generations (
    corpus text NOT NULL COLLATE pg_catalog."C",
    id uuid DEFAULT gen_random_uuid() NOT NULL
);

CREATE TABLE sealdex.index_manifests (
    namespace text NOT NULL COLLATE pg_catalog."C",
    corpus text NOT NULL COLLATE pg_catalog."C",
    id uuid NOT NULL,
    generation text NOT NULL,
    due timestamp with time zone,
    envelope bytea NOT NULL
);
ALTER TABLE ONLY sealdex.index_manifests ALTER COLUMN envelope SET STORAGE EXTERNAL;

CREATE TABLE sealdex.index_segments (
    namespace text NOT NULL COLLATE pg_catalog."C",
    corpus text NOT NULL COLLATE pg_catalog."C",
    id uuid NOT NULL,
    segment_seq bigint NOT NULL,
    through_watermark bigint,
    envelope bytea NOT NULL
);
ALTER TABLE ONLY sealdex.index_segments ALTER COLUMN envelope SET STORAGE EXTERNAL;

ALTER TABLE sealdex.index_segments ALTER COLUMN segment_seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sealdex.index_segments_segment_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE sealdex.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE sealdex.notes (
    name text NOT NULL COLLATE pg_catalog."C",
    value bytea NOT NULL
);

CREATE TABLE sealdex.placements (
    corpus text NOT NULL COLLATE pg_catalog."C",
    record_key bytea NOT NULL,
    namespace text COLLATE pg_catalog."C"
);

CREATE TABLE sealdex.records (
    namespace text NOT NULL COLLATE pg_catalog."C",
    corpus text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    envelope bytea NOT NULL
);
ALTER TABLE ONLY sealdex.records ALTER COLUMN envelope SET STORAGE EXTERNAL;

CREATE TABLE sealdex.tracked (
    corpus text NOT NULL COLLATE pg_catalog."C",
    logging text NOT NULL,
    declaration text NOT NULL,
    superseded text,
    conversion bytea
);

COPY public.enforced (id, body, seen, body_sealed, body_token) FROM stdin;
1	note 1	\N	\\x013e3949b0d76c40f0812e66a900c50dfc00a5fc4a1eb5e8886756cea0e3e9b998800d4cd807fe61bbdf995491b2164020ce15	\\x01977888ddebcfee3172a6cf92a84e190075272871b96c1d6c46fa446812781165
2	note 2	\N	\\x013e3949b0d76c40f0812e66a900c50dfc6acb1bbdb8c9606e6b3a720370c60e8c5a21ee2b2552c0aed9be067ee5feb7dbf36f	\\x012dea5c03b7ac8675318a48c3da2ed5392e8bc943e0cf0475cfc4c1f8928f1c23
3	note 3	\N	\\x013e3949b0d76c40f0812e66a900c50dfcca9867126e29f8daae6e4010650fb61461f3eacabb33882b82f70ae65a3dad82c057	\\x0162d8e9cb1ee641904f4a31fce85d3886149d9f96e5608b478b40f5717cde9050
4	note 4	\N	\\x013e3949b0d76c40f0812e66a900c50dfceb7811579870185afc26a96ff95432b445e67d3ec780f3db38afd14d6128f18502f2	\\x01ec3fed60773d72d0361ac913172847fdbb7f5b21fb89b8a1584c55d5403c01bb
\.

COPY public.held (id, body, seen, body_sealed) FROM stdin;
1	note 1	\N	\\x013e3949b0d76c40f0812e66a900c50dfcae29cdbf3d9177b37645c7c7d697271eb1098d1617195702fcda3f9fbc08f1b9c927
2	note 2	\N	\\x013e3949b0d76c40f0812e66a900c50dfcd60bfd48071fe2e0167b4fc10486f75d2d2e3d7ef6e5d12e7230d381757a344acc2c
3	note 3	\N	\\x013e3949b0d76c40f0812e66a900c50dfc7510dd768951af78e9b6e82ff97db9c290fcf9bc08d11d647c3d24dfc6dd5f1fba88
4	note 4	\N	\\x013e3949b0d76c40f0812e66a900c50dfc6bb80e5a7e31b488a1fd1a8ec64e1721e8adcf70d98c5863b9cfb6d32ef09e9f9fff
\.

COPY public.notes (id, body, seen, body_sealed) FROM stdin;
1	note 1	\N	\\x013e3949b0d76c40f0812e66a900c50dfc8f450bb4ba9e413742808cf6543cf0dde9a9dba34a9614fd466049d1dc84b59c9939
2	note 2	\N	\\x013e3949b0d76c40f0812e66a900c50dfc598e1e9d05126bcbb938656d17b6d276d2254d9cc5f5a4fdbd9c5799ca69bdb03616
3	note 3	\N	\N
4	note 4	\N	\N
\.

COPY public.reverting (id, body, seen, body_sealed, body_token) FROM stdin;
1	note 1	\N	\N	\\x016481687d1e38aa3148d88d3b041ac3fdb39882a38973083147e07e6615ac4581
2	note 2	\N	\N	\\x01fa44e3c6b408aa11f9a4f210be35b1a8486d754c2aa727ab7f39fc3a1d8373fe
3	note 3	\N	\N	\\x01821017981dd1b3ccd5d1f1b7cb34e9e59738052e6470c289ea94b6188be9839e
4	note 4	\N	\N	\\x01ff38edd374f8eeaa868047f078f76064514ba323177cab58844e657a73541c4e
\.

COPY public.scrubbed (id, body, seen, body_sealed) FROM stdin;
1	\N	\N	\\x013e3949b0d76c40f0812e66a900c50dfc55e6ef9e9e640b2fdbaaec7247f907432508208e9c030d49b28aa515c7a5f402efc7
2	\N	\N	\\x013e3949b0d76c40f0812e66a900c50dfce83c02dc42d083d8b6da7f23e05b640c699bed444a568877f330e94c0b4a8ea0ca16
3	\N	\N	\\x013e3949b0d76c40f0812e66a900c50dfc5a5b3d42ba5e973181a05a250b0cf9c4bfbc4e0df14a9fe6a5f60e14d4a5ac505310
4	\N	\N	\\x013e3949b0d76c40f0812e66a900c50dfc9a666fc5d7315d462bc7a3b12c154478af68d4d09ddd19d1ba7a99cdf888e4fc18b6
\.

COPY sealdex.boot (only_row, id) FROM stdin;
t	b2e7b009-1e13-4de9-a496-b66995ab5d19
\.

COPY sealdex.changes (namespace, corpus, xid, seq, logged_at, id) FROM stdin;
all	notes	810	1	2026-12-29 23:11:07.615876+00	3
all	notes	810	2	2026-12-29 23:11:07.615876+00	4
\.

COPY sealdex.content_keys (id, purpose_class, wrapped_key, kek_id, created_at, retire_after, seal_count, status) FROM stdin;
905ec6c7-4a31-41c0-b6ce-e05bd7b084ee	content	\\x01dc4efe9a4e247fab18d57ef3faa8f75e60fd9a36d916895363fec08a115a39dbbc3903ef85db8d5f43d58f0aae1810bc91238665a92c1fa84dd2b4dc	secret:a0481b3b59b20188397f4fdc120b094c	2026-12-29 23:11:06.521262+00	2026-12-29 23:11:06.521262+00	0	pending
b69c98ef-9f79-41ee-8a4a-04141a2f7ad0	index	\\x015bb8932d86fcd15c15e42856d3053752862f43bc4fc43c5d5e06650a8b4559f03ac5d6336863b6472d8a6744c184f9d80e8e9febec277983a29c6bfc	secret:a0481b3b59b20188397f4fdc120b094c	2026-12-29 23:11:06.521262+00	2026-12-29 23:11:06.521262+00	0	pending
cb634bd1-0bae-497d-b102-8aadc4249d28	blind	\\x01be8f8c50613f5d51437590a3a377374bf3d4598c295580f13c19ef0bf9c88da2584772096f182cd52736b8d6031cd954875f30401d255ee5fec1711b	secret:a0481b3b59b20188397f4fdc120b094c	2026-12-29 23:11:06.521262+00	2027-03-29 23:11:06.521898+00	0	active
3e3949b0-d76c-40f0-812e-66a900c50dfc	content	\\x01a0af08055953fbeb4072fa36fac36cccf68d692a5aea3ae2764207c4baeaea3b7fa4de0680c27835648e1cf3d99906dd1a2e240bcf3d318ffd26520b	secret:a0481b3b59b20188397f4fdc120b094c	2026-12-29 23:11:06.521262+00	2027-03-29 23:11:06.521901+00	256	active
6bd5c68d-d84e-4312-84fa-90d22f84e4b7	index	\\x01cac22ecbc702b40845eb8eab3c19eed135f8591c4940c694431c6c2cb1d4ce1c0578c48f02a6db19cafbf13bfe470c695808a79051105d06d43aa484	secret:a0481b3b59b20188397f4fdc120b094c	2026-12-29 23:11:06.521262+00	2027-03-29 23:11:06.521903+00	256	active
\.

COPY sealdex.descriptor (only_row, instance, format, kek_id, check_value, oldest_release, destroyed, history) FROM stdin;
t	test	1	secret:a0481b3b59b20188397f4fdc120b094c	\\x0141cce626531bfdcf117fd221c577b917f438df675dfa221a28532042859faf8d9f4b8e89b69961ef25e1f3875276cfee77139abcbbecf79e852dea3c1228a05d6b0a59e5e03d5ed50487664d	8	f	{"releases": [7, 8]}
\.

COPY sealdex.events (trail, seq, at, action, actor, token, route, namespace, corpus, purpose, ids, query, kek_id) FROM stdin;
keys	1	2026-12-29 23:11:06.599454+00	unwrap							{3e3949b0-d76c-40f0-812e-66a900c50dfc,6bd5c68d-d84e-4312-84fa-90d22f84e4b7,905ec6c7-4a31-41c0-b6ce-e05bd7b084ee,b69c98ef-9f79-41ee-8a4a-04141a2f7ad0,cb634bd1-0bae-497d-b102-8aadc4249d28}		secret:a0481b3b59b20188397f4fdc120b094c
keys	2	2026-12-29 23:11:06.607+00	mint							{3e3949b0-d76c-40f0-812e-66a900c50dfc,6bd5c68d-d84e-4312-84fa-90d22f84e4b7,905ec6c7-4a31-41c0-b6ce-e05bd7b084ee,b69c98ef-9f79-41ee-8a4a-04141a2f7ad0,cb634bd1-0bae-497d-b102-8aadc4249d28}		secret:a0481b3b59b20188397f4fdc120b094c
keys	3	2026-12-29 23:11:06.656061+00	unwrap							{3e3949b0-d76c-40f0-812e-66a900c50dfc,6bd5c68d-d84e-4312-84fa-90d22f84e4b7,905ec6c7-4a31-41c0-b6ce-e05bd7b084ee,b69c98ef-9f79-41ee-8a4a-04141a2f7ad0,cb634bd1-0bae-497d-b102-8aadc4249d28}		secret:a0481b3b59b20188397f4fdc120b094c
keys	4	2026-12-29 23:11:06.78813+00	unwrap							{3e3949b0-d76c-40f0-812e-66a900c50dfc,6bd5c68d-d84e-4312-84fa-90d22f84e4b7,905ec6c7-4a31-41c0-b6ce-e05bd7b084ee,b69c98ef-9f79-41ee-8a4a-04141a2f7ad0,cb634bd1-0bae-497d-b102-8aadc4249d28}		secret:a0481b3b59b20188397f4fdc120b094c
keys	5	2026-12-29 23:11:06.950305+00	unwrap							{3e3949b0-d76c-40f0-812e-66a900c50dfc,6bd5c68d-d84e-4312-84fa-90d22f84e4b7,905ec6c7-4a31-41c0-b6ce-e05bd7b084ee,b69c98ef-9f79-41ee-8a4a-04141a2f7ad0,cb634bd1-0bae-497d-b102-8aadc4249d28}		secret:a0481b3b59b20188397f4fdc120b094c
keys	6	2026-12-29 23:11:07.167059+00	unwrap							{3e3949b0-d76c-40f0-812e-66a900c50dfc,6bd5c68d-d84e-4312-84fa-90d22f84e4b7,905ec6c7-4a31-41c0-b6ce-e05bd7b084ee,b69c98ef-9f79-41ee-8a4a-04141a2f7ad0,cb634bd1-0bae-497d-b102-8aadc4249d28}		secret:a0481b3b59b20188397f4fdc120b094c
keys	7	2026-12-29 23:11:07.365699+00	unwrap							{3e3949b0-d76c-40f0-812e-66a900c50dfc,6bd5c68d-d84e-4312-84fa-90d22f84e4b7,905ec6c7-4a31-41c0-b6ce-e05bd7b084ee,b69c98ef-9f79-41ee-8a4a-04141a2f7ad0,cb634bd1-0bae-497d-b102-8aadc4249d28}		secret:a0481b3b59b20188397f4fdc120b094c
keys	8	2026-12-29 23:11:07.484414+00	unwrap							{3e3949b0-d76c-40f0-812e-66a900c50dfc,6bd5c68d-d84e-4312-84fa-90d22f84e4b7,905ec6c7-4a31-41c0-b6ce-e05bd7b084ee,b69c98ef-9f79-41ee-8a4a-04141a2f7ad0,cb634bd1-0bae-497d-b102-8aadc4249d28}		secret:a0481b3b59b20188397f4fdc120b094c
reads	9	2026-12-29 23:11:07.547433+00	revert	root		migrate revert			reverting.body	{1,2,3,4}		
keys	10	2026-12-29 23:11:07.660957+00	unwrap							{3e3949b0-d76c-40f0-812e-66a900c50dfc,6bd5c68d-d84e-4312-84fa-90d22f84e4b7,905ec6c7-4a31-41c0-b6ce-e05bd7b084ee,b69c98ef-9f79-41ee-8a4a-04141a2f7ad0,cb634bd1-0bae-497d-b102-8aadc4249d28}		secret:a0481b3b59b20188397f4fdc120b094c
\.

COPY sealdex.generations (corpus, id) FROM stdin;
notes	259bab82-a20e-4d7b-95a6-3636d048f94f
\.

COPY sealdex.index_manifests (namespace, corpus, id, generation, due, envelope) FROM stdin;
all	notes	81bf5756-528a-41b0-9bf4-e4b4e238c66e	259bab82-a20e-4d7b-95a6-3636d048f94f	\N	\\x016bd5c68dd84e431284fa90d22f84e4b7c74ddd8678f0eacecbb04786bb717228858f814dc49984e93027410d92201c752d4486d16ed840aab5e6e0c4b75833b78bea35b1ce1c18183dec74e0622cad1825ffc79a150b1eb42fe694045b0792bdc989972aefd90cae097b9a40be78ae9139501f8874a13ee7d2567b32938ab7bca66d95d312ab48406bbbdc35df3cc89e7991e4a48cf3fad17c6b0f68624750ac2985d24b3246661617c65bdee6875135a201c69f055109272facd87a8ae5d3b7e5de7765a5d0e577aa9798cf8dea8153ced80c85c687cb05325962e879e35028d584f78d50268e6acb1972060e384f3ff5acd8319b2ab7ee9bf2e87d
\.

COPY sealdex.index_segments (namespace, corpus, id, segment_seq, through_watermark, envelope) FROM stdin;
all	notes	b8e5fa71-d489-44b0-9162-ed54e39d7863	1	\N	\\x016bd5c68dd84e431284fa90d22f84e4b72315dee5be22cf7ca33abfbf56914de6894402de9f4b7ddd8cf2a71b36a7c401d997d0ac1b0c563daccca932df3a09d2ecf940e88e68016c188d832bb5b6e2e2979b0e2b29d826cbba46923a8e7a4d977bd3509d4e93923960b67cf725aea548b5e655f53138de66fea9eb96ccc1a389cbd37e4ba093b969c2dfa31ef44b4ecbac2b90a2d9e1c6fedd03d1273e503b7f2eecd74db41914887e133931d091db506b9d985d2d33df4f4b858570a36f3eb0294828cf0a9a921ff13ac4b581eddea069a8504b5b8a5e56cd66a4f880e6254dd0f5ad3172f09a6a059547e4ad33a148df1e3a188f637308ff62df4fc90ffd71c28c39cad35b73a59988d88e0cb699045437732cdcefecfffb8f5137acdf950fc901baa99414e9974973e92225b2c2304beab60b64e743b1b7243560c9dcb19d2bebb44dc8d6de3e13e73aed762d78e7531e24baad876fd35c480b2f
\.

COPY sealdex.migrations (version, applied_at) FROM stdin;
1	2026-12-29 23:11:06.530543+00
\.

COPY sealdex.notes (name, value) FROM stdin;
migrate/ledger	\\x0136f07a1ef7be952e72b50ff2431e83dc392cd0241f2b742d4130b67d78eb3ff87b2276657273696f6e223a312c227461626c6573223a5b7b227461626c65223a227075626c69632e68656c64222c227365616c6564223a5b2268656c642e626f6479225d2c22707572706f736573223a5b2268656c642e626f6479225d2c22726561646572223a372c2272656c65617365223a372c227265636f766572795f706f696e74223a226e696768746c792d31222c227265636f766572795f7265636f72646564223a22323032362d31322d32395432333a31313a30365a222c227665726966696564223a22323032362d31322d32395432333a31313a30375a222c226f726967696e616c73223a7b22636f6c756d6e73223a5b7b226e616d65223a22626f6479222c2274797065223a2274657874222c2262617365223a2274657874222c226e6f745f6e756c6c223a747275657d5d7d7d2c7b227461626c65223a227075626c69632e6e6f746573222c227365616c6564223a5b226e6f7465732e626f6479225d2c22707572706f736573223a5b226e6f7465732e626f6479225d2c22726561646572223a372c2272656c65617365223a372c227265636f766572795f706f696e74223a226e696768746c792d31222c227265636f766572795f7265636f72646564223a22323032362d31322d32395432333a31313a30365a222c227665726966696564223a22323032362d31322d32395432333a31313a30375a222c226f726967696e616c73223a7b22636f6c756d6e73223a5b7b226e616d65223a22626f6479222c2274797065223a2274657874222c2262617365223a2274657874222c226e6f745f6e756c6c223a747275657d5d7d7d2c7b227461626c65223a227075626c69632e656e666f72636564222c227365616c6564223a5b22656e666f726365642e626f6479225d2c22707572706f736573223a5b22656e666f726365642e626f6479222c22656e666f726365642e746f6b656e225d2c22726561646572223a372c2272656c65617365223a382c227265636f766572795f706f696e74223a226e696768746c792d31222c227265636f766572795f7265636f72646564223a22323032362d31322d32395432333a31313a30365a222c227665726966696564223a22323032362d31322d32395432333a31313a30375a222c226f726967696e616c73223a7b22636f6c756d6e73223a5b7b226e616d65223a22626f6479222c2274797065223a2274657874222c2262617365223a2274657874222c226e6f745f6e756c6c223a747275657d5d7d7d2c7b227461626c65223a227075626c69632e7363727562626564222c227365616c6564223a5b2273637275626265642e626f6479225d2c22707572706f736573223a5b2273637275626265642e626f6479225d2c22726561646572223a372c2272656c65617365223a382c227265636f766572795f706f696e74223a226e696768746c792d31222c227265636f766572795f7265636f72646564223a22323032362d31322d32395432333a31313a30365a222c227665726966696564223a22323032362d31322d32395432333a31313a30375a222c226f726967696e616c73223a7b22636f6c756d6e73223a5b7b226e616d65223a22626f6479222c2274797065223a2274657874222c2262617365223a2274657874222c226e6f745f6e756c6c223a747275657d5d7d7d2c7b227461626c65223a227075626c69632e726576657274696e67222c227365616c6564223a5b22726576657274696e672e626f6479225d2c22707572706f736573223a5b22726576657274696e672e626f6479222c22726576657274696e672e746f6b656e225d2c22726561646572223a372c22726576657274696e67223a747275652c226f726967696e616c73223a7b22636f6c756d6e73223a5b7b226e616d65223a22626f6479222c2274797065223a2274657874222c2262617365223a2274657874222c226e6f745f6e756c6c223a747275657d5d7d7d5d7d
\.

COPY sealdex.placements (corpus, record_key, namespace) FROM stdin;
\.

COPY sealdex.records (namespace, corpus, id, envelope) FROM stdin;
\.

COPY sealdex.tracked (corpus, logging, declaration, superseded, conversion) FROM stdin;
notes	fe56460f363c5e288634db6584574363	90edd58dadbd716dfb4b218d443f71c9	\N	\\x76a9c8eb50fe398f2bb455c386abe6f665e72feddd5dc716e597ac1afc03d697
\.

SELECT pg_catalog.setval('sealdex.changes_seq_seq', 2, true);

SELECT pg_catalog.setval('sealdex.events_seq_seq', 10, true);

SELECT pg_catalog.setval('sealdex.index_segments_segment_seq_seq', 1, true);

ALTER TABLE ONLY public.enforced
    ADD CONSTRAINT enforced_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.held
    ADD CONSTRAINT held_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.reverting
    ADD CONSTRAINT reverting_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.scrubbed
    ADD CONSTRAINT scrubbed_pkey PRIMARY KEY (id);

ALTER TABLE public.held
    ADD CONSTRAINT sealdex_hold CHECK ((NOT ((body IS NOT NULL) AND (body_sealed IS NULL)))) NOT VALID;

ALTER TABLE public.enforced
    ADD CONSTRAINT sealdex_no_plaintext_230d8358dc8e CHECK ((body IS NULL)) NOT VALID;

ALTER TABLE public.enforced
    ADD CONSTRAINT sealdex_present_230d8358dc8e CHECK (((body IS NOT NULL) OR (body_sealed IS NOT NULL))) NOT VALID;

ALTER TABLE public.held
    ADD CONSTRAINT sealdex_present_230d8358dc8e CHECK (((body IS NOT NULL) OR (body_sealed IS NOT NULL))) NOT VALID;

ALTER TABLE public.notes
    ADD CONSTRAINT sealdex_present_230d8358dc8e CHECK (((body IS NOT NULL) OR (body_sealed IS NOT NULL))) NOT VALID;

ALTER TABLE public.reverting
    ADD CONSTRAINT sealdex_present_230d8358dc8e CHECK (((body IS NOT NULL) OR (body_sealed IS NOT NULL))) NOT VALID;

ALTER TABLE public.scrubbed
    ADD CONSTRAINT sealdex_present_230d8358dc8e CHECK (((body IS NOT NULL) OR (body_sealed IS NOT NULL))) NOT VALID;

ALTER TABLE ONLY sealdex.boot
    ADD CONSTRAINT boot_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY sealdex.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (namespace, corpus, xid, seq);

ALTER TABLE ONLY sealdex.content_keys
    ADD CONSTRAINT content_keys_pkey PRIMARY KEY (id);

ALTER TABLE ONLY sealdex.descriptor
    ADD CONSTRAINT descriptor_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY sealdex.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (trail, seq);

ALTER TABLE ONLY sealdex.generations
    ADD CONSTRAINT generations_pkey PRIMARY KEY (corpus, id);

ALTER TABLE ONLY sealdex.index_manifests
    ADD CONSTRAINT index_manifests_pkey PRIMARY KEY (namespace, corpus);

ALTER TABLE ONLY sealdex.index_segments
    ADD CONSTRAINT index_segments_pkey PRIMARY KEY (namespace, corpus, id);

ALTER TABLE ONLY sealdex.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY sealdex.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (name);

ALTER TABLE ONLY sealdex.placements
    ADD CONSTRAINT placements_pkey PRIMARY KEY (corpus, record_key);

ALTER TABLE ONLY sealdex.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (namespace, corpus, id);

ALTER TABLE ONLY sealdex.tracked
    ADD CONSTRAINT tracked_pkey PRIMARY KEY (corpus);

CREATE TRIGGER sealdex_a3c75fa6b5ac_plaintext AFTER UPDATE ON public.notes FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) IS DISTINCT FROM 'on'::text) OR (pg_trigger_depth() > 0)) AND record_image_ne(ROW(old.body), ROW(new.body)))) EXECUTE FUNCTION sealdex.sealdex_a3c75fa6b5ac_log();

ALTER TABLE public.notes ENABLE ALWAYS TRIGGER sealdex_a3c75fa6b5ac_plaintext;

CREATE TRIGGER sealdex_a3c75fa6b5ac_truncate AFTER TRUNCATE ON public.notes FOR EACH STATEMENT EXECUTE FUNCTION sealdex.sealdex_a3c75fa6b5ac_truncate('whole');

ALTER TABLE public.notes ENABLE ALWAYS TRIGGER sealdex_a3c75fa6b5ac_truncate;

CREATE TRIGGER sealdex_a3c75fa6b5ac_update AFTER UPDATE ON public.notes FOR EACH ROW WHEN ((record_image_ne(ROW(old.id), ROW(new.id)) OR (((current_setting('sealdex.migrating'::text, true) IS DISTINCT FROM 'on'::text) OR (pg_trigger_depth() > 0)) AND record_image_ne(ROW(old.body_sealed), ROW(new.body_sealed))))) EXECUTE FUNCTION sealdex.sealdex_a3c75fa6b5ac_log();

ALTER TABLE public.notes ENABLE ALWAYS TRIGGER sealdex_a3c75fa6b5ac_update;

CREATE TRIGGER sealdex_a3c75fa6b5ac_write AFTER INSERT OR DELETE ON public.notes FOR EACH ROW EXECUTE FUNCTION sealdex.sealdex_a3c75fa6b5ac_log();

ALTER TABLE public.notes ENABLE ALWAYS TRIGGER sealdex_a3c75fa6b5ac_write;

CREATE TRIGGER zz_sealdex_1_18231af06d13 BEFORE UPDATE OF body_sealed ON public.enforced FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_db6a882b954a('18231af06d13');

CREATE TRIGGER zz_sealdex_1_18231af06d13 BEFORE UPDATE OF body_sealed ON public.held FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_9f0e717dd17e('18231af06d13');

CREATE TRIGGER zz_sealdex_1_18231af06d13 BEFORE UPDATE OF body_sealed ON public.notes FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_3073d7cab65c('18231af06d13');

CREATE TRIGGER zz_sealdex_1_18231af06d13 BEFORE UPDATE OF body_sealed ON public.reverting FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_845bb4ff1fa4('18231af06d13');

CREATE TRIGGER zz_sealdex_1_18231af06d13 BEFORE UPDATE OF body_sealed ON public.scrubbed FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_1815595d6fe3('18231af06d13');

CREATE TRIGGER zz_sealdex_1_230d8358dc8e BEFORE UPDATE OF body ON public.enforced FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_db6a882b954a('230d8358dc8e');

CREATE TRIGGER zz_sealdex_1_230d8358dc8e BEFORE UPDATE OF body ON public.held FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_9f0e717dd17e('230d8358dc8e');

CREATE TRIGGER zz_sealdex_1_230d8358dc8e BEFORE UPDATE OF body ON public.notes FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_3073d7cab65c('230d8358dc8e');

CREATE TRIGGER zz_sealdex_1_230d8358dc8e BEFORE UPDATE OF body ON public.reverting FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_845bb4ff1fa4('230d8358dc8e');

CREATE TRIGGER zz_sealdex_1_230d8358dc8e BEFORE UPDATE OF body ON public.scrubbed FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_1815595d6fe3('230d8358dc8e');

CREATE TRIGGER zz_sealdex_1_fc81d61d32f1 BEFORE UPDATE OF body_token ON public.enforced FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_db6a882b954a('fc81d61d32f1');

CREATE TRIGGER zz_sealdex_1_fc81d61d32f1 BEFORE UPDATE OF body_token ON public.reverting FOR EACH ROW WHEN ((((current_setting('sealdex.migrating'::text, true) = 'on'::text) AND (pg_trigger_depth() = 0)) IS NOT TRUE)) EXECUTE FUNCTION sealdex.convert_845bb4ff1fa4('fc81d61d32f1');

CREATE TRIGGER zz_sealdex_2 BEFORE INSERT OR UPDATE ON public.enforced FOR EACH ROW EXECUTE FUNCTION sealdex.convert_db6a882b954a();

CREATE TRIGGER zz_sealdex_2 BEFORE INSERT OR UPDATE ON public.held FOR EACH ROW EXECUTE FUNCTION sealdex.convert_9f0e717dd17e();

CREATE TRIGGER zz_sealdex_2 BEFORE INSERT OR UPDATE ON public.notes FOR EACH ROW EXECUTE FUNCTION sealdex.convert_3073d7cab65c();

CREATE TRIGGER zz_sealdex_2 BEFORE INSERT OR UPDATE ON public.reverting FOR EACH ROW EXECUTE FUNCTION sealdex.convert_845bb4ff1fa4();

CREATE TRIGGER zz_sealdex_2 BEFORE INSERT OR UPDATE ON public.scrubbed FOR EACH ROW EXECUTE FUNCTION sealdex.convert_1815595d6fe3();

REVOKE ALL ON FUNCTION sealdex.sealdex_a3c75fa6b5ac_log() FROM PUBLIC;

REVOKE ALL ON FUNCTION sealdex.sealdex_a3c75fa6b5ac_truncate() FROM PUBLIC;

