CREATE TABLE notes (
    id               bigint PRIMARY KEY,
    agent            text NOT NULL,
    topic            text NOT NULL,
    body_sealed      bytea,
    embedding_sealed bytea,
    email_token      bytea UNIQUE
);
CREATE TABLE replies (
    id          bigint PRIMARY KEY,
    note        bigint NOT NULL REFERENCES notes ON DELETE CASCADE,
    body_sealed bytea
);

-- Each of these is named for the stage at which the earlier release leaves it.
DO $$
DECLARE
    stage text;
BEGIN
    FOREACH stage IN ARRAY '{plain,halfway,backfilled,verified,enforced,scrubbed,dropped,reverted}'::text[] LOOP
        EXECUTE format('CREATE TABLE %I (id bigint PRIMARY KEY, agent text NOT NULL, body text NOT NULL, digest text UNIQUE)', stage);
        EXECUTE format($insert$INSERT INTO %I SELECT n, 'a', 'Invoice ' || n || ' is overdue', md5(n::text) FROM generate_series(1, 40) n$insert$, stage);
    END LOOP;
END
$$;
