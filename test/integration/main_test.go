package integration

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/controlplane/capacity"
)

var (
	patience = flag.Duration("patience", 2*time.Minute, "how long a test waits for each thing to happen")
	servers  = flag.Int("servers", capacity.Servers(), "how many API servers to run; half are OpenShift's")
)

// planes lends API servers to one test at a time. A nil entry is one yet to be started.
type planes struct {
	options controlplane.Options
	idle    chan *controlplane.ControlPlane
}

func newPlanes(size int, options controlplane.Options) planes {
	p := planes{options, make(chan *controlplane.ControlPlane, size)}
	for range size {
		p.idle <- nil
	}
	return p
}

var openShiftPlanes, plainPlanes planes

func TestMain(m *testing.M) {
	// Tests mostly wait, so the number of API servers limits them, not that of cores.
	if err := flag.Set("test.parallel", "1000"); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	flag.Parse()
	openShiftPlanes = newPlanes(max(1, *servers/2), controlplane.Options{OpenShift: true})
	plainPlanes = newPlanes(max(1, *servers-cap(openShiftPlanes.idle)), controlplane.Options{})
	m.Run()
	openShiftPlanes.stop()
	plainPlanes.stop()
}

func (p planes) stop() {
	for len(p.idle) > 0 {
		if plane := <-p.idle; plane != nil {
			plane.Stop()
		}
	}
}

// borrow returns an empty cluster's control plane, with deploy/ applied.
func (p planes) borrow(t *testing.T) *controlplane.ControlPlane {
	t.Helper()
	started := queueTest(t)
	plane := <-p.idle
	started()
	t.Cleanup(func() {
		if plane != nil && cluster.Wipe(context.Background(), plane) != nil {
			plane.Stop()
			plane = nil
		}
		p.idle <- plane
	})
	if plane == nil {
		var err error
		if plane, err = startPlane(t.Context(), p.options); err != nil {
			t.Fatal(err)
		}
	}
	return plane
}

func startPlane(ctx context.Context, options controlplane.Options) (*controlplane.ControlPlane, error) {
	plane, err := controlplane.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	if err = plane.Deploy(ctx); err == nil {
		err = plane.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "default"}})
	}
	if err != nil {
		plane.Stop()
		return nil, err
	}
	return plane, nil
}
