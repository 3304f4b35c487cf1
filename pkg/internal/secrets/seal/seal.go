// Package seal writes sealed secrets. One holds no secret: it is a signed pointer
// to a key broker's resource, which the guest replaces with the resource itself.
package seal

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"strings"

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

func (k Key) jwk() *jose.JSONWebKey {
	return &jose.JSONWebKey{Key: k.private.Public(), Algorithm: string(jose.ES256), Use: "sig"}
}

// Public is the JWK that a guest fetches from the key broker, to check the signature.
func (k Key) Public() []byte { return must(k.jwk().MarshalJSON()) }

// Resource is where `ccruntime protect` has guests look for the key's Public.
func (k Key) Resource() kbs.Resource { return KeyResource(k.Public()) }

// KeyResource names a public key after its content, so that a new key takes no other's place.
func KeyResource(public []byte) kbs.Resource {
	sum := sha256.Sum256(public)
	return kbs.Resource(keyDirectory + hex.EncodeToString(sum[:16]))
}

const keyDirectory = "default/seal-keys/"

// IsKeyResource reports whether a path is one of those that KeyResource gives.
func IsKeyResource(resource kbs.Resource) bool {
	return strings.HasPrefix(string(resource), keyDirectory)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("a P-256 key can always sign and be written: %v", err))
	}
	return value
}

const prefix = "sealed."

type header struct {
	Algorithm jose.SignatureAlgorithm `json:"alg"`
	KeyID     string                  `json:"kid"`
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
// The same key gives the same text, because a policy pins it.
func (k Key) Seal(resource, publicKey kbs.Resource) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode(must(json.Marshal(header{jose.ES256, publicKey.URI()}))) + "." +
		encode(must(json.Marshal(pointer{Version: "0.1.0", Type: "vault", Name: resource.URI(), Provider: "kbs"})))
	digest := sha256.Sum256([]byte(signed))

	// With no source of randomness, Sign follows RFC 6979.
	var signature struct{ R, S *big.Int }
	must(asn1.Unmarshal(must(k.private.Sign(nil, digest[:], crypto.SHA256)), &signature))
	const size = 32
	return prefix + signed + "." + encode(append(signature.R.FillBytes(make([]byte, size)), signature.S.FillBytes(make([]byte, size))...))
}

// IsSealed reports whether a guest would try to open a value.
func IsSealed(value string) bool { return strings.HasPrefix(value, prefix) }

// Read returns the resources that a guest fetches to open a sealed value. It does not check the signature.
func Read(value string) (resource, publicKey kbs.Resource, err error) {
	var target pointer
	signed, err := jose.ParseSignedCompact(strings.TrimSpace(strings.TrimPrefix(value, prefix)), []jose.SignatureAlgorithm{jose.ES256})
	if err == nil && json.Unmarshal(signed.UnsafePayloadWithoutVerification(), &target) == nil {
		resource, _ = kbs.ParseResource(target.Name)
		publicKey, _ = kbs.ParseResource(signed.Signatures[0].Header.KeyID)
	}
	if resource == "" || publicKey == "" {
		return "", "", errors.New(`a value starts with "sealed.", and is not a signed pointer to a key broker: give the secret itself, or make one with ` + "`ccruntime seal`")
	}
	return resource, publicKey, nil
}
