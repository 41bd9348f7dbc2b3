-- The table as the conversion leaves it, for sqlc to read.
CREATE TABLE notes (
    id           bigserial PRIMARY KEY,
    title_sealed bytea NOT NULL,
    body_sealed  bytea NOT NULL
);
