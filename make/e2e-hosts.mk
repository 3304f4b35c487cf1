.PHONY: e2e-hosts

e2e: e2e-hosts

e2e-hosts: lab-nodes build ## Run the installer on the layouts of real hosts, with a real containerd as the judge
	CCRUNTIME_BIN=$(CURDIR)/bin go test -tags e2e -count=1 -timeout 15m -exec $(CURDIR)/test/lab/nodes/run.sh $(TESTFLAGS) ./test/e2e/hosts
