-- No column here holds content: it is in the *_sealed columns, which sealdex.toml declares.

-- A tenant is a customer, with agents of its own. Every row with content says whose it is, and is sealed
-- under that tenant's key.
CREATE TABLE tenants (id uuid PRIMARY KEY);

CREATE TABLE agents (
    id        uuid PRIMARY KEY,
    tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE
);

CREATE TABLE tokens (
    id          uuid PRIMARY KEY,
    secret_hash bytea NOT NULL UNIQUE, -- of 128 random bits, so it confirms no guess
    actor       text NOT NULL,
    management  boolean NOT NULL
);

CREATE TABLE conversations (
    id           uuid PRIMARY KEY,
    agent_id     uuid NOT NULL REFERENCES agents ON DELETE CASCADE,
    private      boolean NOT NULL, -- otherwise it is a channel, open to all the agent's users
    title_sealed bytea NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    tenant_id    uuid NOT NULL
);

CREATE TABLE participants (
    conversation_id uuid REFERENCES conversations ON DELETE CASCADE,
    actor           text,
    PRIMARY KEY (conversation_id, actor)
);

-- A grant with a conversation is a support visit: it reads that one and nothing else.
CREATE TABLE grants (
    token_id        uuid NOT NULL REFERENCES tokens ON DELETE CASCADE,
    agent_id        uuid NOT NULL REFERENCES agents ON DELETE CASCADE,
    conversation_id uuid REFERENCES conversations ON DELETE CASCADE,
    expires_at      timestamptz
);

-- Who may see which conversation is decided here, and nowhere else.
CREATE VIEW audiences AS
SELECT DISTINCT g.token_id, c.agent_id, c.id AS conversation_id
FROM grants g
JOIN tokens t ON t.id = g.token_id
JOIN conversations c ON c.agent_id = g.agent_id
WHERE (g.expires_at IS NULL OR g.expires_at > now())
  AND (g.conversation_id = c.id
       OR g.conversation_id IS NULL
          AND (NOT c.private OR t.management
               OR EXISTS (SELECT FROM participants p WHERE p.conversation_id = c.id AND p.actor = t.actor)));

CREATE TABLE messages (
    id              uuid PRIMARY KEY,
    agent_id        uuid NOT NULL,
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    author          text NOT NULL,
    body_sealed     bytea NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    tenant_id       uuid NOT NULL
);
CREATE INDEX ON messages (agent_id, id);
CREATE INDEX ON messages (conversation_id);

CREATE TABLE memories (
    id       uuid PRIMARY KEY,
    agent_id uuid NOT NULL REFERENCES agents ON DELETE CASCADE,
    revision integer NOT NULL
);

CREATE TABLE memory_revisions (
    memory_id   uuid REFERENCES memories ON DELETE CASCADE,
    revision    integer,
    agent_id    uuid NOT NULL,
    superseded  boolean NOT NULL DEFAULT false,
    body_sealed bytea NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    tenant_id   uuid NOT NULL,
    PRIMARY KEY (memory_id, revision)
);

CREATE TABLE memory_embeddings (
    memory_id     uuid PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    revision      integer NOT NULL,
    agent_id      uuid NOT NULL,
    model         text NOT NULL,
    vector_sealed bytea NOT NULL,
    tenant_id     uuid NOT NULL
);

CREATE TABLE personas (
    agent_id      uuid PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    prompt_sealed bytea NOT NULL,
    tenant_id     uuid NOT NULL
);

CREATE TABLE model_calls (
    id              uuid PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    request_sealed  bytea NOT NULL,
    response_sealed bytea NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    tenant_id       uuid NOT NULL
);

CREATE TABLE tool_results (
    call_id       uuid REFERENCES model_calls ON DELETE CASCADE,
    tool          text,
    output_sealed bytea NOT NULL,
    tenant_id     uuid NOT NULL,
    PRIMARY KEY (call_id, tool)
);

CREATE TABLE checkpoints (
    conversation_id uuid PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    state_sealed    bytea NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    tenant_id       uuid NOT NULL
);

CREATE TABLE commitments (
    id               uuid PRIMARY KEY,
    agent_id         uuid NOT NULL REFERENCES agents ON DELETE CASCADE,
    objective_sealed bytea NOT NULL,
    objective_token  bytea NOT NULL UNIQUE, -- in place of a hash of the objective
    created_at       timestamptz NOT NULL DEFAULT clock_timestamp(),
    tenant_id        uuid NOT NULL
);

CREATE TABLE schedules (
    id              uuid PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    prompt_sealed   bytea NOT NULL,
    due_at          timestamptz NOT NULL,
    tenant_id       uuid NOT NULL
);

CREATE TABLE work (
    id              bigserial PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    payload_sealed  bytea NOT NULL,
    run_after       timestamptz NOT NULL DEFAULT now(),
    last_error      text, -- redacted
    tenant_id       uuid NOT NULL
);
