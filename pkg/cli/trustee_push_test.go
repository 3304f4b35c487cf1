package cli

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/test/standin/trustee"
)

const (
	platformTrust = `kind: Trust
version: 1
name: platform
adminKey: broker/admin.key
runtimes: [{file: cr.yaml, payload: payload}]
snpFirmware: [{bootloader: 10, tee: 0, snp: 25, microcode: 84}]
`
	shopTrust = `kind: Trust
version: 1
name: shop
workloads: [{file: ../protected.yaml, resources: [shop/db/password, shop/db/user]}]
secrets: [{file: ../app.yaml}]
`
	pushAll = "trustee push -f trust.yaml -f teams"
)

// withBroker goes as far as the push, with a trust file for the platform and one for a team.
func (d desk) withBroker() *trustee.Broker {
	broker := trustee.Listen(d.T)
	d.withApp(broker.URL, appImage)
	broker.Serve("broker")
	d.write("protected.yaml", d.run(0, "", protectApp))
	d.must(os.Mkdir("teams", 0o700))
	d.write("trust.yaml", platformTrust)
	d.write("teams/shop.yaml", shopTrust)
	return broker
}

func TestAPushStoresThePolicyThenTheValuesThenTheSecrets(t *testing.T) {
	d := newDesk(t)
	broker := d.withBroker()
	got := invoke(t, "", strings.Fields("ccruntime "+pushAll)...)
	if got.code != 0 || strings.Contains(got.stdout+got.stderr, "sesame") || strings.Contains(got.stderr, "warning") {
		t.Fatalf("got %+v", got)
	}
	key := d.described(d.read("protected.yaml")).SealKeys[0]
	want := []string{"resource-policy", "reference-value", "resource/default/ccruntime/canary", "resource/" + string(key.Resource),
		"resource/shop/db/password", "resource/shop/db/user"}
	if !slices.Equal(broker.Posted(), want) {
		t.Errorf("got %q", broker.Posted())
	}
	for path, content := range map[string]string{"shop/db/password": "open\n\nsesame\n", "shop/db/user": "admin", string(key.Resource): key.JWK} {
		if broker.Stored("resource/"+path) != content {
			t.Errorf("%s is %q", path, broker.Stored("resource/"+path))
		}
	}
	digest := strings.TrimSpace(d.run(0, "", "initdata -f protected.yaml -o digest"))
	launchDigest := strings.TrimSpace(d.run(0, "", "measure -f cr.yaml --payload payload"))
	if !strings.Contains(broker.Stored("resource-policy"), digest) || broker.Stored("reference-value/snp_launch_measurement") != `["`+launchDigest+`"]` {
		t.Errorf("the policy is:\n%s", broker.Stored("resource-policy"))
	}
}

func TestAPushThatWouldEndAnotherTeamsGrantsSendsNothing(t *testing.T) {
	d := newDesk(t)
	broker := d.withBroker()
	d.run(0, "", pushAll)
	sent := len(broker.Posted())
	if d.run(1, "the grants of shop would end", "trustee push -f trust.yaml"); len(broker.Posted()) != sent {
		t.Errorf("it sent %q", broker.Posted()[sent:])
	}
	d.write("all.yaml", strings.Replace(platformTrust, "\nname", "\ninclude: [teams/*.yaml]\nname", 1))
	d.run(0, "Stored shop/db/user", "trustee push -f all.yaml")
	if d.run(0, "", "trustee push -f trust.yaml --drop shop"); strings.Contains(broker.Stored("resource-policy"), "password") {
		t.Error("the team's grant is still there")
	}
}

func TestATrustFileCoversTheOldAndTheNewRevision(t *testing.T) {
	d := newDesk(t)
	d.withBroker()
	d.write("new.yaml", strings.Replace(d.read("cr.yaml"), "shim: qemu-snp}", "shim: qemu-snp, kataConfig: 'hypervisor.qemu.enable_iommu = true'}, {name: kata-qemu-tdx}", 1))
	d.write("trust.yaml", strings.Replace(platformTrust, "payload}]", "payload, vcpus: 2}, {file: new.yaml, payload: payload}]", 1)+"tdxXFAM: [E702060000000000]\n")
	values := d.run(0, "", "trustee -f trust.yaml -f teams -o values")
	tdx := d.report("measure -f new.yaml --payload payload --tee tdx")
	wanted := strings.Fields(d.run(0, "", "measure -f cr.yaml --payload payload --vcpus 1-2") + d.run(0, "", "measure -f new.yaml --payload payload"))
	for _, value := range append(wanted, tdx.MRTD, tdx.RTMR1, tdx.RTMR2, "e702060000000000") {
		if strings.Count(values, value) != 1 {
			t.Errorf("%s is not there once:\n%s", value, values)
		}
	}
	if manifests := d.run(0, "", "trustee -f trust.yaml -f teams"); !strings.Contains(manifests, "name: seal-keys") || strings.Contains(manifests, "sesame") {
		t.Errorf("got:\n%s", manifests)
	}
}

