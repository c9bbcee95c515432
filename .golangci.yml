version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - wastedassign
  settings:
    errcheck:
      # A terminal or a log that cannot be written has nowhere to say so.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: true # some apply on one system only
  exclusions:
    # Codex's schema documents the types in internal/codex/types_*.go, so no comment is required.
    presets: [comments]
    paths: [node_modules]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
