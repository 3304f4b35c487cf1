# Images, manifests and archives. None of it needs a container engine.
IMG ?= localhost/ccruntime:latest
DIST ?= dist
# The image's architectures, such as ARCHES="amd64 arm64".
ARCHES ?= $(shell go env GOARCH)
# IMAGE_FLAGS=--insecure allows a registry that speaks plain HTTP.
IMAGE_FLAGS ?=
# The image that serves the catalog; scratch gives its files alone.
CATALOG_BASE ?= quay.io/operator-framework/opm:latest
# The default is the version in deploy/olm/base/csv.yaml.
BUNDLE_VERSION ?=
# What `make dist` builds. Its image has each of the Linux architectures.
PLATFORMS ?= linux/amd64 linux/arm64 linux/ppc64le linux/s390x darwin/amd64 darwin/arm64 windows/amd64
# Makes a release the same from any directory. Empty, the everyday build cache applies.
TRIMPATH ?= -trimpath

PROGRAMS := $(DIST)/programs
IMAGE_TOOL = go run ./hack/image $(IMAGE_FLAGS) --tag '$(IMG)' --version '$(VERSION)' --licence LICENSE
INSTALLERS = --install-yaml $(DIST)/install.yaml --chart $(DIST)/ccruntime-chart.tgz
IMAGE_DIRS = $(ARCHES:%=$(PROGRAMS)/linux_%)
OLM_FLAGS = --dir $(DIST)/olm --catalog-base '$(CATALOG_BASE)' --bundle-version '$(BUNDLE_VERSION)'
DIST_DIRS = $(addprefix $(PROGRAMS)/,$(subst /,_,$(PLATFORMS)))
DIST_LINUX_DIRS = $(filter $(PROGRAMS)/linux_%,$(DIST_DIRS))

# programs builds into directories named OS_ARCH, with flags. The node installer is for Linux alone.
define programs
@set -e; for dir in $(1); do \
	platform=$${dir##*/}; os=$${platform%_*}; arch=$${platform#*_}; \
	packages=./cmd/ccruntime; [ $$os != linux ] || packages=./cmd/...; \
	echo "building $$dir"; \
	GOOS=$$os GOARCH=$$arch go build $(2) -ldflags '$(LDFLAGS)' -o $$dir/ $$packages; \
done
endef

.PHONY: generate-deploy image-programs image image-push olm olm-push dist

generate: generate-deploy

generate-deploy: generate-api
	go run ./hack/generate

image-programs:
	$(call programs,$(IMAGE_DIRS))

image: image-programs ## Build the image IMG into dist/ccruntime-image.tar, with dist/install.yaml and the chart
	$(IMAGE_TOOL) operator --out $(DIST)/ccruntime-image.tar $(INSTALLERS) $(IMAGE_DIRS)

image-push: image-programs ## Push the image to IMG; dist/install.yaml and the chart then name it by digest
	$(IMAGE_TOOL) operator --push $(INSTALLERS) $(IMAGE_DIRS)

olm: image-programs ## Build the image, its OLM bundle and its catalog into dist/olm
	$(IMAGE_TOOL) olm $(OLM_FLAGS) $(IMAGE_DIRS)

olm-push: image-programs ## Push all three beside IMG; dist/olm/bundle/subscribe.yaml then installs them
	$(IMAGE_TOOL) olm --push $(OLM_FLAGS) $(IMAGE_DIRS)

dist: ## Build the archives, the image for every architecture, the chart and their checksums into dist/
	$(call programs,$(DIST_DIRS),$(TRIMPATH))
	$(if $(DIST_LINUX_DIRS),$(IMAGE_TOOL) operator --out $(DIST)/ccruntime-image.tar $(INSTALLERS) $(DIST_LINUX_DIRS))
	go run ./hack/archive --version '$(VERSION)' --out $(DIST) $(if $(DIST_LINUX_DIRS),--also ccruntime-image.tar --also install.yaml --also ccruntime-chart.tgz) $(DIST_DIRS)
