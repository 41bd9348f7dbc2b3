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
          files: ["**/internal/base/*.go", "**/postings/*.go", "**/wal/*.go", "**/internal/keyring/envelope/*.go", "**/internal/search/analysis/**", "**/internal/search/filter/*.go", "**/internal/search/vector/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: this package stands alone }]
        segments:
          files: ["**/segment/*.go", "**/internal/search/thread/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/postings
            - github.com/sealdex/sealdex/segment
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: a segment knows only postings }]
        values:
          files: ["**/engine/schema/*.go", "**/engine/search/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/internal/search/filter
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: these are plain values }]
        search:
          files: ["**/internal/search/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/engine/schema
            - github.com/sealdex/sealdex/engine/search
            - github.com/sealdex/sealdex/internal/search/
            - github.com/sealdex/sealdex/postings
            - github.com/sealdex/sealdex/segment
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: a search is a pure function of segments }]
        custody:
          files: ["**/custody/*.go", "**/custody/*/*.go", "!**/internal/test/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/custody
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: a custodian knows no engine }]
        stores:
          files: ["**/internal/store/**", "**/internal/index/cache/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/engine/schema
            - github.com/sealdex/sealdex/internal/pg$
            - github.com/sealdex/sealdex/internal/pg/catalog
            - github.com/sealdex/sealdex/internal/pg/guard
            - github.com/sealdex/sealdex/internal/pg/tracked
            - github.com/sealdex/sealdex/internal/store
            - github.com/sealdex/sealdex/wal
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: a store sees only sealed bytes }]
        tables:
          files: ["**/internal/pg/*.go", "**/internal/pg/catalog/*.go", "**/internal/pg/guard/*.go", "**/internal/pg/tracked/*.go", "**/internal/pg/batch/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/engine/schema
            - github.com/sealdex/sealdex/internal/pg$
            - github.com/sealdex/sealdex/internal/pg/catalog
            - github.com/sealdex/sealdex/internal/store$
            - github.com/sealdex/sealdex/internal/pg/guard
            - github.com/sealdex/sealdex/internal/keyring/envelope
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: these know the host's tables and hold no key }]
        keyring:
          files: ["**/internal/keyring/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/custody$
            - github.com/sealdex/sealdex/engine/schema
            - github.com/sealdex/sealdex/internal/keyring/
            - github.com/sealdex/sealdex/internal/store$
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: the ring knows only keys }]
        records:
          files: ["**/internal/records/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/engine/schema
            - github.com/sealdex/sealdex/engine/search
            - github.com/sealdex/sealdex/internal/search/filter
            - github.com/sealdex/sealdex/internal/search/vector
            - github.com/sealdex/sealdex/internal/store$
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: no write touches an index }]
        index:
          files: ["**/internal/index/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/engine/schema
            - github.com/sealdex/sealdex/engine/search
            - github.com/sealdex/sealdex/internal/index/
            - github.com/sealdex/sealdex/internal/records$
            - github.com/sealdex/sealdex/internal/search/
            - github.com/sealdex/sealdex/internal/store$
            - github.com/sealdex/sealdex/postings
            - github.com/sealdex/sealdex/segment
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: an index sees a sealer and a store }]
        command:
          files: ["**/cmd/sealdex/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/sealdex/sealdex/internal/base
            - github.com/sealdex/sealdex/custody
            - github.com/sealdex/sealdex/engine
            - github.com/sealdex/sealdex/internal/tool/
            - github.com/sealdex/sealdex/migrate
          deny: [{ pkg: github.com/sealdex/sealdex/, desc: the command is a client of the public API }]
        example:
          files: ["**/examples/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/sealdex/sealdex/internal/, desc: a host has only the public API }]
        sdks:
          files: ["$all", "!**/custody/awskms/*", "!**/custody/gcpkms/*", "!**/custody/vault/*", "!**/internal/test/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: cloud.google.com/, desc: only its custodian links an SDK }
            - { pkg: github.com/aws/, desc: only its custodian links an SDK }
            - { pkg: github.com/hashicorp/vault, desc: only its custodian links an SDK }
        gorm:
          files: ["$all", "!**/engine/sealgorm/**", "!**/examples/gorm/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: gorm.io/, desc: only its plugin links GORM }]
    misspell:
      ignore-rules: [analyse, analyser, restaraunt] # the last is the example of a typo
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
