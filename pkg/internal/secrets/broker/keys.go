package broker

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"
)

func newP256() (crypto.Signer, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

func newEd25519() (crypto.Signer, error) {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	return key, err
}

func asPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func parseKey(text []byte) (crypto.Signer, error) {
	if block, _ := pem.Decode(text); block != nil {
		key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if signer, canSign := key.(crypto.Signer); canSign {
			return signer, nil
		}
	}
	return nil, errors.New("is not a private key as PKCS #8 PEM: restore it, or delete it to have a new one made")
}

// key returns the directory's key of that name, which it makes if there is none.
func (d *directory) key(name string, generate func() (crypto.Signer, error)) (crypto.Signer, error) {
	text, err := d.keepOrMake(name, func() ([]byte, error) {
		key, err := generate()
		if err != nil {
			return nil, err
		}
		der, err := x509.MarshalPKCS8PrivateKey(key)
		return asPEM("PRIVATE KEY", der), err
	})
	if err != nil {
		return nil, err
	}
	key, err := parseKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.path(name), err)
	}
	return key, nil
}

// issuer is a certificate that signs itself, and its key.
type issuer struct {
	certificate *x509.Certificate
	key         crypto.Signer
}

func newCertificate(commonName string, years int) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: commonName}, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature,
		NotBefore: now.Add(-time.Hour), NotAfter: now.AddDate(years, 0, 0), // A guest's clock may be a little behind.
	}
}

// issuer returns the one in NAME.key and NAME.pem, and makes what is missing.
func (d *directory) issuer(name string) (issuer, error) {
	keyFile, certificateFile := name+".key", name+".pem"
	if d.has(certificateFile) && !d.has(keyFile) {
		return issuer{}, fmt.Errorf("%s has no %s beside it: restore that, or delete both to have new ones made", d.path(certificateFile), keyFile)
	}
	key, err := d.key(keyFile, newP256)
	if err != nil {
		return issuer{}, err
	}
	text, err := d.keepOrMake(certificateFile, func() ([]byte, error) {
		own := newCertificate("ccruntime key broker "+name, 10)
		own.IsCA, own.KeyUsage = true, own.KeyUsage|x509.KeyUsageCertSign
		der, err := x509.CreateCertificate(rand.Reader, own, own, key.Public(), key)
		return asPEM("CERTIFICATE", der), err
	})
	if err != nil {
		return issuer{}, err
	}
	if block, _ := pem.Decode(text); block != nil {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			return issuer{certificate, key}, nil
		}
	}
	return issuer{}, fmt.Errorf("%s is not a certificate: restore it, or delete it to have a new one made", d.path(certificateFile))
}

// serverCertificate is valid for a year.
func (i issuer) serverCertificate(host string, key crypto.PublicKey) ([]byte, error) {
	server := newCertificate("ccruntime key broker", 1)
	server.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if ip := net.ParseIP(host); ip != nil {
		server.IPAddresses = []net.IP{ip}
	} else {
		server.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, server, i.certificate, key, i.key)
	return asPEM("CERTIFICATE", der), err
}
