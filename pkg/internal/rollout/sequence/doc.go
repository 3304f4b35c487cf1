// Package sequence tests the planner over whole rollouts, in the in-memory
// cluster of test/standin/memory. It holds only tests.
//
// Only planner_test.go knows the planner's types. All else judges by the
// cluster and by the CcRuntime's status, and checks the invariants after every move.
//
//	go test ./pkg/internal/rollout/sequence -update                  # rewrite the logs in testdata/logs
//	go test ./pkg/internal/rollout/sequence -run Random -seeds 500   # try more random orders
//	go test ./pkg/internal/rollout/sequence -run Random -seed 17 -v  # replay one, and print its log
package sequence
