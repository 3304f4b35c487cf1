// Package sequence tests the planner over whole rollouts, in the in-memory
// cluster of test/standin/memory. It holds only tests.
//
// Only planner_test.go knows the planner's types. All else judges by the
// cluster and by the CcRuntime's status, and checks the invariants after every move.
// Among other things:
//
//   - no more nodes are being changed than maxUnavailable allows, new ones aside, and nothing starts under suspend;
//   - a revision that no node has proved has reached at most one node, wherever we set the pace;
//   - no node is labelled for a class that it has not shown to work, unless a startup taint keeps pods off;
//   - no handler goes away under a pod, and no unselected node reboots;
//   - once a failed update has settled, every node serves what it served before;
//   - a status has exactly one of Ready, Reconciling and Stalled true, and its counts add up;
//   - the planner leaves its input unchanged, and gives the same plan for it twice.
//
// In a random run, a pass may make any subset of its writes. Such runs assume that the manager
// makes a pass while a node reboots.
//
// testdata/released holds clusters as released planners left them, and is never rewritten. Today's
// planner must finish each with no reboot or restart that the released one did not make.
//
// To run them:
//
//	go test ./pkg/internal/rollout/sequence -update                  # rewrite the logs in testdata/logs
//	go test ./pkg/internal/rollout/sequence -run Random -seeds 500   # try more random orders
//	go test ./pkg/internal/rollout/sequence -run Random -seed 17 -v  # replay one, and print its log
package sequence
