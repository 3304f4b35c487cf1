// Package integration tests the built `ccruntime manager` from outside: on a
// real API server, with only its shipped RBAC, against stand-ins for the MCO
// and the nodes.
package integration
