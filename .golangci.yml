version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    gocritic:
      disabled-checks: [appendAssign]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T" }]
        - name: error-strings
        - name: receiver-naming
        - name: unused-parameter
        - name: var-naming

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
