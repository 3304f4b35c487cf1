package kubelet

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/test/standin/nodehost"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

func (m *Machine) writeFiles(files map[string][]byte) error {
	m.with(func() {
		m.carried, m.carriedPayload = files[nodehost.NodeSpecPath], nodehost.PayloadIn(files[nodehost.ImagesPath])
		m.dropIn = string(files[nodehost.DropInPath])
	})
	return m.Host.WriteFiles(files)
}

// runBootUnit plays the MachineConfig's unit, and then starts the runtime.
// After a failure its timer tries again, and restarts the runtime once it succeeds.
func (m *Machine) runBootUnit(ctx context.Context) error {
	installed, err := m.installOrRetryLater(ctx)
	if err != nil {
		return err
	}
	m.with(func() { m.loadedDropIn = "" })
	if installed {
		return m.loadDropIn(ctx)
	}
	return m.restartRuntime(ctx)
}

// runUpdateUnit leaves the runtime alone if it cannot install.
func (m *Machine) runUpdateUnit(ctx context.Context) error {
	if installed, err := m.installOrRetryLater(ctx); !installed {
		return err
	}
	return m.loadDropIn(ctx)
}

// loadDropIn restarts the runtime, unless it has the drop-in's handlers already. The script of an earlier release always does.
func (m *Machine) loadDropIn(ctx context.Context) error {
	var isLoaded bool
	m.with(func() {
		isLoaded = m.loadedDropIn == m.dropIn && nodehost.HasTrees(m.carried)
		m.loadedDropIn = m.dropIn
	})
	if isLoaded {
		return nil
	}
	return m.restartRuntime(ctx)
}

func (m *Machine) installOrRetryLater(ctx context.Context) (installed bool, err error) {
	m.with(func() {
		if m.endBootRetries != nil {
			m.endBootRetries()
		}
	})
	installed, err = m.installCarried(ctx)
	if !installed && err == nil {
		cancel := m.fleet.world.Go(m.retryBootUnit)
		m.with(func() { m.endBootRetries = cancel })
	}
	return installed, err
}

func (m *Machine) retryBootUnit(ctx context.Context) {
	for sim.Sleep(ctx, firstBackOff) == nil {
		if installed, err := m.installCarried(ctx); err != nil {
			m.fleet.world.Check(err)
		} else if installed {
			m.fleet.world.Check(m.loadDropIn(ctx))
			return
		}
	}
}

func (m *Machine) installCarried(ctx context.Context) (installed bool, err error) {
	call := nodehost.Call{Action: nodehost.Apply, NoRestart: true}
	var payload string
	m.with(func() { call.Spec, payload = m.carried, m.carriedPayload })
	if revision := nodehost.RevisionOf(call.Spec); revision == "" || revision == m.Host.Revision() {
		return true, nil
	}
	if err := m.begin(ctx, nodehost.BootInstall); err != nil {
		return false, err
	}
	result, code := m.Host.RunInstaller(ctx, call)
	if code != 0 {
		call.Image, err = m.pull(payload, corev1.PullIfNotPresent)
		if err != nil {
			return false, m.Host.SetBootError(nodehost.PullFailure(payload, err.Error()))
		}
		result, code = m.Host.RunInstaller(ctx, call)
	}
	if code != 0 {
		return false, m.Host.SetBootError(nodehost.InstallerFailure(result))
	}
	m.noteRevision()
	return true, m.Host.SetBootError("")
}
