version: "2"

run:
  build-tags: [e2e, released, samples]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocognit
    - gocritic
    - misspell # with no locale, it takes British and American spelling alike
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Tests repeat arguments and nest tables on purpose.
      - path: _test\.go
        linters: [gocognit, unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/ccruntime/ccruntime]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
