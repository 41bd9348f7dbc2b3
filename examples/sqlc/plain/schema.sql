CREATE TABLE notes (
    id    bigserial PRIMARY KEY,
    title text NOT NULL,
    body  text NOT NULL
);
CREATE INDEX notes_search ON notes USING gin (to_tsvector('english', body));
