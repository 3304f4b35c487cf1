// Package sealcmd is `ccruntime seal`.
package sealcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/seal"
)

type sealCommand struct {
	keyFile, keyResource, namespace string
	entries                         []string
	printsPublicKey                 bool
}

// New returns the command.
func New() *cobra.Command {
	var s sealCommand
	cmd := &cobra.Command{
		Use:   "seal (NAME --key-resource PATH --from-resource KEY=PATH | --public-key) --key FILE",
		Short: "Write a Secret whose values a guest fetches from the key broker",
		Long: `Write a Kubernetes Secret of signed sealed secrets. Each value only points to a resource of
the key broker. The guest checks the signature, attests, and gives the container the resource
in its place, in a variable or a file. It needs no cluster, and never sees the resource.

If that fails, the container still starts, with the text "sealed." at the start of the value.`,
		Example: `  # Once: make a key, and store its public half in the key broker as default/keys/seal
  openssl ecparam -genkey -name prime256v1 -noout -out seal.pem
  ccruntime seal --key seal.pem --public-key > seal.jwk

  ccruntime seal app --key seal.pem --key-resource default/keys/seal \
    --from-resource password=default/app/key | oc apply -f -`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return s.run(cmd, strings.Join(args, "")) },
	}
	flags := cmd.Flags()
	flags.Var(command.FileFlag{Path: &s.keyFile}, "key", "the private P-256 key that signs, as PEM or a JWK; - is stdin")
	flags.StringVar(&s.keyResource, "key-resource", "", "the `REPOSITORY/TYPE/TAG` at which the key broker has the public key")
	flags.StringArrayVar(&s.entries, "from-resource", nil, "`KEY=REPOSITORY/TYPE/TAG` gives the Secret a key that stands for that resource; may be repeated")
	flags.StringVarP(&s.namespace, "namespace", "n", "", "the Secret's namespace (default: none is written)")
	flags.BoolVar(&s.printsPublicKey, "public-key", false, "print the public key for the key broker instead, as a JWK")
	cobra.CheckErr(cmd.MarkFlagRequired("key"))
	return cmd
}

// sealedEntry is one key of the Secret.
type sealedEntry struct {
	key      string
	resource kbs.Resource
}

func parseSealedEntry(text string) (sealedEntry, error) {
	key, path, _ := strings.Cut(text, "=")
	resource, err := kbs.ParseResource(path)
	if err != nil || len(validation.IsConfigMapKey(key)) > 0 {
		// It is not quoted, because the user may have given the secret itself.
		return sealedEntry{}, errors.New("write KEY=REPOSITORY/TYPE/TAG, such as password=default/app/key; the secret itself goes only to the key broker")
	}
	return sealedEntry{key, resource}, nil
}

func (s *sealCommand) run(cmd *cobra.Command, name string) error {
	describesSecret := name+s.keyResource+s.namespace != "" || len(s.entries) > 0
	describesWholeSecret := name != "" && s.keyResource != "" && len(s.entries) > 0
	asksForBoth := s.printsPublicKey && describesSecret
	asksForNeither := !s.printsPublicKey && !describesWholeSecret
	if asksForBoth || asksForNeither {
		return command.UsageError(errors.New("give either a NAME with --key-resource and --from-resource, or --public-key"))
	}
	key, err := command.LoadText(cmd, s.keyFile, seal.ParseKey)
	if err != nil {
		return err
	}
	var output []byte
	if s.printsPublicKey {
		output = append(key.Public(), '\n')
	} else {
		output, err = s.secret(cmd, name, key)
	}
	if err == nil {
		_, err = cmd.OutOrStdout().Write(output)
	}
	return err
}

func (s *sealCommand) secret(cmd *cobra.Command, name string, key seal.Key) ([]byte, error) {
	entries, entriesErr := command.ParseEach("from-resource", s.entries, parseSealedEntry)
	publicKey, keyErr := command.ParseEach("key-resource", []string{s.keyResource}, kbs.ParseResource)
	err := errors.Join(entriesErr, keyErr, command.CheckName("NAME", name, validation.IsDNS1123Subdomain))
	if s.namespace != "" {
		err = errors.Join(err, command.CheckName("--namespace", s.namespace, validation.IsDNS1123Label))
	}
	if err != nil {
		return nil, err
	}
	secret := corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name},
		Type: corev1.SecretTypeOpaque, StringData: map[string]string{},
	}
	needed := []string{string(publicKey[0])}
	for _, entry := range entries {
		if secret.StringData[entry.key] != "" {
			return nil, command.UsageError(fmt.Errorf("--from-resource: the key %s is given twice", entry.key))
		}
		secret.StringData[entry.key] = key.Seal(entry.resource, publicKey[0])
		needed = append(needed, string(entry.resource))
	}
	slices.Sort(needed)
	cmd.PrintErrf("The key broker must allow these: ccruntime trustee --grant MANIFEST=%[1]s\nFor a trial: ccruntime trustee --resource %[1]s\n",
		strings.Join(slices.Compact(needed), ","))
	return yaml.Marshal(secret)
}
