.PHONY: e2e-nodes lab-nodes fuzz-containerd

e2e: e2e-nodes

lab: lab-nodes

lab-nodes:
	test/lab/nodes/prepare.sh

e2e-nodes: lab-nodes build ## Run the operator's image on real kubelets and containerds
	CCRUNTIME_BIN=$(CURDIR)/bin go test -tags e2e -count=1 -parallel 4 -timeout 30m -exec $(CURDIR)/test/lab/nodes/run.sh $(TESTFLAGS) \
		./pkg/internal/node/containerd ./pkg/internal/node/service ./test/e2e/nodes

fuzz-containerd: ## Fuzz the edits to containerd's configuration and k3s's template
	for target in FuzzConfig FuzzTemplate; do go test -run '^$$' -fuzz $$target -fuzztime 1m -fuzzminimizetime 20x ./pkg/internal/node/containerd || exit; done
