-- name: AddNote :exec
INSERT INTO notes (id, title_sealed, body_sealed) VALUES ($1, $2, $3);

-- name: ListNotes :many
SELECT * FROM notes ORDER BY id;

-- name: GetNotes :many
SELECT * FROM notes WHERE id = ANY (@ids::bigint[]) ORDER BY array_position(@ids::bigint[], id);
