package resolve

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

var (
	//go:embed testdata/ca.pem
	testCA string
	//go:embed testdata/initdata.toml
	everySettingsDocument string
)

const (
	broker     = "kbs: {url: 'https://kbs.example.com'}"
	privateKey = `"-----BEGIN PRIVATE KEY-----\nsecret@\n-----END PRIVATE KEY-----"`
	brokerPath = "spec.attestation.kbs"
	imagesPath = "spec.attestation.images"
)

// attesting is a spec with a confidential class, and more fields for its config.
func attesting(attestation string, more ...string) string {
	if !strings.Contains(strings.Join(more, ""), "runtimeClasses") {
		more = append(more, "runtimeClasses: [{name: kata-qemu-snp}]")
	}
	return config(strings.Join(more, ", ")) + "\nattestation: {" + attestation + "}"
}

func withImages(fields string, more ...string) string {
	return attesting(broker+", images: {"+fields+"}", more...)
}

func withCA(bundle string) string {
	return attesting(fmt.Sprintf("kbs: {url: 'https://kbs.example.com', caBundle: %q}", bundle))
}

func agentProxy(value string) string {
	return "environmentVariables: [{name: AGENT_HTTPS_PROXY, value: '" + value + "'}]"
}

func ownDocument(hub string) string {
	const head = "version = '0.1.0'\nalgorithm = 'sha384'\n[data]\n'aa.toml' = \"token_configs.kbs.url = 'https://a'\"\n" +
		"'policy.rego' = '''package agent_policy\ndefault AllowRequestsFailingPolicy := true'''\n"
	return fmt.Sprintf("initData: %q", head+`'cdh.toml' = """`+"kbc = {name = 'cc_kbc', url = 'https://a'}\n"+hub+`"""`)
}

var everySetting = attesting(fmt.Sprintf(`kbs: {url: 'https://kbs.example.com:8443', caBundle: %[1]q}, agentPolicy: NoExec, canaryResource: default/canary/ping,
  images: {policyURI: 'kbs:///default/images/policy', credentialsURI: default/images/auth, caBundle: %[1]q,
    proxy: {httpsProxy: 'http://proxy.example.com:3128', httpProxy: 'http://proxy.example.com:3129', noProxy: '.example.com,10.0.0.0/8'},
    mirrors: [{source: quay.io/example, mirrors: ['a.example.com:5000/quay', b.example.com]}, {source: docker.io, mirrors: [c.example.com], insecure: true}]}`, testCA))

