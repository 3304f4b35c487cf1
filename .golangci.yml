version: "2"

run:
  build-tags: [e2e, samples]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - misspell # with no locale, it takes British and American spelling alike
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    govet:
      # CI runs no separate go vet. These are the checks that it has and the linter's defaults lack.
      enable: [hostport, waitgroup]
    depguard:
      # docs/architecture.md has the map that these rules hold. Tests may import anything.
      rules:
        model:
          files: ["**/pkg/internal/model/**", "!$test"]
          list-mode: strict
          # A node spec holds TOML, and is checked when it is read.
          allow: [$gostd, github.com/pelletier/go-toml/v2, github.com/ccruntime/ccruntime/pkg/internal/model]
        text:
          files: ["**/pkg/internal/text/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/ccruntime/ccruntime/pkg, desc: text may import only the parts of the product that .golangci.yml lists for it}]
          allow:
            - github.com/ccruntime/ccruntime/pkg/internal/text
        config:
          files: ["**/pkg/internal/config/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/ccruntime/ccruntime/pkg, desc: config may import only the parts of the product that .golangci.yml lists for it}]
          allow:
            - github.com/ccruntime/ccruntime/pkg/internal/model
            - github.com/ccruntime/ccruntime/pkg/internal/text
            - github.com/ccruntime/ccruntime/pkg/internal/config
        spec:
          files: ["**/pkg/internal/spec/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/ccruntime/ccruntime/pkg, desc: spec may import only the parts of the product that .golangci.yml lists for it}]
          allow:
            - github.com/ccruntime/ccruntime/pkg/api
            - github.com/ccruntime/ccruntime/pkg/internal/model
            - github.com/ccruntime/ccruntime/pkg/internal/text
            - github.com/ccruntime/ccruntime/pkg/internal/config
            - github.com/ccruntime/ccruntime/pkg/internal/spec
        objects:
          files: ["**/pkg/internal/objects/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/ccruntime/ccruntime/pkg, desc: objects may import only the parts of the product that .golangci.yml lists for it}]
          allow:
            - github.com/ccruntime/ccruntime/pkg/api
            - github.com/ccruntime/ccruntime/pkg/internal/model
            - github.com/ccruntime/ccruntime/pkg/internal/text
            - github.com/ccruntime/ccruntime/pkg/internal/config
            - github.com/ccruntime/ccruntime/pkg/internal/spec
            - github.com/ccruntime/ccruntime/pkg/internal/objects
        rollout:
          files: ["**/pkg/internal/rollout/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/ccruntime/ccruntime/pkg, desc: rollout may import only the parts of the product that .golangci.yml lists for it}]
          allow:
            - github.com/ccruntime/ccruntime/pkg/api
            - github.com/ccruntime/ccruntime/pkg/internal/model
            - github.com/ccruntime/ccruntime/pkg/internal/text
            - github.com/ccruntime/ccruntime/pkg/internal/config
            - github.com/ccruntime/ccruntime/pkg/internal/spec
            - github.com/ccruntime/ccruntime/pkg/internal/objects
            - github.com/ccruntime/ccruntime/pkg/internal/rollout
        operator:
          files: ["**/pkg/internal/operator/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/ccruntime/ccruntime/pkg, desc: operator may import only the parts of the product that .golangci.yml lists for it}]
          allow:
            - github.com/ccruntime/ccruntime/pkg/api
            - github.com/ccruntime/ccruntime/pkg/internal/model
            - github.com/ccruntime/ccruntime/pkg/internal/text
            - github.com/ccruntime/ccruntime/pkg/internal/config
            - github.com/ccruntime/ccruntime/pkg/internal/spec
            - github.com/ccruntime/ccruntime/pkg/internal/objects
            - github.com/ccruntime/ccruntime/pkg/internal/rollout
            - github.com/ccruntime/ccruntime/pkg/internal/operator
        tools:
          files: ["**/pkg/internal/tools/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/ccruntime/ccruntime/pkg, desc: tools may import only the parts of the product that .golangci.yml lists for it}]
          allow:
            - github.com/ccruntime/ccruntime/pkg/api
            - github.com/ccruntime/ccruntime/pkg/internal/model
            - github.com/ccruntime/ccruntime/pkg/internal/text
            - github.com/ccruntime/ccruntime/pkg/internal/config
            - github.com/ccruntime/ccruntime/pkg/internal/spec
            - github.com/ccruntime/ccruntime/pkg/internal/objects
            - github.com/ccruntime/ccruntime/pkg/internal/rollout
            - github.com/ccruntime/ccruntime/pkg/internal/operator/observe
            - github.com/ccruntime/ccruntime/pkg/internal/operator/status
            - github.com/ccruntime/ccruntime/pkg/internal/secrets/workload
            - github.com/ccruntime/ccruntime/pkg/internal/tools
        secrets:
          files: ["**/pkg/internal/secrets/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/ccruntime/ccruntime/pkg, desc: secrets may import only the parts of the product that .golangci.yml lists for it}]
          allow:
            - github.com/ccruntime/ccruntime/pkg/api
            - github.com/ccruntime/ccruntime/pkg/internal/model
            - github.com/ccruntime/ccruntime/pkg/internal/text
            - github.com/ccruntime/ccruntime/pkg/internal/config
            - github.com/ccruntime/ccruntime/pkg/internal/spec
            - github.com/ccruntime/ccruntime/pkg/internal/node/payload
            - github.com/ccruntime/ccruntime/pkg/internal/tools
            - github.com/ccruntime/ccruntime/pkg/internal/secrets
        node:
          files: ["**/pkg/internal/node/**", "**/pkg/nodecli/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/ccruntime/ccruntime/pkg, desc: node may import only the parts of the product that .golangci.yml lists for it}]
          allow:
            - github.com/ccruntime/ccruntime/pkg/internal/model
            - github.com/ccruntime/ccruntime/pkg/internal/text
            - github.com/ccruntime/ccruntime/pkg/internal/config
            - github.com/ccruntime/ccruntime/pkg/internal/node
        verbs:
          files: ["**/pkg/cli/internal/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/ccruntime/ccruntime/pkg/cli/internal, desc: what two verbs share belongs in command or kube}
            - {pkg: github.com/ccruntime/ccruntime/pkg/internal/node, desc: the node installer is a program of its own}
          allow:
            - github.com/ccruntime/ccruntime/pkg/cli/internal/command
            - github.com/ccruntime/ccruntime/pkg/cli/internal/kube
        planner-has-no-client:
          files: ["**/pkg/internal/rollout/**", "**/pkg/internal/objects/**", "**/pkg/internal/spec/resolve/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: the planner takes values and returns values}
            - {pkg: k8s.io/client-go, desc: the planner takes values and returns values}
        methods-stay-apart:
          files: ["**/pkg/internal/rollout/*/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/ccruntime/ccruntime/pkg/internal/rollout/method, desc: only the package rollout itself knows of the install methods}]
        node-has-no-cluster:
          files: ["**/pkg/internal/node/**", "**/pkg/internal/config/**", "**/pkg/nodecli/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: k8s.io/api/, desc: the node installer never talks to the cluster}
            - {pkg: k8s.io/client-go, desc: the node installer never talks to the cluster}
    forbidigo:
      forbid: [{pattern: '^time\.(Now|Since|Until)$', msg: the planner takes the time from the cluster that it is given}]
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
      - path-except: pkg/internal/rollout/
        linters: [forbidigo]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/ccruntime/ccruntime]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
