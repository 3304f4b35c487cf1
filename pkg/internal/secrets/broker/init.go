// Package broker sets up a Trustee key broker, and gives it a policy, reference values and resources. It follows Trustee 0.21.
package broker

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/outfile"
)

// Setup describes a broker.
type Setup struct {
	// URL is where the guests reach it.
	URL *url.URL
	// Namespace and Image are for the manifests.
	Namespace, Image string
	// VerifiesGPUs has it ask NVIDIA's service about the evidence of GPUs.
	VerifiesGPUs bool
}

// ParseURL reads a broker's address.
func ParseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "https" || address.Hostname() == "" || strings.TrimRight(text, "/") != "https://"+address.Host {
		return nil, errors.New("give https:// and the name or address at which pods reach the broker, with a port if you like, and nothing more")
	}
	address.Path = ""
	return address, nil
}

func (s Setup) port() string { return cmp.Or(s.URL.Port(), "443") }

// socket is where the broker listens on a plain host.
func (s Setup) socket() string {
	host := s.URL.Hostname()
	if net.ParseIP(host) == nil {
		host = "0.0.0.0"
	}
	return net.JoinHostPort(host, s.port())
}

// Written is one file of the directory.
type Written struct {
	Path string
	// IsKept is true if it was there already, and is as it was.
	IsKept bool
}

// directory holds a broker's files. Only their owner can read them.
type directory struct {
	dir     string
	written []Written
	// contents has each file that has been kept or written, by name.
	contents map[string][]byte
}

const (
	refuseAll = "# Written by ccruntime trustee init. No guest gets anything until `ccruntime trustee push`.\npackage policy\n\ndefault allow := false\n"
	// policyFile is where, in its storage, Trustee keeps the policy. If there is none, it starts with one that is open to any TEE.
	policyFile = "kbs/resource-policy.rego"
)

// Init writes the keys, and a broker that refuses everything. It keeps each key that is there, and renews the TLS certificate.
func Init(dir string, setup Setup) ([]Written, error) {
	d := &directory{dir: dir, contents: map[string][]byte{}}
	if err := d.writeKeys(setup.URL.Hostname()); err != nil {
		return d.written, err
	}
	manifests, manifestsErr := setup.manifests(d.contents)
	block, blockErr := attestationBlock(setup.URL.String(), d.contents["ca.pem"])
	if err := errors.Join(manifestsErr, blockErr); err != nil {
		return d.written, err
	}
	// The user may have edited the first, and the broker writes to the second.
	_, configErr := d.keepOrMake("kbs.toml", func() ([]byte, error) { return setup.config(setup.socket(), ".", "data") })
	_, policyErr := d.keepOrMake("data/"+policyFile, func() ([]byte, error) { return []byte(refuseAll), nil })
	_, ignoreErr := d.keepOrMake(".gitignore", func() ([]byte, error) { return []byte("*\n"), nil })
	err := errors.Join(configErr, policyErr, ignoreErr, d.write("broker.yaml", manifests), d.write("attestation.yaml", block))
	return d.written, err
}

func (d *directory) writeKeys(host string) error {
	ca, err := d.issuer("ca")
	if err != nil {
		return err
	}
	_, tokenErr := d.issuer("token")
	_, sealErr := d.key("seal.key", newP256)
	server, serverErr := d.key("tls.key", newP256)
	admin, adminErr := d.key("admin.key", newEd25519)
	if err := errors.Join(tokenErr, sealErr, serverErr, adminErr); err != nil {
		return err
	}
	certificate, certificateErr := ca.serverCertificate(host, server.Public())
	public, publicErr := x509.MarshalPKIXPublicKey(admin.Public())
	if err := errors.Join(certificateErr, publicErr); err != nil {
		return err
	}
	return errors.Join(d.write("tls.pem", certificate), d.write("admin.pem", asPEM("PUBLIC KEY", public)))
}

// attestationBlock is indented, so that it can be appended to a CcRuntime whose spec comes last.
func attestationBlock(address string, ca []byte) ([]byte, error) {
	text, err := yaml.Marshal(struct {
		Attestation v1beta1.Attestation `json:"attestation"`
	}{v1beta1.Attestation{KBS: &v1beta1.KeyBroker{URL: address, CABundle: string(ca)}, CanaryResource: v1beta1.ResourcePath(kbs.Canary)}})
	var block []byte
	for line := range strings.Lines(string(text)) {
		block = append(block, "  "+line...)
	}
	return block, err
}

func (d *directory) path(name string) string { return filepath.Join(d.dir, filepath.FromSlash(name)) }

func (d *directory) has(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil
}

func (d *directory) keepOrMake(name string, makeContent func() ([]byte, error)) ([]byte, error) {
	content, err := os.ReadFile(d.path(name))
	if err == nil {
		d.written, d.contents[name] = append(d.written, Written{d.path(name), true}), content
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	if content, err = makeContent(); err != nil {
		return nil, err
	}
	return content, d.write(name, content)
}

func (d *directory) write(name string, content []byte) error {
	file := outfile.File{Path: d.path(name), Data: content}
	if err := os.MkdirAll(filepath.Dir(file.Path), 0o700); err != nil {
		return err
	}
	// A file that was replaced would keep its permissions.
	if err := os.Remove(file.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := outfile.CreatePrivate(file); err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	d.written, d.contents[name] = append(d.written, Written{Path: file.Path}), content
	return nil
}
