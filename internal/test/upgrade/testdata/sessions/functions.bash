# What every session has. $LOG gets the exit status and first two arguments of each command.
exec 2>&1 </dev/null

record() {
	local status=0
	echo "\$ $*" >&2
	command "$@" || status=$?
	if [ "$1" = sealdex ]; then echo "$status $2 ${3-}"; else echo "$status $1"; fi >>"$LOG"
	return $status
}
sealdex() { record sealdex "$@"; }
psql() { record psql "$@"; }
pg_dump() { record pg_dump "$@"; }
pg_restore() { record pg_restore "$@"; }

# block runs a block of the manual, such as search.2. No replica is running for it to wait for.
block() { . "$BLOCKS/$1.sh"; }
sleep() { :; }

# step takes a step that the changelog asks of the current release.
step() { [ "$RELEASE" = earlier ] || "$@"; }

# deploy starts a release of the host, and stops it.
deploy() { printf 'open\nclose\n' | host -release "$1"; }

sql() { psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 --dbname "$DATABASE_URL" "$@"; }
