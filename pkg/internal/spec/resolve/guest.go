package resolve

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// This file checks the fields that initdata is built from. What it makes of them is part of
// the initdata's stored format. Its messages quote no address, which may hold a password.

func resolveGuestSettings(f *Findings, given *v1beta1.Attestation, confidential []nodespec.Class) initdata.Settings {
	path := attestationPath.Child("kbs")
	settings := initdata.Settings{AllowAll: given.AgentPolicy == v1beta1.AgentAllowAll}
	if given.KBS != nil {
		settings.URL = resolveBrokerURL(f, given.KBS.URL, path.Child("url"))
		settings.CAs = resolveCertificates(f, given.KBS.CABundle, path.Child("caBundle"))
	}
	if len(settings.CAs) > 0 && strings.HasPrefix(settings.URL, "http://") {
		f.warn(path.Child("caBundle"), "has no effect, because the URL is plain HTTP: start the URL with https://")
	}
	if given.Images != nil {
		settings.Images = resolveGuestImages(f, given.Images, confidential)
	}
	if given.KBS == nil && len(initdata.Build(settings).Resources()) > 0 {
		f.refuse(path, "is required, because spec.attestation.images names a resource of the key broker: give its url")
	}
	return settings
}

// resolveWebAddress returns nil unless the text is an HTTP or HTTPS URL that is fit to be public.
func resolveWebAddress(f *Findings, text, example string, path *field.Path) *url.URL {
	address, err := url.Parse(text)
	switch {
	case strings.Contains(text, "@"):
		f.refuse(path, "holds a user name or password, and initdata is public: use an address that needs none")
	case err != nil, address.Hostname() == "", !strings.HasPrefix(text, "http://") && !strings.HasPrefix(text, "https://"):
		f.refuse(path, "is not an http:// or https:// URL: write it like %s", example)
	case strings.ContainsAny(text, "?#"):
		f.refuse(path, "must end before any ? or #: write it like %s", example)
	default:
		return address
	}
	return nil
}

func resolveBrokerURL(f *Findings, given string, path *field.Path) string {
	text := strings.TrimRight(strings.TrimSpace(given), "/")
	address := resolveWebAddress(f, text, "https://kbs.example.com", path)
	if address == nil {
		return ""
	}
	if strings.Contains(address.Path+"/", "/kbs/v0/") {
		f.refuse(path, "must end before /kbs/v0, which the guest adds")
	}
	if ip, _ := netip.ParseAddr(address.Hostname()); ip.IsLoopback() || address.Hostname() == "localhost" {
		f.warn(path, "points at the guest itself, where no key broker runs: give the address at which a pod reaches it")
	}
	return text
}

var (
	pemStart  = []byte("-----BEGIN ")
	lineSpace = regexp.MustCompile(`(?m)^[ \t\x{FEFF}]+`)
)

// resolveCertificates returns each one as PEM in its usual form, so that comments, indents and line ends do not change a digest.
func resolveCertificates(f *Findings, bundle string, path *field.Path) (certificates []string) {
	if strings.TrimSpace(bundle) == "" {
		return nil
	}
	if what := initdata.CredentialIn(bundle); what != "" {
		f.refuse(path, "holds %s, and initdata is public: give only the CA's certificate, and treat what was there as leaked if it reached a cluster", what)
		return nil
	}
	text, hasCA := lineSpace.ReplaceAll([]byte(bundle), nil), false
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			f.refuse(path, "block %d is not a certificate (%v): give only certificates", len(certificates)+1, err)
			return nil
		}
		hasCA = hasCA || certificate.IsCA
		certificates = append(certificates, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes})))
	}
	switch begun := bytes.Count(text, pemStart); {
	case begun == 0:
		f.refuse(path, "is not PEM: give the text that starts with -----BEGIN CERTIFICATE-----, not its base64 or a file's name")
	case begun != len(certificates):
		f.refuse(path, "has a certificate that is cut short, or has lost its line ends: paste it whole, in a YAML block that starts with |")
	case !hasCA:
		f.warn(path, "holds no CA, so guests may not accept it, and each renewal changes the initdata's digest: give the CA that signed the server's certificate")
	}
	return certificates
}

