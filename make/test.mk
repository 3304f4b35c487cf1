.PHONY: test test-unit test-race demo bench bench-controller bench-canaries

# SERVERS is how many API servers run at once. The default fits the machine's memory and cores.
SERVERS ?= $(shell go run ./test/controlplane/capacity/servers)
# These suites need the control plane's programs. In any other package, a file
# whose tests need them has the build constraint !unit.
SERVER_SUITES := $(addprefix ./test/,controlplane demo docs release standin/kubelet standin/mco)
OTHER_PACKAGES = $(filter-out $(SERVER_SUITES) ./test/integration,$(shell go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./... | sed 's|^github.com/ccruntime/ccruntime|.|'))
# With no programs in KUBEBUILDER_ASSETS, a unit test that starts an API server fails.
UNIT_TEST = KUBEBUILDER_ASSETS=/unit-tests-have-no-api-server go test -tags unit $(TESTFLAGS)
UNIT_PACKAGES = $(OTHER_PACKAGES) ./test/docs
SEQUENCE := ./pkg/internal/rollout/sequence
# The product's packages that start goroutines or share memory under a lock. The tests of pkg/cli run its verbs.
CONCURRENT_PACKAGES := ./pkg/cli $(addprefix ./pkg/internal/,config/kataconfig node/host node/installer node/payload node/service \
	operator/controller spec/input tools/mirror)
RACE_TEST = CGO_ENABLED=1 $(UNIT_TEST) -race -timeout 20m -exec 'env CGO_ENABLED=0'

# These read files outside their modules, which the test cache does not watch.
TEST_MODULES := test/olm test/rego

# Each line runs even if an earlier one failed. Go streams output only for the package in its working directory.
test: ## Run the unit and integration tests; needs no root and no cluster
	@servers=$(SERVERS); status=0; set -x; \
	go test -timeout 30m $(TESTFLAGS) $(OTHER_PACKAGES) || status=1; \
	for module in $(TEST_MODULES) test/gitops; do go -C $$module test -count=1 -timeout 30m ./... || status=1; done; \
	go test -timeout 30m -p $$(((servers + 1) / 2)) -parallel 2 $(TESTFLAGS) $(SERVER_SUITES) || status=1; \
	go -C test/integration test -timeout 30m $(TESTFLAGS) -servers $$servers -progress || status=1; \
	exit $$status

# The slowest package starts first, so that no core idles at the end. Linking the test
# programs is a quarter of the work, and is quicker with fewer garbage collections.
test-unit: ## Run the tests that need no API server
	@GOGC=400 $(UNIT_TEST) $(SEQUENCE) $(UNIT_PACKAGES)
	@for module in $(TEST_MODULES); do go -C $$module test -count=1 $(TESTFLAGS) ./... || exit; done

# The programs that tests build do not need cgo, and without it they come from the everyday build cache.
# A sequence test starts no goroutine, so it can race only with another test, on what planners share. A few of them show that.
test-race: ## Run the tests of the concurrent packages under the race detector; needs a C compiler
	@$(RACE_TEST) $(CONCURRENT_PACKAGES)
	@$(RACE_TEST) -run 'DisruptsEachSelectedNodeOnce|TestADeletion' $(SEQUENCE)

demo: ## Show a rollout on a local API server, with stand-ins for the nodes
	go run ./test/demo

# Other areas add their benchmarks as prerequisites.
bench: bench-controller bench-canaries ## Measure every figure of docs/performance.md

bench-controller: ## Measure the controller on simulated fleets, without canaries
	go run ./test/bench -canaries=false $(BENCHFLAGS)

bench-canaries: ## Measure the controller on simulated fleets that run canaries
	go run ./test/bench -custom '' -daemonset 1000 -machineconfig 1000 -ownpool 1000 -burst 100 $(BENCHFLAGS)
