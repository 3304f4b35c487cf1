package crio

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// checkStorage fails as CRI-O does when its storage driver is given an option of another driver.
func (c Config) checkStorage(root string) error {
	var file struct {
		Storage struct{ Driver string }
	}
	if data, err := os.ReadFile(filepath.Join(root, "etc/containers/storage.conf")); err == nil {
		if err := toml.Unmarshal(data, &file); err != nil {
			return err
		}
	}
	driver := cmp.Or(c.storageDriver, file.Storage.Driver, "overlay")
	for _, option := range c.storageOptions {
		if strings.HasPrefix(option, "overlay.") && driver != "overlay" {
			return fmt.Errorf("%s driver does not support %s options", driver, option)
		}
	}
	return nil
}

// Storage holds the sandboxes that CRI-O has on disk. The zero value has none.
type Storage struct {
	mutex     sync.Mutex
	sandboxes map[string]sandbox
}

type sandbox struct {
	handler string
	state   cri.PodSandboxState
}

// Add stores a sandbox, which is running or has finished.
func (s *Storage) Add(id, handler string, state cri.PodSandboxState) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.sandboxes == nil {
		s.sandboxes = map[string]sandbox{}
	}
	s.sandboxes[id] = sandbox{handler, state}
}

// IDs lists the sandboxes in order.
func (s *Storage) IDs() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Sorted(maps.Keys(s.sandboxes))
}

func (s *Storage) find(id string) sandbox {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.sandboxes[id]
}

// ListPodSandbox names no handlers, because CRI-O does not.
func (r *runtimeService) ListPodSandbox(_ context.Context, request *cri.ListPodSandboxRequest) (*cri.ListPodSandboxResponse, error) {
	response := &cri.ListPodSandboxResponse{}
	for _, id := range r.storage.IDs() {
		if state, wanted := r.storage.find(id).state, request.GetFilter().GetState(); wanted == nil || wanted.GetState() == state {
			response.Items = append(response.Items, &cri.PodSandbox{Id: id, State: state})
		}
	}
	return response, nil
}

func (r *runtimeService) PodSandboxStatus(_ context.Context, request *cri.PodSandboxStatusRequest) (*cri.PodSandboxStatusResponse, error) {
	found := r.storage.find(request.GetPodSandboxId())
	response := &cri.PodSandboxStatusResponse{Status: &cri.PodSandboxStatus{Id: request.GetPodSandboxId(), State: found.state}}
	annotations, err := json.Marshal(map[string]string{"io.kubernetes.cri-o.RuntimeHandler": found.handler})
	if request.GetVerbose() {
		response.Info = map[string]string{"info": fmt.Sprintf(`{"runtimeSpec":{"annotations":%s}}`, annotations)}
	}
	return response, err
}

func (r *runtimeService) RemovePodSandbox(_ context.Context, request *cri.RemovePodSandboxRequest) (*cri.RemovePodSandboxResponse, error) {
	handler := cmp.Or(r.storage.find(request.GetPodSandboxId()).handler, r.config.DefaultRuntime)
	if _, loaded := r.config.Runtimes[handler]; !loaded {
		return nil, fmt.Errorf("failed to find runtime handler %s", handler)
	}
	r.storage.mutex.Lock()
	defer r.storage.mutex.Unlock()
	delete(r.storage.sandboxes, request.GetPodSandboxId())
	return &cri.RemovePodSandboxResponse{}, nil
}
