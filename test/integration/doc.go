// Package integration tests the built `ccruntime manager` from outside: on a real API
// server, with only its shipped RBAC, against stand-ins for the MCO and the nodes.
//
// Each method and kind of pool has one whole life here, so that a missing right or watch fails a test.
// A story that needs no API server belongs in pkg/internal/rollout/sequence.
//
// Whatever else a test checks, it fails if any of these happens:
//
//   - a node is in two custom pools, a pool is deleted under a node, or a pool cannot be rendered;
//   - a node is labelled for a class before a result has shown it, or before a canary that could be tried has started;
//   - a node loses a handler while it has the label or a pod that uses it;
//   - a DaemonSet applies or removes on a host that has our MachineConfig;
//   - a status does not have exactly one of Ready, Reconciling and Stalled true, or its counts do not add up;
//   - the API server denies the manager a request, or the manager does not exit cleanly.
//
// A failed test prints the status's history, the manager's writes, and what each node went through.
// In the property test, a seed fixes the moves, but not how they interleave with the manager's.
//
//	go test ./test/integration -run TestAWholeLife -servers 2 -patience 20s
//	go test ./test/integration -run TestAnyMix -seed 100 -seeds 20
//
// CCRUNTIME_BIN names a directory of programs to test instead of building them. With -tags samples,
// CCRUNTIME_SAMPLES names a directory of the archived operator's manifests, to apply unchanged.
package integration
