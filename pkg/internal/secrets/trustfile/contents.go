package trustfile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/seal"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/trustee"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

// Contents are those of a key broker's resources.
type Contents map[kbs.Resource][]byte

// AdminKey is the path that the files give, or empty if they give none.
func (s Set) AdminKey() (path string, err error) {
	for _, file := range s {
		if file.AdminKey == "" {
			continue
		}
		if path != "" && path != file.locate(file.AdminKey) {
			return "", file.fault("adminKey", errors.New("another trust file names another key: keep one, or give --admin-key"))
		}
		path = file.locate(file.AdminKey)
	}
	return path, nil
}

// PublicContents are those that need no file: the keys that `ccruntime protect` sealed with, and what the canaries fetch.
func PublicContents(trust trustee.Trust) Contents {
	contents := Contents{}
	for _, grant := range trust.Grants {
		if slices.Contains(grant.Resources, kbs.Canary) {
			contents[kbs.Canary] = []byte("pong")
		}
		pod, _ := workload.Of(grant.InitData)
		for _, key := range pod.SealKeys {
			// The path follows from the key, so one team's manifest cannot replace another's resource.
			if key.Resource == seal.KeyResource([]byte(key.JWK)) {
				contents[key.Resource] = []byte(key.JWK)
			}
		}
	}
	return contents
}

// AddContents reads the files' secrets and files. Of the Secrets' values it takes those that some guest is granted.
func (s Set) AddContents(contents Contents, trust trustee.Trust) error {
	granted := trust.Granted()
	for _, file := range s {
		own := Contents{}
		for i, secrets := range file.Secrets {
			found, err := load(file.locate(secrets.File), secrets.parse)
			if err != nil {
				return file.fault(fmt.Sprintf("secrets[%d]", i), fmt.Errorf("%w; to push without the secrets, pass --no-secrets", err))
			}
			maps.DeleteFunc(found, func(resource kbs.Resource, _ []byte) bool { return !slices.Contains(granted, resource) })
			if err := own.merge(found); err != nil {
				return file.fault("secrets", err)
			}
		}
		files, err := file.readFiles(func(kbs.Resource) bool { return true })
		if err != nil {
			return err
		}
		if err := errors.Join(own.merge(files), contents.merge(own)); err != nil {
			return fmt.Errorf("%s: %w", file.path, err)
		}
	}
	return nil
}

func (c Contents) merge(more Contents) error {
	for _, resource := range slices.Sorted(maps.Keys(more)) {
		if present, isTaken := c[resource]; isTaken && !bytes.Equal(present, more[resource]) {
			return fmt.Errorf("%s is given two different values: keep one, or rename a Secret", resource)
		}
		c[resource] = more[resource]
	}
	return nil
}

func (s Secrets) parse(manifest []byte) (Contents, error) {
	objects, err := input.Objects(manifest)
	if err != nil {
		return nil, err
	}
	contents := Contents{}
	for _, object := range objects {
		var secret corev1.Secret
		if !object.IsCore("Secret") || object.ParameterInContent() != nil {
			continue
		}
		if err := object.Into(&secret); err != nil {
			return nil, fmt.Errorf("%s/%s: %w", object.Kind, object.Name(), err)
		}
		for key, value := range seal.Values(&secret) {
			if resource, err := seal.ResourceOf(&secret, key, s.Repository); err == nil && !seal.IsSealed(string(value)) {
				contents[resource] = value
			}
		}
	}
	if len(contents) == 0 {
		return nil, errors.New("it has no Secret in the clear: name the file that `ccruntime protect` was given, and not its output")
	}
	return contents, nil
}

// readFiles takes each file's bytes as they are.
func (f File) readFiles(isWanted func(kbs.Resource) bool) (Contents, error) {
	contents := Contents{}
	for _, path := range slices.Sorted(maps.Keys(f.Files)) {
		resource, err := kbs.ParseResource(path)
		if err == nil && isWanted(resource) {
			// The name is not quoted, because the user may have written the secret itself.
			if contents[resource], err = readFile(f.locate(f.Files[path]), input.Read); err != nil {
				err = fmt.Errorf("the file of %s: %w", resource, err)
			}
		}
		if err != nil {
			return nil, f.fault("files", err)
		}
	}
	return contents, nil
}

// imagePolicies are those that the guests fetch, so far as the files have them. They are public.
func (s Set) imagePolicies(grants []trustee.Grant) (Contents, error) {
	isPolicy := func(resource kbs.Resource) bool {
		return slices.ContainsFunc(grants, func(g trustee.Grant) bool { return g.InitData.ImagePolicyResource() == resource })
	}
	policies := Contents{}
	for _, file := range s {
		found, err := file.readFiles(isPolicy)
		if err != nil {
			return nil, err
		}
		maps.Copy(policies, found)
	}
	return policies, nil
}
