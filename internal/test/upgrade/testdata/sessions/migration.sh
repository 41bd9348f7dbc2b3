sql --file "$BLOCKS/migration.1.sql"
sql --command "INSERT INTO messages (id, agent_id, body, digest) VALUES (1, 'a', 'The invoice is late', 'd1'), (2, 'a', 'quixotrelling', 'd2')"
block migration.1
cat "$BLOCKS/migration.1.toml" >>sealdex.toml
step sed -i 's/"digest_token" }/"digest_token", discard_plaintext = true }/' sealdex.toml

# The runbook asks for an escrow copy.
block custody.2

block migration.2
block migration.3
block migration.4
deploy 41
block migration.5
deploy 42
block migration.6
deploy 43
block migration.7
block migration.8

# The runbook has the hashes computed again before the last line of this block.
sealdex() {
	[ "$2 ${3-}" != "revert --finish" ] || sql --command "UPDATE messages SET digest = 'd' || id"
	record sealdex "$@"
}
block migration.9