func TestAPushRefusesBeforeItSendsAnything(t *testing.T) {
	d := newDesk(t)
	broker := d.withBroker()
	d.run(0, "", "trustee init --output-dir other --url https://example.com")
	for _, tt := range []struct{ file, old, replacement, refusal string }{
		{"trust.yaml", "version: 1", "version: 2", "use a newer ccruntime"},
		{"trust.yaml", "version: 1", `version: "1"`, "write a whole number"},
		{"trust.yaml", "snpFirmware", "snpFirmwre", `did you mean "snpFirmware"`},
		{"trust.yaml", "snpFirmware", "#", "kata-secret needs snpFirmware"},
		{"trust.yaml", ", microcode: 84", "", "snpFirmware[0]: give"},
		{"trust.yaml", "name: platform", "name: shop", "both have the name shop"},
		{"trust.yaml", "broker/admin.key", "broker/seal.key", "not a private Ed25519 key"},
		{"trust.yaml", "broker/admin.key", "other/admin.key", "answered 401"},
		{"teams/shop.yaml", ", shop/db/user", "", "has a sealed value for shop/db/user"},
		{"teams/shop.yaml", "../protected.yaml", "../app.yaml", "name the output of `ccruntime protect`"},
		{"teams/shop.yaml", "../app.yaml", "../protected.yaml", "no Secret in the clear"},
		{"teams/shop.yaml", "secrets:", "files: {shop/db/user: ../cr.yaml}\nsecrets:", "two different values"},
		{"cr.yaml", "  attestation:\n", "  attestation:\n    allowPodsWithoutInitData: true\n", "not locked"},
		{"cr.yaml", "shim: qemu-snp}", "shim: qemu-snp, debug: true}", "--allow-debug-guests"},
	} {
		original := d.read(tt.file)
		d.write(tt.file, strings.Replace(original, tt.old, tt.replacement, 1))
		d.run(1, tt.refusal, pushAll)
		d.write(tt.file, original)
	}
	d.run(1, "plain HTTP", pushAll+" --url http://kbs.invalid")
	if len(broker.Posted()) > 0 {
		t.Errorf("it sent %q", broker.Posted())
	}
}

func TestInitWritesPrivateFilesAndNeverReplacesAKey(t *testing.T) {
	d := newDesk(t)
	const initialize = "trustee init --output-dir broker --url https://kbs.example.com:8443"
	d.run(0, "", initialize)
	before := map[string]string{}
	d.must(filepath.WalkDir("broker", func(name string, entry fs.DirEntry, err error) error {
		info, statErr := os.Stat(name)
		d.must(errors.Join(err, statErr))
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", name, info.Mode())
		}
		if !entry.IsDir() {
			before[name] = d.read(name)
		}
		return nil
	}))
	for _, name := range []string{"ca.key", "admin.key", "seal.key"} {
		if strings.Contains(d.read("broker/broker.yaml"), base64.StdEncoding.EncodeToString([]byte(d.read("broker/"+name)))) {
			t.Errorf("the manifests have %s", name)
		}
	}

	d.must(os.Remove("broker/admin.key"))
	d.run(0, "Kept broker/ca.key", initialize)
	for name, content := range before {
		isNew := slices.Contains([]string{"tls.pem", "admin.key", "admin.pem", "broker.yaml"}, filepath.Base(name))
		if (d.read(name) != content) != isNew {
			t.Errorf("%s: want changed to be %t", name, isNew)
		}
	}
	d.must(os.Remove("broker/ca.key"))
	d.run(1, "has no ca.key beside it", initialize)
	d.run(2, "--url", "trustee init --output-dir broker --url http://kbs.example.com")
}
