.PHONY: test demo bench bench-controller

test: ## Run the unit and integration tests; needs no root and no cluster
	go test -timeout 30m $(TESTFLAGS) ./...
	go -C test/olm test -timeout 30m ./...

demo: ## Show a rollout on a local API server, with stand-ins for the nodes
	go run ./test/demo

# Other areas add their benchmarks as prerequisites.
bench: bench-controller ## Measure every figure of docs/performance.md

bench-controller: ## Measure the controller on simulated fleets
	go run ./test/bench $(BENCHFLAGS)
