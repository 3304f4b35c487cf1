GOLANGCI_LINT ?= golangci-lint
BUILD_TAGS := e2e,samples

.PHONY: lint vet verify

lint: ## Run the linters; needs golangci-lint 2.12
	$(GOLANGCI_LINT) run --allow-serial-runners ./...
	cd test/olm && $(GOLANGCI_LINT) run --allow-serial-runners ./...

vet: ## Run go vet, also on the tests behind build tags
	go vet -tags $(BUILD_TAGS) ./...
	go -C test/olm vet ./...

verify: ## Fail if a generated file is stale or a go.mod is untidy
	hack/unchanged-by.sh $(MAKE) generate
	go mod tidy -diff
	go -C test/olm mod tidy -diff