var attestationRefusals = []expectation{
	{attesting("kbs: {url: kbs.example.com}"), brokerPath + ".url", "https://kbs.example.com"},
	{attesting("kbs: {url: 'https://admin:secret@kbs.example.com'}"), brokerPath + ".url", "user name or password"},
	{attesting("kbs: {url: 'https://kbs.example.com?token=1'}"), brokerPath + ".url", "before any ?"},
	{attesting("kbs: {url: 'https://kbs.example.com/kbs/v0/'}"), brokerPath + ".url", "which the guest adds"},
	{attesting("kbs: {url: 'https://a', caBundle: " + privateKey + "}"), brokerPath + ".caBundle", "private key"},
	{withCA("LS0tLS1CRUdJTi"), brokerPath + ".caBundle", "not its base64"},
	{withCA(strings.ReplaceAll(testCA, "\n", " ")), brokerPath + ".caBundle", "lost its line ends"},
	{withCA(testCA + testCA[:200]), brokerPath + ".caBundle", "cut short"},
	{withCA("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"), brokerPath + ".caBundle", "block 1 is not a certificate"},
	{attesting(broker + ", canaryResource: default/ping"), "spec.attestation.canaryResource", "REPOSITORY/TYPE/TAG"},
	{attesting(broker + ", canaryResource: 'default/../$(id)'"), "spec.attestation.canaryResource", "REPOSITORY/TYPE/TAG"},
	{attesting(broker, "payloadImage: 'quay.io/kata-deploy:3.19.0'"), "spec.attestation", "3.20 or later"},
	{withImages(`credentialsURI: '{"auths": {"a": {"auth": "secret@"}}}'`), imagesPath + ".credentialsURI", "not its content"},
	{withImages("proxy: {httpsProxy: 'user:secret@proxy:3128'}"), imagesPath + ".proxy.httpsProxy", "user name or password"},
	{withImages("proxy: {noProxy: 'http://user:secret@a'}"), "spec.attestation", "user name or password"},
	{withImages("mirrors: [{source: quay.io, mirrors: ['https://a']}]"), imagesPath + ".mirrors[0].mirrors[0]", "no scheme"},
	{withImages("mirrors: [{source: 'user:secret@quay.io', mirrors: [a]}]"), imagesPath + ".mirrors[0].source", "login"},
	{withImages(`policy: '{"default": [{"type": "reject"}]}'`), imagesPath + ".policy", `both "default" and "transports"`},
	{withImages(`policyURI: a/b/c, policy: '{"default": [{"type": "reject"}], "transports": {}}'`), imagesPath + ".policy", "keep one"},
	{attesting("allowPodsWithoutInitData: true, images: {credentialsURI: a/b/c}"), "spec.attestation.kbs", "names a resource of the key broker"},
	{withImages("policyURI: a/b/c", agentProxy("http://user:secret@proxy")), imagesPath + ".proxy", "password cannot be copied"},
	{
		withImages("policyURI: a/b/c", agentProxy("qemu-snp=http://a;qemu-tdx=http://b"), "runtimeClasses: [{name: kata-qemu-snp}, {name: kata-qemu-tdx}]"),
		imagesPath + ".proxy", "share one initdata",
	},
	{attesting("initData: H4sIAAAA"), "spec.attestation.initData", "is not initdata"},
	{attesting(ownDocument("image.image_pull_proxy.https_proxy = 'user:secret@proxy'")), "spec.attestation.initData", "proxy's login"},
	{attesting(broker, `runtimeClasses: [{name: kata-qemu-snp-runtime-rs, kataConfig: "hypervisor.qemu.initdata = 'a'"}]`), firstClass + ".kataConfig", "keep one"},
	{
		attesting(ownDocument("# "+strings.Repeat("x", 40<<10)), "runtimeClasses: [{name: kata-qemu-snp}, {name: kata-qemu-tdx}]"),
		"spec.attestation", "fewer confidential classes",
	},
}

var attestationWarnings = []expectation{
	{attesting("kbs: {url: 'http://kbs.example.com'}"), "spec.attestation", "plain HTTP"},
	{attesting("kbs: {url: 'https://localhost:8080'}"), brokerPath + ".url", "the guest itself"},
	{attesting(broker + ", agentPolicy: AllowAll"), "spec.attestation", "allows exec"},
	{attesting(broker, "runtimeClasses: [{name: kata-qemu}]"), "spec.attestation", "no class is confidential"},
	{attesting(broker, custom), "spec.attestation", "--add-to"},
	{attesting(broker+", canaryResource: a/b/c") + "\nrollout: {canary: {disabled: true}}", "spec.attestation.canaryResource", "disabled"},
	{attesting(ownDocument("image.image_policy_uri = 'kbs:///a/b/c'")), "spec.attestation.initData", "image.image_policy_uri"},
	{attesting(ownDocument("image.sigstore_config_uri = 'kbs:///a/b/c'"), agentProxy("http://a")), "spec.attestation.initData", "image_pull_proxy"},
	{
		withImages("credentialsURI: a/b/c", `runtimeClasses: [{name: kata-qemu-snp, kataConfig: "hypervisor.qemu.kernel_params = 'cgroup_no_v1=all agent.image_policy_file=kbs:///a/b/c'"}]`),
		firstClass + ".kataConfig", "agent.image_policy_file has no effect",
	},
}

