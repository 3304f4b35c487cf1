.PHONY: e2e-release lab-release

e2e: e2e-release

lab: lab-release

lab-release:
	test/lab/release-tools.sh

# The network namespace keeps cosign from reaching Sigstore's public log.
e2e-release: lab-release ## Make a release in a registry on loopback, and verify it
	PATH="$$(test/lab/release-tools.sh)/bin:$$PATH" go test -tags e2e -count=1 -timeout 15m -exec $(CURDIR)/test/lab/netns.sh $(TESTFLAGS) ./test/e2e/release
