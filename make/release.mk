# Images, manifests and archives. None of it needs a container engine. The same programs always give the same
# digest. The chart's version is the Git tag if that is one such as v1.2.3, and otherwise 0.1.0.

# The image's name, with its registry and tag.
IMG ?= localhost/ccruntime:latest
DIST ?= dist
# The image's architectures: any of amd64, arm64, ppc64le and s390x.
ARCHES ?= $(shell go env GOARCH)
# IMAGE_FLAGS=--insecure allows a registry that speaks plain HTTP.
IMAGE_FLAGS ?=
# The image that serves the catalog; scratch gives its files alone.
CATALOG_BASE ?= quay.io/operator-framework/opm:latest
# The version that OLM sees. The default is the one in deploy/olm/base/csv.yaml.
BUNDLE_VERSION ?=
# What `make dist` builds. Its image has each of the Linux architectures; other systems get the CLI alone.
PLATFORMS ?= linux/amd64 linux/arm64 linux/ppc64le linux/s390x darwin/amd64 darwin/arm64 windows/amd64
# Makes a release the same from any directory. Empty, the everyday build cache applies.
TRIMPATH ?= -trimpath
# Where `make chart-push` sends the chart.
CHARTS ?= oci://$(dir $(IMG))charts
# HELM_FLAGS=--plain-http allows a registry that speaks plain HTTP.
HELM_FLAGS ?=
# With no flags, cosign signs as the workflow that runs it. COSIGN_FLAGS="--key FILE" signs with a key.
COSIGN_FLAGS ?=

PROGRAMS := $(DIST)/programs
IMAGE_TOOL = go run ./hack/image $(IMAGE_FLAGS) --tag '$(IMG)' --version '$(VERSION)' --licence LICENSE
INSTALLERS = --install-yaml $(DIST)/install.yaml --chart $(DIST)/ccruntime-chart.tgz
IMAGE_DIRS = $(ARCHES:%=$(PROGRAMS)/linux_%)
OLM_FLAGS = --dir $(DIST)/olm --catalog-base '$(CATALOG_BASE)' --bundle-version '$(BUNDLE_VERSION)'
DIST_DIRS = $(addprefix $(PROGRAMS)/,$(subst /,_,$(PLATFORMS)))
DIST_LINUX_DIRS = $(filter $(PROGRAMS)/linux_%,$(DIST_DIRS))
INTERNAL_IMG := image-registry.openshift-image-registry.svc:5000/confidential-containers-system/ccruntime:latest
RELEASE_DIR := $(DIST)/release
# What a release holds, beside the archives, the checksums and their signature.
RELEASE_FILES := install.yaml ccruntime-chart.tgz subscribe.yaml extension.yaml images.txt ccruntime.spdx.json

