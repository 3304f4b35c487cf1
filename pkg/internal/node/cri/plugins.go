package cri

import (
	"context"

	introspection "github.com/containerd/containerd/api/services/introspection/v1"
	"google.golang.org/grpc"
)

// loadedSnapshotters asks containerd which of its snapshotters have started. It returns nil if containerd does not say.
func loadedSnapshotters(ctx context.Context, conn *grpc.ClientConn) (names []string) {
	request := &introspection.PluginsRequest{Filters: []string{"type==io.containerd.snapshotter.v1"}}
	answer, err := introspection.NewIntrospectionClient(conn).Plugins(ctx, request)
	if err != nil {
		return nil
	}
	for _, plugin := range answer.GetPlugins() {
		if plugin.GetInitErr() == nil {
			names = append(names, plugin.GetID())
		}
	}
	return names
}
