version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, nolintlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    # The arrows of docs/architecture.md.
    depguard:
      rules:
        foundations:
          files: ["**/postings/*.go", "**/wal/*.go", "**/internal/analysis/*.go", "**/internal/envelope/*.go", "**/internal/vector/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/kind
            - github.com/sealdex/sealdex/internal/limit
            - github.com/sealdex/sealdex/internal/parallel
            - github.com/sealdex/sealdex/internal/vfs
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: this package stands alone }]
        segment:
          files: ["**/segment/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/kind
            - github.com/sealdex/sealdex/internal/parallel
            - github.com/sealdex/sealdex/postings
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: a segment knows only postings }]
        values:
          files: ["**/engine/schema/*.go", "**/engine/search/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/filter
            - github.com/sealdex/sealdex/internal/kind
            - github.com/sealdex/sealdex/internal/limit
            - github.com/sealdex/sealdex/internal/nanos
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: these are plain values }]
        custody:
          files: ["**/custody/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/custody
            - github.com/sealdex/sealdex/internal/kind
            - github.com/sealdex/sealdex/internal/limit
            - github.com/sealdex/sealdex/internal/retry
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: a custodian knows no engine }]
        stores:
          files: ["**/internal/embedded/**", "**/internal/postgres/*.go", "**/internal/cache/*.go", "**/internal/store/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/engine/schema
            - github.com/sealdex/sealdex/internal/embedded/
            - github.com/sealdex/sealdex/internal/kind
            - github.com/sealdex/sealdex/internal/limit
            - github.com/sealdex/sealdex/internal/store
            - github.com/sealdex/sealdex/internal/vfs
            - github.com/sealdex/sealdex/wal
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: a store sees only sealed bytes }]
        keyring:
          files: ["**/internal/keyring/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/custody$
            - github.com/sealdex/sealdex/engine/schema
            - github.com/sealdex/sealdex/internal/envelope
            - github.com/sealdex/sealdex/internal/kind
            - github.com/sealdex/sealdex/internal/limit
            - github.com/sealdex/sealdex/internal/retry
            - github.com/sealdex/sealdex/internal/store
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: the ring knows only keys }]
        index:
          files: ["**/internal/index/*.go", "**/internal/rank/*.go", "**/internal/record/*.go", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/sealdex/sealdex/custody, desc: an index sees a sealer and a store }
            - { pkg: github.com/sealdex/sealdex/internal/embedded, desc: an index sees a sealer and a store }
            - { pkg: github.com/sealdex/sealdex/internal/envelope, desc: an index sees a sealer and a store }
            - { pkg: github.com/sealdex/sealdex/internal/keyring, desc: an index sees a sealer and a store }
            - { pkg: github.com/sealdex/sealdex/internal/postgres, desc: an index sees a sealer and a store }
        command:
          files: ["**/cmd/sealdex/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/custody
            - github.com/sealdex/sealdex/engine
            - github.com/sealdex/sealdex/internal/eval
            - github.com/sealdex/sealdex/internal/importer
            - github.com/sealdex/sealdex/internal/kind
            - github.com/sealdex/sealdex/internal/limit
            - github.com/sealdex/sealdex/migrate
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: the command is a client of the public API }]
        example:
          files: ["**/examples/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/custody
            - github.com/sealdex/sealdex/engine
            - github.com/sealdex/sealdex/migrate
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: a host has only the public API }]
        sdks:
          files: ["$all", "!**/custody/awskms/*", "!**/custody/gcpkms/*", "!**/custody/vault/*", "!**/internal/testenv/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: cloud.google.com/, desc: only its custodian links an SDK }
            - { pkg: github.com/aws/, desc: only its custodian links an SDK }
            - { pkg: github.com/hashicorp/vault, desc: only its custodian links an SDK }
    misspell:
      ignore-rules: [analyse, analyser]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: package-comments
        - name: exported
          arguments: [disable-checks-on-methods, disable-stuttering-check]
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB,*rapid.T" }]
        - name: error-strings
        - name: indent-error-flow
        - name: var-naming

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
