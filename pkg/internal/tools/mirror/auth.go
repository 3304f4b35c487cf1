package mirror

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/types"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

const dockerHub = "docker.io"

// loadKeychain searches every auth file, in podman's order. The library's own
// keychain stops at the first file that exists, but a user who has logged in
// to one registry with docker and to another with podman needs both.
func loadKeychain(explicit string) (authn.Keychain, error) {
	var files []authn.Keychain
	for _, candidate := range authFiles(explicit) {
		data, err := os.ReadFile(candidate)
		if errors.Is(err, fs.ErrNotExist) && candidate != explicit {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading the auth file: %w", err)
		}
		file, err := config.LoadFromReader(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf(`%s is not an auth file like {"auths": {...}}: %w`, candidate, err)
		}
		files = append(files, newAuthFile(file))
	}
	return authn.NewMultiKeychain(files...), nil
}

func authFiles(explicit string) []string {
	var files []string
	add := func(base, rest string) {
		if base != "" {
			files = append(files, base+filepath.FromSlash(rest))
		}
	}
	var configHome, dockerHome string
	if home, err := os.UserHomeDir(); err == nil {
		configHome, dockerHome = filepath.Join(home, ".config"), filepath.Join(home, ".docker")
	}
	add(explicit, "")
	add(os.Getenv("REGISTRY_AUTH_FILE"), "")
	add(os.Getenv("XDG_RUNTIME_DIR"), "/containers/auth.json")
	add(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), configHome), "/containers/auth.json")
	add(cmp.Or(os.Getenv("DOCKER_CONFIG"), dockerHome), "/config.json")
	return files
}

// authFile looks up credentials by repository path, such as quay.io/team, as
// podman does, and then by host, as docker does.
type authFile struct {
	byPath map[string]types.AuthConfig
	byHost *configfile.ConfigFile
}

func newAuthFile(file *configfile.ConfigFile) authFile {
	byPath := maps.Clone(file.AuthConfigs)
	// Hide the entries with a path from docker's library, which would use them for the whole host.
	maps.DeleteFunc(file.AuthConfigs, func(key string, _ types.AuthConfig) bool {
		return strings.Contains(key, "/") && !strings.Contains(key, "://")
	})
	return authFile{byPath, file}
}

// Resolve implements authn.Keychain.
func (f authFile) Resolve(resource authn.Resource) (authn.Authenticator, error) {
	for key := podmanName(resource.String()); key != "."; key = path.Dir(key) {
		if found := authenticator(f.byPath[key]); found != authn.Anonymous {
			return found, nil
		}
	}
	host := resource.RegistryStr()
	if host == name.DefaultRegistry {
		host = authn.DefaultAuthKey
	}
	entry, err := f.byHost.GetAuthConfig(host)
	return authenticator(entry), err
}

func authenticator(entry types.AuthConfig) authn.Authenticator {
	credentials := authn.AuthConfig{
		Username: entry.Username, Password: entry.Password, IdentityToken: entry.IdentityToken, RegistryToken: entry.RegistryToken,
	}
	if credentials == (authn.AuthConfig{}) {
		return authn.Anonymous
	}
	return authn.FromConfig(credentials)
}

// podmanName writes Docker Hub's host as docker.io, as podman and CRI-O do.
func podmanName(repository string) string {
	if rest, ok := strings.CutPrefix(repository, name.DefaultRegistry+"/"); ok {
		return dockerHub + "/" + rest
	}
	return repository
}
