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
          files: ["**/postings/*.go", "**/wal/*.go", "**/internal/search/analysis/*.go", "**/internal/keyring/envelope/*.go", "**/internal/search/vector/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/internal/base/limit
            - github.com/sealdex/sealdex/internal/base/hashtable
            - github.com/sealdex/sealdex/internal/base/parallel
            - github.com/sealdex/sealdex/internal/base/vfs
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: this package stands alone }]
        segment:
          files: ["**/segment/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/internal/base/hashtable
            - github.com/sealdex/sealdex/internal/base/parallel
            - github.com/sealdex/sealdex/postings
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: a segment knows only postings }]
        values:
          files: ["**/engine/schema/*.go", "**/engine/search/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/search/filter
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/internal/base/limit
            - github.com/sealdex/sealdex/internal/base/nanos
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: these are plain values }]
        custody:
          files: ["**/custody/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/custody
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/internal/base/limit
            - github.com/sealdex/sealdex/internal/base/retry
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: a custodian knows no engine }]
        stores:
          files: ["**/internal/store/embedded/**", "**/internal/store/postgres/*.go", "**/internal/index/cache/*.go", "**/internal/store/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/engine/schema
            - github.com/sealdex/sealdex/internal/pg$
            - github.com/sealdex/sealdex/internal/pg/catalog
            - github.com/sealdex/sealdex/internal/pg/guard
            - github.com/sealdex/sealdex/internal/pg/tracked
            - github.com/sealdex/sealdex/internal/store/embedded/
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/internal/base/limit
            - github.com/sealdex/sealdex/internal/store
            - github.com/sealdex/sealdex/internal/base/vfs
            - github.com/sealdex/sealdex/wal
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: a store sees only sealed bytes }]
        keyring:
          files: ["**/internal/keyring/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/custody$
            - github.com/sealdex/sealdex/engine/schema
            - github.com/sealdex/sealdex/internal/keyring/envelope
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/internal/base/limit
            - github.com/sealdex/sealdex/internal/base/retry
            - github.com/sealdex/sealdex/internal/store
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: the ring knows only keys }]
        index:
          files: ["**/internal/index/*.go", "**/internal/search/rank/*.go", "**/internal/records/*.go", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/sealdex/sealdex/custody, desc: an index sees a sealer and a store }
            - { pkg: github.com/sealdex/sealdex/internal/store/embedded, desc: an index sees a sealer and a store }
            - { pkg: github.com/sealdex/sealdex/internal/keyring/envelope, desc: an index sees a sealer and a store }
            - { pkg: github.com/sealdex/sealdex/internal/keyring, desc: an index sees a sealer and a store }
            - { pkg: github.com/sealdex/sealdex/internal/store/postgres, desc: an index sees a sealer and a store }
        command:
          files: ["**/cmd/sealdex/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/custody
            - github.com/sealdex/sealdex/engine
            - github.com/sealdex/sealdex/internal/tool/eval
            - github.com/sealdex/sealdex/internal/tool/importer
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/internal/base/limit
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
          files: ["$all", "!**/custody/awskms/*", "!**/custody/gcpkms/*", "!**/custody/vault/*", "!**/internal/test/testenv/**", "!$test"]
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
