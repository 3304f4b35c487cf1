# The suites that need root. Each runs in a network namespace with no way out,
# so whatever it downloads is fetched first, by its lab target.
.PHONY: e2e e2e-vm lab lab-vm

e2e: e2e-vm ## Run the end-to-end suites; needs root, and installs Debian packages

lab: lab-vm ## Only prepare the root filesystems and disks of the end-to-end suites

lab-vm:
	test/lab/vm/disk.sh
	test/lab/vm/accelerator.sh

e2e-vm: lab-vm build ## Boot the rendered config in an SELinux-enforcing VM
	CCRUNTIME_BIN=$(CURDIR)/bin go test -tags e2e -count=1 -timeout 40m -exec $(CURDIR)/test/lab/netns.sh $(TESTFLAGS) ./test/e2e/vm