# programs builds into directories named OS_ARCH, with flags. The node installer is for Linux alone.
define programs
@set -e; for dir in $(1); do \
	platform=$${dir##*/}; os=$${platform%_*}; arch=$${platform#*_}; \
	packages=./cmd/ccruntime; [ $$os != linux ] || packages=./cmd/...; \
	echo "building $$dir"; \
	GOOS=$$os GOARCH=$$arch go build $(2) -ldflags '$(LDFLAGS)' -o $$dir/ $$packages; \
done
endef

.PHONY: generate-deploy image-programs image image-push deploy-openshift chart-push olm olm-push
.PHONY: dist-programs dist sbom release release-check release-sign release-publish

generate: generate-deploy

generate-deploy: generate-api
	go run ./hack/generate

image-programs:
	$(call programs,$(IMAGE_DIRS),$(BUILD_FLAGS))

image: image-programs ## Build the image IMG into dist/ccruntime-image.tar, with dist/install.yaml and the chart
	$(IMAGE_TOOL) operator --out $(DIST)/ccruntime-image.tar $(INSTALLERS) $(IMAGE_DIRS)

image-push: image-programs ## Push the image to IMG; dist/install.yaml and the chart then name it by digest
	$(IMAGE_TOOL) operator --push $(INSTALLERS) $(IMAGE_DIRS)

deploy-openshift: ## Push the image to OpenShift's internal registry, and install the operator from it
	arches=$$(oc get nodes --selector kubernetes.io/os=linux --output 'jsonpath={.items[*].status.nodeInfo.architecture}') && \
	$(MAKE) image-push IMG=$(INTERNAL_IMG) IMAGE_FLAGS=--openshift ARCHES="$$(printf '%s\n' $$arches | sort -u | xargs)"
	oc apply --filename $(DIST)/install.yaml

# Helm tells the digest only in its messages.
chart-push: ## Push the chart that image-push wrote to CHARTS; needs helm
	helm push $(HELM_FLAGS) $(DIST)/ccruntime-chart.tgz '$(CHARTS)' >$(DIST)/chart-push.log 2>&1 || { cat $(DIST)/chart-push.log; exit 1; }
	digest=$$(grep -o 'sha256:[0-9a-f]*' $(DIST)/chart-push.log) && echo '$(CHARTS:oci://%=%)/ccruntime@'$$digest | tee $(DIST)/chart.txt

olm: image-programs ## Build the image, its OLM bundle and its catalog into dist/olm
	$(IMAGE_TOOL) olm $(OLM_FLAGS) $(IMAGE_DIRS)

olm-push: image-programs ## Push all three beside IMG; dist/olm/bundle/subscribe.yaml then installs them
	$(IMAGE_TOOL) olm --push $(OLM_FLAGS) $(IMAGE_DIRS)

dist-programs:
	$(call programs,$(DIST_DIRS),$(TRIMPATH))

dist: dist-programs ## Build the archives, the image for every architecture, the chart and their checksums into dist/
	$(if $(DIST_LINUX_DIRS),$(IMAGE_TOOL) operator --out $(DIST)/ccruntime-image.tar $(INSTALLERS) $(DIST_LINUX_DIRS))
	go run ./hack/archive --version '$(VERSION)' --out $(DIST) $(if $(DIST_LINUX_DIRS),--also ccruntime-image.tar --also install.yaml --also ccruntime-chart.tgz) $(DIST_DIRS)

sbom: dist-programs ## List the modules of every program in dist/ccruntime.spdx.json; needs syft
	SYFT_CHECK_FOR_APP_UPDATE=false syft scan dir:$(PROGRAMS) --source-name ccruntime --source-version '$(VERSION)' \
		--output spdx-json=$(DIST)/ccruntime.spdx.json

# Every program is built before anything is pushed. The images then take those same programs.
release: release-check ## Push and sign the images and the chart, and fill dist/release; needs .ci/release-tools.yaml's programs
	rm -rf $(RELEASE_DIR) $(PROGRAMS)
	$(MAKE) sbom
	$(MAKE) olm-push image-push ARCHES='$(patsubst linux/%,%,$(filter linux/%,$(PLATFORMS)))' BUILD_FLAGS='$(TRIMPATH)' BUNDLE_VERSION='$(VERSION)'
	$(MAKE) chart-push
	mkdir $(RELEASE_DIR)
	cp $(addprefix $(DIST)/,install.yaml ccruntime-chart.tgz olm/bundle/subscribe.yaml olm/bundle/extension.yaml ccruntime.spdx.json) $(RELEASE_DIR)
	cat $(DIST)/olm/images.txt $(DIST)/chart.txt >$(RELEASE_DIR)/images.txt
	go run ./hack/archive --version '$(VERSION)' --out $(RELEASE_DIR) $(addprefix --also ,$(RELEASE_FILES)) $(DIST_DIRS)
	$(MAKE) release-sign

release-check:
	@echo '$(VERSION)' | grep -qE '^v[0-9]+\.[0-9]+\.[0-9]+(-(alpha|beta|rc)\.[0-9]+)?$$' || \
		{ echo 'VERSION is $(VERSION): release from a clean checkout of a tag such as v1.2.3 or v1.2.3-rc.1' >&2; exit 1; }
	@[ '$(origin IMG)' != file ] || { echo 'set IMG to the image to publish, such as registry.example.com/team/ccruntime:$(VERSION)' >&2; exit 1; }
	@for tool in cosign helm syft; do \
		command -v $$tool >/dev/null || { echo "a release needs $$tool: see .ci/release-tools.yaml" >&2; exit 1; }; done

release-sign:
	xargs cosign sign --yes --recursive $(COSIGN_FLAGS) <$(RELEASE_DIR)/images.txt
	cosign sign-blob --yes $(COSIGN_FLAGS) --bundle $(RELEASE_DIR)/SHA256SUMS.sigstore.json $(RELEASE_DIR)/SHA256SUMS

release-publish: ## Make a GitHub release of dist/release; needs gh
	gh release create '$(VERSION)' --verify-tag $(if $(findstring -,$(VERSION)),--prerelease) --title '$(VERSION)' \
		--notes 'Read CHANGELOG.md before you upgrade. SECURITY.md shows how to verify these files.' $(RELEASE_DIR)/*
