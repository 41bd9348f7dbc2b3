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
