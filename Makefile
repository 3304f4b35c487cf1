# `make help` lists the targets.
export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/ccruntime/ccruntime/pkg/internal/model/version.release=$(VERSION)
CACHE := $(CURDIR)/.cache
CONTROLLER_GEN := $(CACHE)/bin/controller-gen

.DEFAULT_GOAL := build
.PHONY: help build generate generate-api vet clean

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sort | awk -F':.*## ' '{printf "  %-18s %s\n", $$1, $$2}'

build: ## Build both programs into bin/
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

generate: generate-api ## Regenerate the CRD, the bundle, the examples and the API reference

generate-api: $(CONTROLLER_GEN)
	$(CONTROLLER_GEN) object crd paths=./pkg/api/... output:crd:dir=deploy/crd
	go -C tools run ./finishcrd $(CURDIR)/deploy/crd/confidentialcontainers.org_ccruntimes.yaml

$(CONTROLLER_GEN): tools/go.mod
	go -C tools build -o $@ sigs.k8s.io/controller-tools/cmd/controller-gen

clean: ## Delete what was built
	rm -rf bin dist

include $(wildcard make/*.mk)
