.PHONY: faults fuzz-node bench-node

FUZZTIME ?= 20s

faults: ## Kill the installer at every step, and fail each of its writes in turn
	@mkdir -p $(CACHE)
	TMPDIR=$$([ -w /dev/shm ] && echo /dev/shm || echo /tmp) go test ./pkg/internal/node/installer -count=1 -timeout=30m -v -run EveryPoint -stride=1 \
	  >$(CACHE)/faults.log || { grep -vE '^=== |--- PASS|: at "' $(CACHE)/faults.log; exit 1; }
	@awk '/: [0-9]+ points$$/ { n += $$2 } END { print n " fault points passed" }' $(CACHE)/faults.log

fuzz-node: ## Fuzz the installer's readers, each for FUZZTIME
	for package in node/payload node/installer model/result model/nodespec; do \
	  go test ./pkg/internal/$$package -run '^$$' -fuzz Fuzz -fuzztime $(FUZZTIME) || exit 1; done

bench: bench-node
bench-node: build ## Time the installer against tar on a payload of over 1 GiB
	go run ./test/nodebench -installer bin/ccruntime-node