// People pin these digests in their key brokers, and the drop-in's bytes decide whether nodes reboot. Never change a figure here.
func TestInitDataKeepsItsBytes(t *testing.T) {
	r := clean(t, everySetting)
	if diff := cmp.Diff(everySettingsDocument, r.Attestation.InitData.Text); diff != "" {
		t.Error(diff)
	}
	allowAll, _ := Resolve(parse(t, attesting(broker+", agentPolicy: AllowAll")))
	for name, pair := range map[string][2]string{
		"every setting":   {r.Attestation.InitData.Digest(), "1ebfded012fc813f551e25eeeeb656f06b739b187a2450c9d8544f7a01d432a1"},
		"a broker alone":  {clean(t, attesting(broker)).Attestation.InitData.Digest(), "8126957371688f4e9e3dc5765aaf4db81807b647819d3a5a69c13a825922d51e"},
		"AllowAll":        {allowAll.Attestation.InitData.Digest(), "2dbee3c9e4fd930545c89ddf851da7e3273c8e63332245a20aea911ff65e459e"},
		"CRI-O's drop-in": {fmt.Sprintf("%x", sha256.Sum256(crio.DropIn(r.Spec, r.Spec.Handlers(), crio.Overlay))), "bcb0b69a43e1fb8c583f4ca9f7e0cd8ea70d0ecb4592112e42825d4cc688d6c9"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s: the digest is %s, and was %s", name, pair[0], pair[1])
		}
	}
}

func TestHowASettingIsWrittenDoesNotChangeTheDigest(t *testing.T) {
	for name, pair := range map[string][2]string{
		"Windows line ends":        {withCA(testCA), withCA("\uFEFF" + strings.ReplaceAll(testCA, "\n", "\r\n"))},
		"openssl's text":           {withCA(testCA), withCA("subject=CN = ca\n\n" + strings.TrimSpace(testCA))},
		"an indent":                {withCA(testCA), withCA("  " + strings.ReplaceAll(testCA, "\n", "\n  "))},
		"a last slash":             {attesting(broker), attesting("kbs: {url: ' https://kbs.example.com/'}")},
		"defaults that are stated": {attesting(broker), attesting(broker + ", agentPolicy: NoExec, images: {}, canaryResource: a/b/c")},
		"a resource's scheme":      {withImages("policyURI: a/b/c"), withImages("policyURI: 'kbs:///a/b/c'")},
		"the order of sources": {
			withImages("mirrors: [{source: a, mirrors: [m]}, {source: b, mirrors: [n1]}]"), withImages("mirrors: [{source: b, mirrors: [n1]}, {source: a, mirrors: [m]}]"),
		},
		"a proxy that image settings would hide": {withImages("policyURI: a/b/c, proxy: {httpsProxy: 'http://p'}"), withImages("policyURI: a/b/c", agentProxy("http://p"))},
		"a proxy that nothing hides":             {attesting(broker), attesting(broker, agentProxy("http://user:secret@p"))},
	} {
		if diff := cmp.Diff(clean(t, pair[0]).Attestation.InitData.Text, clean(t, pair[1]).Attestation.InitData.Text); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestOnlyInitDataThatAClassGetsChangesTheNodes(t *testing.T) {
	plain, _ := Resolve(parse(t, attesting(broker, "runtimeClasses: [{name: kata-qemu}]")))
	if plain.Spec.Revision() != clean(t, "{}").Spec.Revision() {
		t.Error("plain classes got a new revision")
	}
	r := clean(t, attesting(broker))
	if r.Spec.Revision() != clean(t, attesting(broker+", canaryResource: a/b/c")).Spec.Revision() {
		t.Error("canaryResource made a new revision")
	}
	// Otherwise an install from the first release would take the edit for an update that it has not accepted.
	if decoded, err := nodespec.Decode(r.Spec.Encode()); err != nil || decoded.Version != nodespec.Version || decoded.InitData != r.Attestation.InitData.Text {
		t.Errorf("the node spec reads back as %+v, %v", decoded, err)
	}
}

func TestWholeInitDataKeepsItsBytesAndItsAlgorithm(t *testing.T) {
	cr := parse(t, attesting(ownDocument("\r\n# é \t\n")))
	r, _ := Resolve(cr)
	if r.Spec.InitData != cr.Spec.Attestation.InitData || len(r.Attestation.InitData.Digest()) != 96 {
		t.Errorf("got %+v", r.Attestation)
	}
}
