package initdata

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
)

// These types have every key that guest-components 0.21 reads. A guest ignores any other in silence.

type logSettings struct {
	Level string `toml:"level"`
}

type attesterSettings struct {
	Tokens struct {
		KBS struct {
			URL          string `toml:"url"`
			Cert         string `toml:"cert"`
			KeyAlgorithm string `toml:"tee_key_algorithm"`
		} `toml:"kbs"`
		Service struct {
			URL string `toml:"url"`
		} `toml:"coco_as"`
	} `toml:"token_configs"`
	EventLog struct {
		PCR     int  `toml:"init_pcr"`
		Enabled bool `toml:"enable_eventlog"`
	} `toml:"eventlog_config"`
	Log logSettings `toml:"log"`
}

type hubSettings struct {
	Socket string `toml:"socket"`
	KBC    struct {
		Name string `toml:"name"`
		URL  string `toml:"url"`
		Cert string `toml:"kbs_cert"`
	} `toml:"kbc"`
	Credentials []struct {
		Path string `toml:"path"`
		URI  string `toml:"resource_uri"`
	} `toml:"credentials"`
	Image            *imageSettings `toml:"image"`
	SkipVerification bool           `toml:"skip_sealed_secret_verification"`
	Log              logSettings    `toml:"log"`
}

type imageSettings struct {
	WorkDir        string   `toml:"work_dir"`
	PolicyURI      string   `toml:"image_security_policy_uri"`
	Policy         string   `toml:"image_security_policy"`
	SigstoreURI    string   `toml:"sigstore_config_uri"`
	Sigstore       string   `toml:"sigstore_config"`
	CredentialsURI string   `toml:"authenticated_registry_credentials_uri"`
	RegistriesURI  string   `toml:"registry_configuration_uri"`
	Downloads      int      `toml:"max_concurrent_layer_downloads_per_image"`
	CAs            []string `toml:"extra_root_certificates"`
	Proxy          *struct {
		HTTPS  string `toml:"https_proxy"`
		HTTP   string `toml:"http_proxy"`
		Except string `toml:"no_proxy"`
	} `toml:"image_pull_proxy"`
	Registries struct {
		Search   []string `toml:"unqualified-search-registries"`
		Registry []struct {
			location
			Prefix  string     `toml:"prefix"`
			Blocked bool       `toml:"blocked"`
			Mirror  []location `toml:"mirror"`
		} `toml:"registry"`
	} `toml:"registry_config"`
}

type location struct {
	Location string `toml:"location"`
	Insecure bool   `toml:"insecure"`
}

// hub is as much of the data hub's file as can be read. Check reports the rest.
func (d Document) hub() (settings hubSettings) {
	_ = toml.Unmarshal([]byte(d.Files[hubFile]), &settings)
	return settings
}

// settings reads back what Build wrote into the data hub's file.
func (d Document) settings() Settings {
	hub := d.hub()
	settings := Settings{URL: hub.KBC.URL, CAs: []string{hub.KBC.Cert}}
	image := hub.Image
	if image == nil {
		return settings
	}
	settings.Images = Images{PolicyURI: image.PolicyURI, Policy: image.Policy, CredentialsURI: image.CredentialsURI, CAs: image.CAs}
	if image.Proxy != nil {
		settings.Images.Proxy = Proxy(*image.Proxy)
	}
	for _, written := range image.Registries.Registry {
		registry := Registry{Source: written.Prefix}
		for _, mirror := range written.Mirror {
			registry.Mirrors = append(registry.Mirrors, mirror.Location)
			registry.Insecure = mirror.Insecure
		}
		settings.Images.Registries = append(settings.Images.Registries, registry)
	}
	return settings
}

// Broker is the one from which the guest fetches its resources.
func (d Document) Broker() kbs.Broker {
	hub := d.hub()
	return kbs.Broker{URL: hub.KBC.URL, CAs: hub.KBC.Cert}
}

// Mirrored lists the prefixes of the images for which the guest has mirrors. It is not complete if the guest fetches more.
func (d Document) Mirrored() (prefixes []string, isComplete bool) {
	image := d.hub().Image
	if image == nil {
		return nil, true
	}
	for _, registry := range image.Registries.Registry {
		prefixes = append(prefixes, cmp.Or(registry.Prefix, registry.Location))
	}
	return prefixes, image.RegistriesURI == ""
}

// HasImageSettings reports whether the guest will ignore those on its kernel command line.
func (d Document) HasImageSettings() bool { return d.hub().Image != nil }

// HasImageProxy reports whether the document names a proxy for pulls.
func (d Document) HasImageProxy() bool {
	image := d.hub().Image
	return image != nil && image.Proxy != nil
}

// NeedsBrokerToBoot reports whether the guest fetches resources as it starts, so that no sandbox comes up without them.
func (d Document) NeedsBrokerToBoot() bool { return len(d.hub().Credentials) > 0 }

// Resources are those that the guest itself fetches, sorted. A key broker must allow them, or no image is pulled.
func (d Document) Resources() []kbs.Resource {
	hub := d.hub()
	uris := hub.credentialURIs()
	if image := hub.Image; image != nil {
		uris = append(uris, image.PolicyURI, image.SigstoreURI, image.RegistriesURI)
		uris = append(uris, keyPaths([]byte(image.Policy))...)
	}
	return brokerResources(uris)
}

// ImagePolicyResource is empty unless the guest fetches its image policy from the key broker.
func (d Document) ImagePolicyResource() kbs.Resource {
	if image := d.hub().Image; image != nil && strings.HasPrefix(image.PolicyURI, kbs.Scheme) {
		resource, _ := kbs.ParseResource(image.PolicyURI)
		return resource
	}
	return ""
}

// Credentials are those of the Resources that are secret.
func (d Document) Credentials() []kbs.Resource { return brokerResources(d.hub().credentialURIs()) }

func (hub hubSettings) credentialURIs() (uris []string) {
	for _, credential := range hub.Credentials {
		uris = append(uris, credential.URI)
	}
	if hub.Image != nil {
		uris = append(uris, hub.Image.CredentialsURI)
	}
	return uris
}

func brokerResources(uris []string) (resources []kbs.Resource) {
	for _, uri := range uris {
		if resource, err := kbs.ParseResource(uri); err == nil && strings.HasPrefix(uri, kbs.Scheme) {
			resources = append(resources, resource)
		}
	}
	slices.Sort(resources)
	return slices.Compact(resources)
}
