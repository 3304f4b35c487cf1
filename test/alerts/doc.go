// Package alerts tests deploy/monitoring/alerts.yaml with Prometheus's promtool.
// test/release checks that the manager serves every metric that the rules name.
package alerts
