.PHONY: test upgrade fixtures oldest-postgres race arm64 lint sqlc bench soak soak-postgres fuzz agent

# Every test, and those of the concurrent packages again under the race detector.
test:
	@scripts/test

# This release against the one before it, which is built from the git history.
upgrade:
	@. scripts/tools && SEALDEX_UPGRADE_DIR=$$PWD/.build/upgrade go test -count=1 -v -timeout 30m ./internal/test/upgrade

# Adds the fixtures of this release's stored format. It refuses to replace any.
fixtures:
	@. scripts/tools && CI=true go test -count=1 ./internal/test/fixtures -run '^TestWriteFixtures$$' -write

# Every test, on the oldest Postgres that the manual claims.
oldest-postgres:
	@export SEALDEX_POSTGRES=14 && . scripts/tools && go test -p 3 -count=1 -timeout 30m ./...

# Every test under the race detector.
race:
	@. scripts/tools && go test -race -count=1 -timeout 30m ./...

# The NEON kernels, on another processor. It needs qemu-user.
arm64:
	@GOARCH=arm64 go test -exec qemu-aarch64 ./internal/search/vector

# gofmt, go vet and golangci-lint on every module.
lint:
	@scripts/lint

# Generates the sqlc example's code again.
sqlc:
	@for version in plain sealed; do \
		CGO_ENABLED=0 go run github.com/sqlc-dev/sqlc/cmd/sqlc@v1.31.1 generate --no-remote --file examples/sqlc/$$version/sqlc.yaml || exit; \
	done

# Sealdex beside its peers. BENCH holds flags; try BENCH=-help.
bench:
	@. scripts/tools && cd bench && go run . $(BENCH)

# The crash, kill, bit-flip and model tests at full length, and soak-postgres.
soak:
	@. scripts/tools && SEALDEX_SOAK=1 go test -count=1 -p 1 -timeout 3h ./...

# Three replicas on a primary and a standby, through kills, failovers, rotations and erasures.
SOAKTIME ?= 20m
soak-postgres:
	@. scripts/tools && SEALDEX_SOAK_TIME=$(SOAKTIME) go test -count=1 -v -timeout 0 -parallel 2 ./internal/test/soak

# Each fuzz target in turn. By default Go would spend most of that time shrinking inputs that passed.
FUZZTIME ?= 2m
fuzz:
	@for package in ./fuzz ./engine/sealgorm/internal/statement; do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			echo "$$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $$package || exit; \
		done; \
	done

# The example host, with a throwaway database and KEK.
agent:
	@go build -o .build/ ./cmd/sealdex ./examples/agent ./internal/test/withpostgres
	@. scripts/tools && SEALDEX_KEK=$$(.build/sealdex keys generate) && export SEALDEX_KEK && \
		exec .build/withpostgres .build/agent -config examples/agent/sealdex.toml -setup
