# The suites that need root. Each runs in a network namespace with no way out,
# so whatever it downloads is fetched first, by its lab target.
.PHONY: e2e e2e-full e2e-vm lab lab-vm

e2e: e2e-vm ## Run the main end-to-end paths, as CI does; needs root, and installs Debian packages

e2e-full: e2e faults ## Run every end-to-end test; do so before you finish a change to the installer, the boot script or the DaemonSet method

# Only e2e-full and a suite's own target run these. A new test runs in CI until it is listed here.
SLOW_TESTS := TestThePolicyChangesKataWithNoReboot TestTheNodeHealsWhenTheRegistryReturns TestOffline TestOfflineSlim \
	TestTheInstallerMeetsARealKernelsKVMAndModules \
	TestFaults TestRecoveryUnderOpenRCAndAfterAPowerCut TestNodesLikeThoseOfEKSAndFlatcar \
	TestEROFSIsSetUpWhereTheNodeHasItsTools TestANodeWithNoSyslogOrFUSEHelperSaysSoAndRecoversOnceFixed

ifeq ($(MAKECMDGOALS),e2e)
override TESTFLAGS += -skip '^($(subst $() ,|,$(strip $(SLOW_TESTS))))$$'
endif

lab: lab-vm ## Only prepare the root filesystems and disks of the end-to-end suites

lab-vm:
	test/lab/vm/disk.sh
	test/lab/vm/accelerator.sh

e2e-vm: lab-vm build ## Boot the rendered config in an SELinux-enforcing VM
	CCRUNTIME_BIN=$(CURDIR)/bin go test -tags e2e -count=1 -timeout 40m -exec $(CURDIR)/test/lab/netns.sh $(TESTFLAGS) ./test/e2e/vm
