block getting-started.7
block getting-started.3
block custody.2
block custody.3
block custody.4
pg_dump --file acme.sql "$DATABASE_URL"

sed -i "s|^custody = .*|$(cat "$BLOCKS/custody.1.toml")|" sealdex.toml
block custody.5

export DATABASE_URL=$EMPTY_URL SEALDEX_KEK=
block custody.7
block custody.6
block custody.8
