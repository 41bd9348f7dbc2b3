-- Runs a job's update, with its caller's rights. When Postgres refuses a row it quotes the row or the
-- value in the server's log, unless a function catches the error. This passes on only the code and
-- the constraint's name, or one of our own errors, which quote nothing.
CREATE FUNCTION {schema}.write_batch(statement text, heaps oid[], places tid[], new_values bytea[]) RETURNS SETOF record LANGUAGE plpgsql
AS $function$
DECLARE
    broken text;
BEGIN
    RETURN QUERY EXECUTE statement USING heaps, places, new_values;
    SET CONSTRAINTS ALL IMMEDIATE;
EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR plpgsql_error THEN
    IF starts_with(SQLERRM, 'sealdex: ') THEN
        RAISE;
    END IF;
    GET STACKED DIAGNOSTICS broken = CONSTRAINT_NAME;
    RAISE USING ERRCODE = SQLSTATE, CONSTRAINT = broken, MESSAGE = concat('sealdex: a row was refused', ' by the constraint ' || nullif(broken, ''), '; correct the row');
END
$function$;
GRANT EXECUTE ON FUNCTION {schema}.write_batch TO PUBLIC;
