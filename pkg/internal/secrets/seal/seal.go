// Package seal writes sealed secrets. One holds no secret: it is a signed pointer
// to a key broker's resource, which the guest replaces with the resource itself.
package seal

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"

	"github.com/go-jose/go-jose/v4"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
)

// Key signs sealed secrets. A guest accepts only ES256.
type Key struct{ private *ecdsa.PrivateKey }

// ParseKey reads a private P-256 key: a JWK, or PEM as OpenSSL writes it.
func ParseKey(text []byte) (Key, error) {
	var jwk jose.JSONWebKey
	// A text in none of the forms leaves no key, which is reported below.
	_ = jwk.UnmarshalJSON(text)
	key := jwk.Key
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		switch block.Type {
		case "EC PRIVATE KEY":
			key, _ = x509.ParseECPrivateKey(block.Bytes)
		case "PRIVATE KEY":
			key, _ = x509.ParsePKCS8PrivateKey(block.Bytes)
		}
	}
	private, _ := key.(*ecdsa.PrivateKey)
	if private == nil || private.Curve != elliptic.P256() {
		return Key{}, errors.New("is not a private P-256 key, as PEM with no passphrase or as a JWK: " +
			"make one with `openssl ecparam -genkey -name prime256v1 -noout`")
	}
	return Key{private}, nil
}

// Public is the JWK that a guest fetches from the key broker, to check the signature.
func (k Key) Public() ([]byte, error) {
	return jose.JSONWebKey{Key: k.private.Public(), Algorithm: string(jose.ES256), Use: "sig"}.MarshalJSON()
}

// pointer is the payload of a sealed secret of the type vault.
type pointer struct {
	Version     string   `json:"version"`
	Type        string   `json:"type"`
	Name        string   `json:"name"`
	Provider    string   `json:"provider"`
	Settings    struct{} `json:"provider_settings"`
	Annotations struct{} `json:"annotations"`
}

// Seal returns the text that stands for a resource. publicKey is the resource that holds the key's Public.
func (k Key) Seal(resource, publicKey kbs.Resource) (string, error) {
	payload, err := json.Marshal(pointer{Version: "0.1.0", Type: "vault", Name: resource.URI(), Provider: "kbs"})
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: k.private, KeyID: publicKey.URI()}}, nil)
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	compact, err := signed.CompactSerialize()
	return "sealed." + compact, err
}
