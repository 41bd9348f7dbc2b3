-- Logical replication brings rows and leaves their sequences behind. A number that was used twice would
-- have a flush delete a log entry that it has not read. The margin is for writers that draw meanwhile.
CREATE FUNCTION {schema}.advance_sequences() RETURNS void LANGUAGE sql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $function$
    SELECT setval(counter, greatest_used + 1000000)
    FROM (VALUES
        ({changes}, (SELECT max(seq) FROM {schema}.changes)),
        ({events}, (SELECT max((SELECT max(seq) FROM {schema}.events WHERE trail = named)) FROM unnest('{reads, keys}'::text[]) named))
    ) used (numbered, greatest_used), CAST(pg_get_serial_sequence(numbered, 'seq') AS regclass) counter
    WHERE greatest_used > coalesce(pg_sequence_last_value(counter), 0)
$function$;
GRANT EXECUTE ON FUNCTION {schema}.advance_sequences TO PUBLIC;
