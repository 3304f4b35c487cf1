package nodespec

import (
	"bytes"
	_ "embed"
	"path"
	"strings"
	"testing"
)

//go:embed testdata/v1.json
var versionOne []byte

func TestVersionOneKeepsItsBytes(t *testing.T) {
	spec, err := Decode(versionOne)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(spec.Encode(), versionOne) {
		t.Errorf("this would reboot every node:\n%s", spec.Encode())
	}
}

func TestDecodeRefuses(t *testing.T) {
	for name, test := range map[string]struct{ old, new, want string }{
		"a newer format":          {`"version": 1`, `"version": 5, "more": 1`, "newer installer"},
		"no version":              {`"version": 1,`, ``, "render -o nodespec"},
		"YAML":                    {`{`, `kind: CcRuntime`, "not a node spec"},
		"an unknown field":        {`"debug"`, `"verbose"`, "verbose"},
		"a path as a name":        {`"kata-qemu"`, `"kata-../../etc"`, "classes[0].name"},
		"a repeated class":        {`"kata-qemu-snp"`, `"kata-qemu"`, "twice"},
		"TOML in a name":          {`"nydus"`, `"a\"\n[b]"`, "classes[1].snapshotter"},
		"a kernel parameter":      {`:3128`, `:3128 init=/bin/sh`, "classes[1].httpsProxy"},
		"broken TOML":             {`= 2`, `=`, "classes[0].kataConfig"},
		"a rule for another path": {`/opt/kata/libexec`, `/opt/kata/../../etc`, "fileContexts[0].path"},
		"a semanage command":      {`"bin_t"`, `"bin_t\nlogin -D"`, "fileContexts[0].type"},
		"a table as a workload":   {`"userns"`, `"a]\n[b"`, "workloads[0].name"},
		"a huge file":             {`{`, `{` + strings.Repeat(" ", MaxSize), "4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Decode(bytes.Replace(versionOne, []byte(test.old), []byte(test.new), 1))
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(versionOne)
	f.Fuzz(func(t *testing.T, data []byte) {
		spec, err := Decode(data)
		if err != nil {
			return
		}
		for _, class := range spec.Classes {
			if path.Dir(path.Join("/dir", class.Shim().Name)) != "/dir" {
				t.Errorf("the shim %q is not a plain name", class.Shim().Name)
			}
		}
		if again, err := Decode(spec.Encode()); err == nil && again.Revision() != spec.Revision() {
			t.Errorf("the revision of %s is not stable", data)
		}
	})
}
