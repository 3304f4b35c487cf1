.PHONY: generate-examples generate-api-docs bench-render bench-input

EXAMPLES := openshift tdx-subset user-namespaces

generate: generate-examples generate-api-docs

generate-examples: generate-api
	rm -rf machineconfigs/examples
	for sample in $(EXAMPLES); do \
		go run ./cmd/ccruntime render -f deploy/samples/$$sample.yaml --output-dir machineconfigs/examples/$$sample >/dev/null || exit; \
	done

generate-api-docs: generate-api
	go run ./hack/apidoc docs/api.md

bench: bench-render bench-input

bench-render: build ## Measure ccruntime render, from start to exit
	go run ./test/bench/render bin/ccruntime

bench-input: build ## Measure how the time to read workloads grows with their size
	go run ./test/bench/input bin/ccruntime
