package cli

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"slices"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
)

// pastedSecret is a text that a user may pass by mistake, with the part of it that must not be shown.
type pastedSecret struct{ text, private string }

func pastedSecrets(d desk) map[string]pastedSecret {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	d.must(err)
	der, _ := x509.MarshalECPrivateKey(key)
	scalar, _ := key.Bytes()
	jwk, _ := jose.JSONWebKey{Key: key}.MarshalJSON()
	asPEM := pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})
	body, urlSafe := base64.StdEncoding.EncodeToString(der), base64.RawURLEncoding.EncodeToString(scalar)
	whole := func(text string) pastedSecret { return pastedSecret{text, text} }
	return map[string]pastedSecret{
		"PEM":                 {string(asPEM), body},
		"PEM on one line":     {strings.ReplaceAll(string(asPEM), "\n", `\n`), body},
		"a JWK":               {string(jwk), urlSafe},
		"base64":              whole(body),
		"wrapped base64":      {body[:64] + "\n" + body[64:], body},
		"base64 of PEM":       whole(base64.StdEncoding.EncodeToString(asPEM)),
		"base64 with a dash":  whole("-" + urlSafe),
		"base64 with a slash": whole("/" + base64.StdEncoding.EncodeToString(scalar)),
		"hex":                 whole(hex.EncodeToString(scalar)),
		"a JWT":               {"eyJhbGciOiJFZERTQSJ9.e30." + urlSafe, urlSafe},
		"a pull secret":       {`{"auths": {"r.example": {"auth": "bWU6aHVudGVyMg=="}}}`, "bWU6aHVudGVyMg=="},
		"a manifest":          {"kind: Secret\nstringData:\n  password: correct-horse\n", "correct-horse"},
	}
}

func showsPartOf(output, private string) bool {
	const size = 10
	for start := range len(private) - size + 1 {
		if strings.Contains(strings.ToLower(output), strings.ToLower(private[start:start+size])) {
			return true
		}
	}
	return false
}

func TestNoErrorShowsASecretThatWasPassedAsAnArgument(t *testing.T) {
	d := newGrantDesk(t)
	for name, secret := range pastedSecrets(d) {
		for _, line := range []string{
			"seal --public-key --key @", "seal --public-key --key=@", "seal --key a --key @", "seal --public-key @", "seal a @", "seal @ --key=",
			"@", "help @", "completion @", "render @", "render -f @", "render -f@", "render -f cr.yaml -o @", "check -f @", "plan -f @",
			"initdata -f @", "initdata -f cr.yaml --add-to @", "mirror -f @ --to-dir out", "mirror --from-dir @ --to 127.0.0.1:1",
			"trustee --grant @", "trustee --grant @=a/b/c", "trustee -f cr.yaml --resource @", "trustee -f cr.yaml --snp-digests @",
			"trustee -f cr.yaml --tdx @", "measure --firmware @ --kernel k --cmdline c --vcpus 1", "status --kubeconfig @",
		} {
			args := strings.Fields("ccruntime " + line)
			at := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "@") })
			quoted := strings.Replace(args[at], "@", secret.text, 1)
			forms := [][]string{{quoted}}
			if name == "PEM" {
				forms = append(forms, strings.Fields(quoted)) // A shell splits $KEY that has no quotes.
			}
			for _, form := range forms {
				got := invoke(t, "", slices.Concat(args[:at], form, args[at+1:])...)
				if got.code == 0 || showsPartOf(got.stdout+got.stderr, secret.private) {
					t.Errorf("%s, as in %q: exit code %d, %.150q", name, line, got.code, got.stderr)
				}
			}
		}
	}
}

func TestNoErrorShowsASecretFromAVariableOrTheWrongFile(t *testing.T) {
	d := newGrantDesk(t)
	for name, secret := range pastedSecrets(d) {
		d.write("secret", secret.text)
		t.Setenv("KUBECONFIG", secret.text+strings.Repeat(" ", 300))
		for _, line := range []string{"status", "render -f secret", "initdata -f secret", "trustee -f cr.yaml --snp-digests secret"} {
			got := invoke(t, "", strings.Fields("ccruntime "+line)...)
			if got.code == 0 || showsPartOf(got.stdout+got.stderr, secret.private) {
				t.Errorf("%s, in %q: exit code %d, %.150q", name, line, got.code, got.stderr)
			}
		}
	}
}

func TestAnErrorStillNamesAnOrdinaryFile(t *testing.T) {
	d := newDesk(t)
	d.write("QmFzZTY0TG9va2luZ05hbWU0Mg", "")
	for _, name := range []string{
		"absent.pem", "keys/production/sealing-key-2026", "Keys/ProductionSealingKey2026.pem", t.TempDir() + "/absent", "QmFzZTY0TG9va2luZ05hbWU0Mg",
	} {
		d.run(1, name+": ", "seal --public-key --key", name)
	}
}
