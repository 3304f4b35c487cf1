.PHONY: e2e-upstream lab-kvm

lab-kvm:
	test/lab/nodes/kvm.sh
	bash -c '. test/lab/lib.sh; need_packages strace'

# CI only compiles and lints this suite, because the project holds none of these programs.
e2e-upstream: lab-kvm build ## Run the product against upstream's own programs, from the directory UPSTREAM
	CCRUNTIME_UPSTREAM='$(abspath $(UPSTREAM))' CCRUNTIME_BIN=$(CURDIR)/bin go test -tags e2e -count=1 -timeout 120m -exec $(CURDIR)/test/lab/nodes/run.sh $(TESTFLAGS) ./test/e2e/upstream
