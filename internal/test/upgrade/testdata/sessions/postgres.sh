block getting-started.7
block getting-started.3
block getting-started.4
block getting-started.5
block postgres.1
block operations.9
block operations.10

# The grants that the manual listed, with the one that the changelog adds, serve the role that runs.
sql --command 'CREATE ROLE app LOGIN' --file "$BLOCKS/postgres.1.sql"
step command psql --quiet --dbname "$DATABASE_URL" --command 'GRANT UPDATE (ids, query, tenant, sealed) ON sealdex.events TO app'
owner=$DATABASE_URL
DATABASE_URL=${owner/postgres@/app@}
block getting-started.6
block custody.4
block operations.7
DATABASE_URL=$owner
sql --command 'DROP OWNED BY app; DROP ROLE app'

block operations.5
export DATABASE_URL=$EMPTY_URL
block operations.6

mkdir DIR
echo '{"_id": "d1", "title": "", "text": "The invoice is late"}' >DIR/corpus.jsonl
echo '{"_id": "q1", "text": "invoice"}' >DIR/queries.jsonl
printf 'query-id\tcorpus-id\tscore\nq1\td1\t1\n' >DIR/qrels.tsv
block quality.1
