-- name: AddNote :one
INSERT INTO notes (title, body) VALUES ($1, $2) RETURNING id;

-- name: ListNotes :many
SELECT * FROM notes ORDER BY id;

-- name: FindNotes :many
SELECT * FROM notes WHERE to_tsvector('english', body) @@ websearch_to_tsquery('english', @words);
