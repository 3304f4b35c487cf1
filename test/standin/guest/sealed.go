// Package guest stands in for the part of a confidential guest that opens sealed secrets.
package guest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// OpenSealed checks a sealed secret as guest-components 0.21 does, and returns the
// resource that it points to. keys holds the key broker's public JWKs, by URI.
func OpenSealed(sealed string, keys map[string]string) (string, error) {
	parts := strings.Split(sealed, ".")
	if len(parts) != 4 || parts[0] != "sealed" {
		return "", errors.New("it is not sealed.HEADER.PAYLOAD.SIGNATURE")
	}
	var header struct{ Alg, Kid string }
	var jwk struct{ Kty, Crv, X, Y string }
	var pointer struct {
		Version, Type, Provider, Name string
		Settings                      *struct{} `json:"provider_settings"`
		Annotations                   *struct{}
	}
	if err := errors.Join(json.Unmarshal(decode(parts[1]), &header), json.Unmarshal(decode(parts[2]), &pointer), json.Unmarshal([]byte(keys[header.Kid]), &jwk)); err != nil {
		return "", err
	}
	signature := decode(parts[3])
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), slices.Concat([]byte{4}, decode(jwk.X), decode(jwk.Y)))
	if err != nil || header.Alg != "ES256" || jwk.Kty != "EC" || jwk.Crv != "P-256" || len(signature) != 64 {
		return "", errors.New("it is not signed with ES256")
	}
	signed := sha256.Sum256([]byte(parts[1] + "." + parts[2]))
	if !ecdsa.Verify(key, signed[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])) {
		return "", errors.New("its signature is wrong")
	}
	if pointer.Version != "0.1.0" || pointer.Type != "vault" || pointer.Provider != "kbs" || pointer.Settings == nil || pointer.Annotations == nil {
		return "", fmt.Errorf("it does not point to a key broker: %+v", pointer)
	}
	return pointer.Name, nil
}

// decode gives nothing for text that is not base64url without padding.
func decode(text string) []byte {
	if data, err := base64.RawURLEncoding.DecodeString(text); err == nil {
		return data
	}
	return nil
}
