//go:build samples

package kataconfig

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// eachConfig also looks into the archives that a payload of Kata 4 holds.
func eachConfig(archive io.Reader, take func(name string, config []byte)) error {
	for files := tar.NewReader(archive); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name, isConfig := strings.CutPrefix(path.Base(header.Name), "configuration-")
		if strings.HasSuffix(name, ".tar.zst") {
			inner, _ := zstd.NewReader(files) // Only an option could be wrong.
			err = eachConfig(inner, take)
			inner.Close()
		} else if isConfig && header.Typeflag == tar.TypeReg {
			var config []byte
			config, err = io.ReadAll(files)
			take(strings.TrimSuffix(name, ".toml"), config)
		}
		if err != nil {
			return err
		}
	}
}

// The payloads in the directory CCRUNTIME_PAYLOADS have Kata's own configurations.
func TestWhatIsAssumedOfAShimIsWhatKataShips(t *testing.T) {
	for _, version := range []string{"3.23.0", "3.27.0", "4.1.0"} {
		file, err := os.Open(filepath.Join(os.Getenv("CCRUNTIME_PAYLOADS"), "kata-deploy-"+version+".tar.gz"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		archive, err := gzip.NewReader(file)
		if err != nil {
			t.Fatal(err)
		}
		compared := 0
		err = eachConfig(archive, func(name string, config []byte) {
			if shim := kata.Lookup(name); shim.Known && shim.NeedsKVM() {
				compareWithShipped(t, shim, kata.ParseRelease(version), config)
				compared++
			}
		})
		if err != nil || compared < 10 {
			t.Errorf("%s: compared %d configurations: %v", version, compared, err)
		}
	}
}

func compareWithShipped(t *testing.T, shim kata.Shim, release kata.Release, config []byte) {
	assumed := ShippedVM(shim, release)
	shipped := assumed.With(shim, config)
	plainly := func(vm VM) VM {
		vm.SharedFS = string(result.SupportIf(vm.SharesFiles(shim)))
		vm.EmptyDirMode, vm.Network = strings.TrimPrefix(vm.EmptyDirMode, "shared-fs"), strings.TrimPrefix(vm.Network, "tcfilter")
		return vm
	}
	if plainly(assumed) != plainly(shipped) {
		t.Errorf("%s in %s: assumed %+v, shipped %+v", shim.Name, release, assumed, shipped)
	}
	effect, err := Read(shim, config, nil)
	if err != nil || effect.Features.Of(result.Seccomp) == result.Supported {
		t.Errorf("%s in %s: %v, %v", shim.Name, release, effect.Features, err)
	}
	for _, setting := range ShippedAnnotations(shim, release) {
		if !slices.Contains(effect.Annotations, setting) {
			t.Errorf("%s in %s does not enable %s", shim.Name, release, setting)
		}
	}
}
