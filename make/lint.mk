GOLANGCI_LINT ?= golangci-lint
BUILD_TAGS := e2e,samples
MODULES := . test/gitops test/olm test/rego test/standin/shim tools
# The linter's cache holds paths. With entries from a checkout that is gone, it reports what a nolint comment excuses.
export GOLANGCI_LINT_CACHE := $(CACHE)/golangci-lint

.PHONY: ci lint lint-workflows vet verify

ci: ## Run every check that a change must pass; needs root and micromamba
	.ci/run

lint: ## Run the linters; needs golangci-lint 2.12
	for module in $(MODULES); do (cd $$module && $(GOLANGCI_LINT) run --allow-serial-runners ./...) || exit; done

lint-workflows: ## Check the GitHub workflows; needs actionlint, and shellcheck for their scripts
	actionlint .github/workflows/*.yaml

vet: ## Run go vet, also on the tests behind build tags
	for module in $(MODULES); do go -C $$module vet -tags $(BUILD_TAGS) ./... || exit; done

verify: ## Fail if a generated file is stale or a go.mod is untidy
	hack/unchanged-by.sh $(MAKE) generate
	for module in $(MODULES); do go -C $$module mod tidy -diff || exit; done