func resolveGuestImages(f *Findings, given *v1beta1.GuestImages, confidential []nodespec.Class) initdata.Images {
	path := attestationPath.Child("images")
	images := initdata.Images{
		PolicyURI:      resolveGuestURI(f, given.PolicyURI, path.Child("policyURI")),
		Policy:         resolveImagePolicy(f, given, path.Child("policy")),
		CredentialsURI: resolveGuestURI(f, given.CredentialsURI, path.Child("credentialsURI")),
		CAs:            resolveCertificates(f, given.CABundle, path.Child("caBundle")),
	}
	for i, entry := range given.Mirrors {
		entryPath := path.Child("mirrors").Index(i)
		checkImagePrefix(f, entry.Source, entryPath.Child("source"))
		for j, mirror := range entry.Mirrors {
			checkImagePrefix(f, mirror, entryPath.Child("mirrors").Index(j))
		}
		images.Registries = append(images.Registries, initdata.Registry{Source: entry.Source, Mirrors: entry.Mirrors, Insecure: entry.Insecure})
	}
	// A guest takes the longest source that matches, so their order has no meaning.
	slices.SortFunc(images.Registries, func(a, b initdata.Registry) int { return strings.Compare(a.Source, b.Source) })
	if given.Proxy != nil {
		images.Proxy = resolveGuestProxy(f, given.Proxy, path.Child("proxy"))
	} else if !reflect.ValueOf(images).IsZero() {
		images.Proxy = resolveRestatedProxy(f, confidential, path.Child("proxy"))
	}
	return images
}

// resolveImagePolicy returns the policy with no spaces, so that its layout does not change the initdata's digest.
func resolveImagePolicy(f *Findings, given *v1beta1.GuestImages, path *field.Path) string {
	if given.Policy == "" {
		return ""
	}
	var policy initdata.ImagePolicy
	var compact bytes.Buffer
	err := errors.Join(json.Unmarshal([]byte(given.Policy), &policy), json.Compact(&compact, []byte(given.Policy)))
	if err != nil || len(policy.Default) == 0 || policy.Transports == nil {
		f.refuse(path, `is not a containers-policy.json that a guest can read: give JSON with both "default" and "transports"`)
	} else if given.PolicyURI != "" {
		f.refuse(path, "is set together with policyURI: keep one")
	}
	return compact.String()
}

func resolveGuestURI(f *Findings, given string, path *field.Path) string {
	uri := strings.TrimSpace(given)
	if uri == "" || strings.HasPrefix(uri, "file:///") {
		return uri
	}
	resource, err := kbs.ParseResource(uri)
	if err != nil {
		// The user may have pasted the credentials themselves.
		f.refuse(path, "must be the file's location, not its content: store it in the key broker, and write %sREPOSITORY/TYPE/TAG", kbs.Scheme)
	}
	return resource.URI()
}

var imagePrefix = regexp.MustCompile(`^` + hostPart + `(\.` + hostPart + `)*(:[0-9]+)?(/` + namePart + `)*$`)

func checkImagePrefix(f *Findings, prefix string, path *field.Path) {
	if !imagePrefix.MatchString(prefix) {
		f.refuse(path, "is not the start of an image's name: write a registry and perhaps a path, such as mirror.example.com:5000/quay, with no scheme, login, tag or last /")
	}
}

func resolveGuestProxy(f *Findings, given *v1beta1.GuestProxy, path *field.Path) initdata.Proxy {
	proxy := initdata.Proxy{HTTPS: strings.TrimSpace(given.HTTPSProxy), HTTP: strings.TrimSpace(given.HTTPProxy), Except: strings.TrimSpace(given.NoProxy)}
	for name, address := range map[string]string{"httpsProxy": proxy.HTTPS, "httpProxy": proxy.HTTP} {
		if address != "" {
			resolveWebAddress(f, address, "http://proxy.example.com:3128", path.Child(name))
		}
	}
	return proxy
}

// resolveRestatedProxy is the one on the guests' kernel command line, which they ignore once their initdata has any image setting.
func resolveRestatedProxy(f *Findings, confidential []nodespec.Class, path *field.Path) (proxy initdata.Proxy) {
	for i, class := range confidential {
		own := initdata.Proxy{HTTPS: class.HTTPSProxy, Except: class.NoProxy}
		switch {
		case strings.Contains(own.HTTPS, "@"):
			f.refuse(path, "is needed, because other image settings make guests ignore AGENT_HTTPS_PROXY, whose password cannot be copied to public initdata: give a proxy that needs none, or {} for no proxy")
		case i > 0 && own != proxy:
			f.refuse(path, "is needed, because the confidential classes share one initdata and differ in AGENT_HTTPS_PROXY or AGENT_NO_PROXY: give the proxy for all, or {} for none")
		}
		proxy = own
	}
	return proxy
}
