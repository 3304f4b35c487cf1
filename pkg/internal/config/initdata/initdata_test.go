package initdata

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
)

// skeleton has the three files, each empty. Kata's own tests give it this digest.
const (
	head           = "version = \"0.1.0\"\nalgorithm = \"sha256\"\n[data]\n"
	skeleton       = head + "\"aa.toml\" = '''\n'''\n\n\"cdh.toml\" = '''\n'''\n\n\"policy.rego\" = '''\n'''\n"
	skeletonDigest = "c6694bb7a29d6f37ec72a15582e004b9f3142159682db8509a304407419a49e5"
)

func compressed(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	writer.Name = "initdata.toml"
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(out.Bytes())
}

func TestTheDigestIsKatasWhateverTheCompression(t *testing.T) {
	for _, value := range []string{compressed(skeleton), Encode(skeleton)} {
		if d, err := Decode(value); err != nil || len(d.Text) != 113 || d.Digest() != skeletonDigest {
			t.Errorf("got %s of %d bytes, %v", d.Digest(), len(d.Text), err)
		}
	}
}

func TestEverySizeSurvivesItsEncoding(t *testing.T) {
	for _, size := range []int{MaxStableBytes - 1, MaxStableBytes, MaxStableBytes + 1, 1 << 20} {
		text := head + "#" + strings.Repeat("x", size-len(head)-1)
		if d, err := Decode(Encode(text)); err != nil || d.Text != text {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestWhatWouldCrashAShimIsRefused(t *testing.T) {
	for value, want := range map[string]string{
		"version = 1": "base64",
		base64.StdEncoding.EncodeToString([]byte(skeleton)):   "gzip",
		Encode(skeleton)[:40]:                                 "whole gzip",
		compressed(strings.Repeat(" ", 5<<20)):                "more than 4 MiB",
		Encode(strings.Replace(skeleton, "sha256", "md5", 1)): "sha256, sha384, sha512",
		Encode(strings.Replace(skeleton, "0.1.0", "1", 1)):    `version = "0.1.0"`,
		Encode(head + "aa.toml = ''"):                         `as in "aa.toml"`,
		Encode(strings.TrimSuffix(head, "[data]\n")):          "no table [data]",
		Encode(head + "a = 'open"):                            "line 4",
	} {
		if _, err := Decode(value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", value, err, want)
		}
	}
}

func FuzzAUsersTextStaysText(f *testing.F) {
	for _, text := range []string{"'''\n[data]\n'policy.rego' = '''x", `"""`, "a\"\nurl = \"b", `\u0027\`, "\x00\r\t\x7f", "\nfirst\n", "é\u2028 $(id)"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || text == "" {
			return // The API holds only UTF-8, and an empty setting is left out.
		}
		built := Build(Settings{URL: text, CAs: []string{text}, Images: Images{
			PolicyURI: text, CredentialsURI: text, CAs: []string{text},
			Proxy: Proxy{text, text, text}, Registries: []Registry{{Source: text, Mirrors: []string{text}}},
		}})
		d, err := Parse(built.Text)
		hasOurFiles := len(d.Files) == 3 && d.Files[policyFile] == agentPolicy(false)
		if err != nil || !hasOurFiles || !d.IsGenerated() {
			t.Fatalf("%v:\n%s", err, built.Text)
		}
		var attester attesterSettings
		var hub hubSettings
		for name, into := range map[string]any{attesterFile: &attester, hubFile: &hub} {
			if err := toml.NewDecoder(strings.NewReader(d.Files[name])).DisallowUnknownFields().Decode(into); err != nil {
				t.Fatalf("%v:\n%s", err, d.Files[name])
			}
		}
		image, registry := hub.Image, hub.Image.Registries.Registry[0]
		got := []string{
			attester.Tokens.KBS.URL, attester.Tokens.KBS.Cert, hub.KBC.URL, hub.KBC.Cert, image.PolicyURI, image.CredentialsURI, image.CAs[0],
			image.Proxy.HTTPS, image.Proxy.HTTP, image.Proxy.Except, registry.Prefix, registry.Location, registry.Mirror[0].Location,
		}
		if slices.ContainsFunc(got, func(value string) bool { return value != text }) {
			t.Errorf("%q reads back as %q", text, got)
		}
	})
}

func document(t *testing.T, attester, hub, policy string) Document {
	t.Helper()
	d, err := Parse(head + fmt.Sprintf("'aa.toml' = %q\n'cdh.toml' = %q\n'policy.rego' = %q\n", attester, hub, policy))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

const (
	goodAttester = "token_configs.kbs.url = 'https://a'\n"
	goodHub      = "kbc.name = 'cc_kbc'\nkbc.url = 'https://a'\n"
	goodPolicy   = `package agent_policy
default CreateSandboxRequest := true
default UpdateInterfaceRequest := true
default UpdateRoutesRequest := true
default CreateContainerRequest := true
default StartContainerRequest := true
default WaitProcessRequest := true
`
)

func TestCheckFindsWhatAGuestWouldMeetInSilence(t *testing.T) {
	for name, tt := range map[string]struct {
		attester, hub, policy, fault, warning string
	}{
		"a sound document":            {goodAttester, goodHub, goodPolicy, "", ""},
		"no broker for the AA":        {"", goodHub, goodPolicy, "[token_configs.kbs]", ""},
		"no kbc":                      {goodAttester, "", goodPolicy, "cc_kbc", ""},
		"broken nested TOML":          {goodAttester, goodHub + "image = [", goodPolicy, "cdh.toml would keep the guest from starting: line 3", ""},
		"another package":             {goodAttester, goodHub, "package policy", "package agent_policy", ""},
		"a rule that every pod needs": {goodAttester, goodHub, strings.Replace(goodPolicy, "Routes", "Route", 1), "", "no rule for UpdateRoutesRequest, so"},
		"a misspelt key":              {goodAttester, goodHub + "kbc.cert = 'x'", goodPolicy, "", `ignores the key "kbc.cert"`},
		"a CA in one file":            {goodAttester, goodHub + "kbc.kbs_cert = 'x'", goodPolicy, "", "both connect"},
		"two brokers":                 {"token_configs.kbs.url = 'https://b'", goodHub, goodPolicy, "", "different key brokers"},
		"a policy that can go":        {goodAttester, goodHub, goodPolicy + "default SetPolicyRequest := true", "", "replace it"},
		"a pointer to a secret": {
			goodAttester, goodHub + "credentials = [{path = '/a', resource_uri = 'kbs:///a/b/c'}]", goodPolicy, "", "no pod starts while"},
		"a private key": {goodAttester + "# -----BEGIN EC PRIVATE KEY----- hunter2", goodHub, goodPolicy, "aa.toml holds a private key", ""},
		"an escaped login": {goodAttester, goodHub + `image.image_pull_proxy.https_proxy = "http://u:hunter2\u0040p"`,
			goodPolicy, "user name or password", ""},
		"an inline auth file": {
			goodAttester, goodHub + `image.sigstore_config = '{"auths": {"r": {"auth": "hunter2"}}}'`, goodPolicy, "a registry login", ""},
		"a password in Rego": {goodAttester, goodHub, goodPolicy + `data := {"password": "hunter2"}`, "policy.rego holds a password", ""},
		"genpolicy's variables": {
			goodAttester, goodHub, goodPolicy + `data := {"Env": ["TOKEN=$(validate-from-secret)"], "source": "/var/run/secrets/token"}`, "", ""},
	} {
		found := document(t, tt.attester, tt.hub, tt.policy).Check()
		for want, got := range map[*string][]string{&tt.fault: found.Faults, &tt.warning: found.Warnings} {
			if text := strings.Join(got, "\n"); (*want == "") != (text == "") || !strings.Contains(text, *want) || strings.Contains(text, "hunter2") {
				t.Errorf("%s: got %q, want %q", name, text, *want)
			}
		}
	}
}

func TestAPolicyThatMayAllowExecIsNotCalledNoExec(t *testing.T) {
	const refuses = goodPolicy + "default ExecProcessRequest := false\n"
	for text, want := range map[string]bool{
		Build(Settings{}).Text: true, Build(Settings{AllowAll: true}).Text: false, document(t, "", "", refuses).Text: true,
		document(t, "", "", refuses+"ExecProcessRequest if { input.process.Args == [\"true\"] }").Text: false,
	} {
		if got := Describe(text).NoExec; got != want {
			t.Errorf("got %t for:\n%s", got, text)
		}
	}
}

func TestResourcesAreThoseOfTheGuestsOwnBroker(t *testing.T) {
	d := document(t, "", goodHub+`credentials = [{resource_uri = "kbs:///a/b/c"}]
image = {image_security_policy_uri = "kbs:///a/b/a", sigstore_config_uri = "file:///a/b", registry_configuration_uri = "kbs:///a/b/c"}`, "")
	if got := d.Resources(); !slices.Equal(got, []kbs.Resource{"a/b/a", "a/b/c"}) {
		t.Errorf("got %q", got)
	}
}
