package probe

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// CRIOStorage is where CRI-O keeps its containers.
type CRIOStorage struct {
	Driver string
	// Dir is the driver's own directory.
	Dir string
}

// olderOverlay is an older name of the overlay driver. It names the directory only if CRI-O's own files give it.
const olderOverlay = "overlay2"

// ReadCRIOStorage takes CRI-O's configuration files in the order that it reads them.
func ReadCRIOStorage(h *host.Host, crioFiles []string) CRIOStorage {
	// Only the first of these that exists is read.
	storageFile := "/etc/containers/storage.conf"
	if !h.Exists(storageFile) {
		storageFile = "/usr/share/containers/storage.conf"
	}
	driver, root := crio.Overlay, "/var/lib/containers/storage"
	for _, name := range append([]string{storageFile}, crioFiles...) {
		var file struct {
			Storage struct {
				Driver string `toml:"driver"`
				Root   string `toml:"graphroot"`
			} `toml:"storage"`
			CRIO struct {
				Driver string `toml:"storage_driver"`
				Root   string `toml:"root"`
			} `toml:"crio"`
		}
		if toml.Unmarshal([]byte(strings.TrimPrefix(h.Text(name), "\uFEFF")), &file) == nil {
			if file.Storage.Driver == olderOverlay {
				file.Storage.Driver = crio.Overlay
			}
			driver = cmp.Or(file.CRIO.Driver, file.Storage.Driver, driver)
			root = cmp.Or(file.CRIO.Root, file.Storage.Root, root)
		}
	}
	storage := CRIOStorage{Driver: driver, Dir: path.Join(root, driver)}
	if driver == olderOverlay {
		storage.Driver = crio.Overlay
	}
	return storage
}

// PrivateMount returns the overlay driver's directory if that is a mount from which no other propagates, and otherwise "".
func (s CRIOStorage) PrivateMount(h *host.Host) string {
	dir, err := h.Resolve(s.Dir)
	if s.Driver != crio.Overlay || err != nil {
		return ""
	}
	escaped := mountPointEscaper.Replace(dir)
	// The last mount on a directory hides the earlier ones.
	for _, line := range slices.Backward(strings.Split(h.Text("/proc/1/mountinfo"), "\n")) {
		fields := strings.Fields(line)
		if len(fields) <= mountPointField || fields[mountPointField] != escaped {
			continue
		}
		if strings.Contains(line, " shared:") {
			return ""
		}
		return dir
	}
	return ""
}

// The form of mountinfo.
const mountPointField = 4

var mountPointEscaper = strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`)
