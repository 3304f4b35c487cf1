package mirror

import (
	"encoding/base64"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// logins is an auth file with a user, whose password is "secret", for each key.
func logins(file string, keysAndUsers ...string) payload.Entry {
	var entries []string
	for i := 0; i < len(keysAndUsers); i += 2 {
		auth := base64.StdEncoding.EncodeToString([]byte(keysAndUsers[i+1] + ":secret"))
		entries = append(entries, fmt.Sprintf(`%q: {"auth": %q}`, keysAndUsers[i], auth))
	}
	return payload.File(file, `{"auths": {`+strings.Join(entries, ",")+`}}`)
}

func TestEveryAuthFileIsSearchedInOrder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_RUNTIME_DIR", filepath.Join(home, "run"))
	t.Setenv("REGISTRY_AUTH_FILE", filepath.Join(home, "variable.json"))
	check(t, payload.WriteEntries(home, []payload.Entry{
		logins("flag.json", "a.test", "flag"),
		logins("variable.json", "a.test", "variable", "b.test", "variable"),
		logins("run/containers/auth.json", "b.test", "run", "c.test", "run", "e.test/team", "team", "docker.io/team", "hub-team"),
		logins(".config/containers/auth.json", "c.test", "config", "d.test", "config"),
		logins(".docker/config.json", "d.test", "docker", "https://e.test", "docker", authn.DefaultAuthKey, "hub"),
	}))
	keys := must(loadKeychain(filepath.Join(home, "flag.json")))
	for repository, want := range map[string]string{
		"a.test/image": "flag", "b.test/image": "variable", "c.test/image": "run", "d.test/image": "config",
		"e.test/team/image": "team", "e.test/other/image": "docker", "team/image": "hub-team", "image": "hub", "f.test/image": "",
	} {
		if got := must(must(keys.Resolve(must(name.NewRepository(repository)))).Authorization()).Username; got != want {
			t.Errorf("%s: got user %q, want %q", repository, got, want)
		}
	}
}

func TestRegistriesThatNeedALogin(t *testing.T) {
	s, dir := newSite(t, smallImage("payload")), t.TempDir()
	s.source.RequireLogin("reader", "secret")
	s.target.RequireLogin("writer", "secret")
	_, err := s.Find(t.Context(), s.cr, "")
	wantError(t, err, payloadField, "--authfile")

	check(t, payload.WriteEntries(dir, []payload.Entry{logins("auth.json", s.source.Host, "reader", s.target.Host, "writer")}))
	s.Mirror = must(New(Options{AuthFile: filepath.Join(dir, "auth.json"), Progress: io.Discard}))
	s.push(t, s.set(t))
}

func TestABadAuthFileIsNamed(t *testing.T) {
	dir := t.TempDir()
	check(t, payload.WriteEntries(dir, []payload.Entry{payload.File("broken.json", "kind: Secret")}))
	for _, file := range []string{"broken.json", "absent.json"} {
		_, err := New(Options{AuthFile: filepath.Join(dir, file)})
		wantError(t, err, file)
	}
}
