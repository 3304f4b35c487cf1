# Images, manifests and archives. None of it needs a container engine.
IMG ?= localhost/ccruntime:latest
# The image's architectures, such as ARCHES="amd64 arm64".
ARCHES ?= $(shell go env GOARCH)
DIST ?= dist
# Set IMAGE_FLAGS=--insecure for a registry that speaks plain HTTP.
IMAGE_FLAGS ?=

PROGRAMS := $(DIST)/programs
IMAGE_TOOL := GOOS= GOARCH= go run ./hack/image $(IMAGE_FLAGS)
OPERATOR_IMAGE = $(IMAGE_TOOL) operator --tag '$(IMG)' --version '$(VERSION)' --licence LICENSE $(ARCHES:%=$(PROGRAMS)/linux_%)

.PHONY: generate-deploy image-programs image image-push

generate: generate-deploy

generate-deploy: generate-api
	go run ./hack/generate

image-programs:
	set -e; for arch in $(ARCHES); do \
		GOOS=linux GOARCH=$$arch go build -ldflags '$(LDFLAGS)' -o $(PROGRAMS)/linux_$$arch/ ./cmd/...; \
	done

image: image-programs ## Build the image IMG into dist/ccruntime-image.tar
	$(OPERATOR_IMAGE) --out $(DIST)/ccruntime-image.tar

image-push: image-programs ## Build the image and push it to IMG
	$(OPERATOR_IMAGE) --push
