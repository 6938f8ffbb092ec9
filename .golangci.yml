version: "2"
run:
  tests: true
  timeout: 10m
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - revive
    - rowserrcheck
    - unconvert
    - unparam
  settings:
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [exportfs, rela]
    depguard:
      rules:
        engine-stands-alone:
          files: ["**/engine/**"]
          deny:
            - pkg: github.com/wiregauge/wiregauge/harness
              desc: the engine measures and knows nothing of verdicts
            - pkg: github.com/wiregauge/wiregauge/baselines
              desc: the engine measures and knows nothing of baselines
        record-is-stdlib-only:
          files: ["**/engine/record/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        harness-runs-the-engine-as-a-child:
          files: ["**/harness/**", "**/baselines/**"]
          list-mode: lax
          allow:
            - github.com/wiregauge/wiregauge/engine/record
            - github.com/wiregauge/wiregauge/engine/catalog
            - github.com/wiregauge/wiregauge/engine/topo
            - github.com/wiregauge/wiregauge/engine/pattern
          deny:
            - pkg: github.com/wiregauge/wiregauge/engine
              desc: only record, catalog, topo and pattern may be imported from the engine
        judging-does-no-io:
          files: ["**/internal/judge/*.go", "**/internal/stats/*.go", "!$test"]
          deny:
            - pkg: os
              desc: verdicts are pure functions of samples
  exclusions:
    presets: [std-error-handling]
    rules:
      # These are about the code that cgo generates.
      - path: engine/internal/native/
        linters: [gocritic]
        text: "dupSubExpr|underef"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/wiregauge/wiregauge]
