package probe

import (
	"cmp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// CRIOStorageDriver names the driver that CRI-O uses with these configuration files, which are in the order that it reads them.
func CRIOStorageDriver(h *host.Host, crioFiles []string) string {
	// Only the first of these that exists is read.
	storageFile := "/etc/containers/storage.conf"
	if !h.Exists(storageFile) {
		storageFile = "/usr/share/containers/storage.conf"
	}
	driver := crio.Overlay
	for _, name := range append([]string{storageFile}, crioFiles...) {
		var file struct {
			Storage struct {
				Driver string `toml:"driver"`
			} `toml:"storage"`
			CRIO struct {
				Driver string `toml:"storage_driver"`
			} `toml:"crio"`
		}
		if toml.Unmarshal([]byte(strings.TrimPrefix(h.Text(name), "\uFEFF")), &file) == nil {
			driver = cmp.Or(file.CRIO.Driver, file.Storage.Driver, driver)
		}
	}
	if driver == "overlay2" {
		return crio.Overlay // This is an older name of the same driver.
	}
	return driver
}
