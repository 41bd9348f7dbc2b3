-- Format 1 checks the schema's version only when it starts, so a replica that was left running
-- would go on writing. Everything by which it changes the store names one of these, or the function
-- head, which the next file replaces. Without them it fails before it has changed anything.
-- Privileges follow a rename, so no role needs a new grant.
ALTER TABLE {schema}.tracked RENAME TO tracked_tables;              -- Put, Delete and upkeep
ALTER TABLE {schema}.index_manifests RENAME corpus TO corpus_name;  -- Drop
ALTER TABLE {schema}.descriptor RENAME check_value TO kek_check;    -- each change of keys
ALTER TABLE {schema}.notes RENAME value TO body;                    -- each stage of a conversion
ALTER TABLE {schema}.events RENAME token TO token_id;               -- audited reads
