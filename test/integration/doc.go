// Package integration tests the built `ccruntime manager` from outside: on a
// real API server, with only its shipped RBAC, against stand-ins for the MCO
// and the nodes.
//
// A story that needs no API server belongs in pkg/internal/rollout/sequence.
package integration
