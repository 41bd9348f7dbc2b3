-- These notes named a model in the clear, and fixed the length of its vectors for every namespace.
DELETE FROM {schema}.notes WHERE name LIKE 'dimensions/%';
