-- A row's roots are sealed, and are absent when they are kept in a key store apart or erased.
CREATE TABLE {schema}.tenants (
    name      text COLLATE "C" PRIMARY KEY,
    revision  bigint NOT NULL,
    roots     uuid[] NOT NULL,
    sealed    bytea,
    tombstone jsonb,
    rewraps   bigint NOT NULL DEFAULT 0
);

-- The roots of tenants, by ID. With content_keys, these are the keys that an envelope may name.
CREATE TABLE {schema}.tenant_roots (
    id     uuid PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL
);
CREATE INDEX ON {schema}.tenant_roots (tenant);
