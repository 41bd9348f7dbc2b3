-- These notes named a model in the clear, and fixed the length of its vectors for every namespace.
DELETE FROM {schema}.notes WHERE name LIKE 'dimensions/%';
-- A replica of format 1 adds one without naming a column, so no rename stops it.
ALTER TABLE {schema}.notes ADD CONSTRAINT not_from_format_1 CHECK (name NOT LIKE 'dimensions/%');
