package mirror

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	ggcr "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

// signedBy has the shape of cosign's manifest: a layer for each key, with the signature in an annotation.
func signedBy(keys ...string) v1.Image {
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	for _, key := range keys {
		image = must(mutate.Append(image, mutate.Addendum{
			Layer:       static.NewLayer([]byte(`{"critical": {}}`), "application/vnd.dev.cosign.simplesigning.v1+json"),
			Annotations: map[string]string{"dev.cosignproject.cosign/signature": key},
		}))
	}
	return image
}

func cosignTag(subject artifact, suffix string) string {
	return "kata/payload:sha256-" + must(subject.Digest()).Hex + suffix
}

// attach pushes an OCI referrer to the source. As in a Sigstore bundle, its configuration is the empty one.
func (s *site) attach(t *testing.T, subject artifact, text string) artifact {
	t.Helper()
	repository := must(name.NewRepository(s.source.Host + "/kata/payload"))
	var parts []v1.Descriptor
	for _, blob := range []v1.Layer{static.NewLayer([]byte("{}"), "application/vnd.oci.empty.v1+json"), static.NewLayer([]byte(text), bundleType)} {
		check(t, remote.WriteLayer(repository, blob))
		parts = append(parts, *must(partial.Descriptor(blob)))
	}
	manifest := rawManifest(must(json.Marshal(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, ArtifactType: bundleType,
		Config: parts[0], Layers: parts[1:], Subject: must(partial.Descriptor(subject)),
	})))
	digest, _, err := v1.SHA256(bytes.NewReader(manifest))
	check(t, err)
	check(t, remote.Put(repository.Digest(digest.String()), manifest))
	return must(remote.Image(repository.Digest(digest.String())))
}

const bundleType = "application/vnd.dev.sigstore.bundle.v0.3+json"

type rawManifest []byte

func (m rawManifest) RawManifest() ([]byte, error)        { return m, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }

// serveReferrers replaces a registry's store by an empty one that has the referrers API.
func serveReferrers(r *registry.Registry) {
	store := ggcr.New(ggcr.WithReferrersSupport(true), ggcr.Logger(log.New(io.Discard, "", 0)))
	r.SetFront(func(w http.ResponseWriter, request *http.Request, _ http.Handler) { store.ServeHTTP(w, request) })
}

func (s *site) signedSet(t *testing.T) *Set {
	t.Helper()
	set := s.set(t)
	check(t, s.FindSignatures(t.Context(), set))
	return set
}

// wantCopy checks that the target has a manifest under a reference, and all its layers.
func (s *site) wantCopy(t *testing.T, reference string, want artifact) {
	t.Helper()
	image, err := remote.Image(must(name.ParseReference(s.target.Host + "/site/" + reference)))
	check(t, err)
	if got := must(image.Digest()); got != must(want.Digest()) {
		t.Errorf("%s has the digest %s, want %s", reference, got, must(want.Digest()))
	}
	for _, layer := range must(image.Layers()) {
		data := must(layer.Compressed())
		must(io.ReadAll(data))
		check(t, data.Close())
	}
}

func (s *site) wantReferrer(t *testing.T, subject, want artifact) {
	t.Helper()
	listed := must(must(remote.Referrers(must(name.NewDigest(s.target.Host + "/site/kata/payload@" + must(subject.Digest()).String())))).IndexManifest())
	if len(listed.Manifests) != 1 {
		t.Fatalf("got the referrers %v, want one", listed.Manifests)
	}
	s.wantCopy(t, "kata/payload@"+listed.Manifests[0].Digest.String(), want)
}

func TestSignaturesReachTheTarget(t *testing.T) {
	index := twoArchitectures(payload.Tree)
	oneArchitecture := must(index.Image(must(index.IndexManifest()).Manifests[1].Digest))
	for title, way := range map[string]struct{ directory, sourceAPI, targetAPI bool }{
		"directly, from the referrers API to the fallback tag": {sourceAPI: true},
		"directly, from the fallback tag to the referrers API": {targetAPI: true},
		"through a directory, between registries with the API": {directory: true, sourceAPI: true, targetAPI: true},
		"through a directory, between registries that lack it": {directory: true},
	} {
		t.Run(title, func(t *testing.T) {
			s := newSite(t, index)
			if way.sourceAPI {
				serveReferrers(s.source)
				s.source.Push("kata/payload:1", index)
				s.source.Push("ccruntime:1", smallImage("installer"))
			}
			if way.targetAPI {
				serveReferrers(s.target)
			}
			tags := map[string]v1.Image{
				cosignTag(index, ".sig"): signedBy("a", "b"), cosignTag(index, ".att"): signedBy("c"), cosignTag(oneArchitecture, ".sig"): signedBy("d"),
			}
			for tag, signature := range tags {
				s.source.Push(tag, signature)
			}
			sbom := s.attach(t, index, "an SBOM")
			bundle := s.attach(t, sbom, "the SBOM's signature")

			set := s.signedSet(t)
			dir := t.TempDir()
			if way.directory {
				check(t, s.Save(t.Context(), dir, set))
				// Saving another CcRuntime must not drop them.
				check(t, s.Save(t.Context(), dir, s.setNamed(t, "other")))
				s.source.Stop()
				set = must(s.Load(dir))[0]
			}
			s.push(t, set)
			for tag, signature := range tags {
				s.wantCopy(t, tag, signature)
			}
			s.wantReferrer(t, index, sbom)
			s.wantReferrer(t, sbom, bundle)
			s.wantOutput(t, "payload:1 has 2 signature tags, 1 attestation tag and 2 OCI referrers", "ccruntime:1 has no signatures")
		})
	}
}

func TestADirectoryNoticesALostSignature(t *testing.T) {
	image, dir := smallImage("payload"), t.TempDir()
	s := newSite(t, image)
	check(t, s.Save(t.Context(), dir, s.signedSet(t)))
	wantVersion2(t, dir)

	s.source.Push(cosignTag(image, ".sig"), signedBy("a"))
	check(t, s.Save(t.Context(), dir, s.signedSet(t)))
	wantVersion2(t, dir)
	check(t, os.Remove(layerFile(dir, signedBy("a"))))
	_, err := s.Load(dir)
	wantError(t, err, layerFile(dir, signedBy("a")))

	check(t, s.Save(t.Context(), dir, s.set(t)))
	wantVersion2(t, dir)
	s.wantOutput(t, "had signatures, and the new one has none")
}

func TestTheTargetsOwnSignatureIsNotOverwritten(t *testing.T) {
	image := smallImage("payload")
	s, tag := newSite(t, image), cosignTag(image, ".sig")
	s.target.Push("site/"+tag, signedBy("vendor"))
	s.source.Push(tag, signedBy("vendor", "auditor"))
	s.push(t, s.signedSet(t))
	s.wantCopy(t, tag, signedBy("vendor", "auditor"))

	s.target.Push("site/"+tag, signedBy("vendor", "site"))
	s.push(t, s.signedSet(t))
	s.wantCopy(t, tag, signedBy("vendor", "site"))
	s.wantOutput(t, "holds signatures that the source lacks")
}

func TestASecondRunListsAReferrerThatTheFirstOnlyUploaded(t *testing.T) {
	image := smallImage("payload")
	s := newSite(t, image)
	bundle := s.attach(t, image, "a signature")
	var refusing atomic.Bool
	refusing.Store(true)
	s.target.SetFront(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if refusing.Load() && request.Method == http.MethodPut && strings.Contains(request.URL.Path, "/manifests/sha256-") {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, request)
	})
	wantError(t, s.Push(t.Context(), must(ParseTarget(s.target.Host+"/site")), s.signedSet(t)), "signature "+must(bundle.Digest()).String())
	refusing.Store(false)
	s.push(t, s.signedSet(t))
	s.wantReferrer(t, image, bundle)
}

func TestARefusedLookUpIsNotTakenForAnUnsignedImage(t *testing.T) {
	s := newSite(t, smallImage("payload"))
	set := s.set(t)
	s.source.RequireLogin("user", "password")
	wantError(t, s.FindSignatures(t.Context(), set), "looking for the signatures of", "log in")
}

func TestASlimPayloadGoesWithoutSignatures(t *testing.T) {
	index := twoArchitectures(payload.Tree)
	for _, order := range []string{"found before slimming", "sought after slimming"} {
		t.Run(order, func(t *testing.T) {
			s := newSite(t, index, "kata-qemu")
			s.source.Push(cosignTag(index, ".sig"), signedBy("a"))
			var set *Set
			if order == "found before slimming" {
				set = s.signedSet(t)
				check(t, s.Slim(t.Context(), set, nil, t.TempDir()))
			} else {
				set, _ = s.slim(t)
				check(t, s.FindSignatures(t.Context(), set))
			}
			s.push(t, set)
			s.wantOutput(t, "a new digest, which its signatures do not cover")
			if slices.ContainsFunc(s.target.Requests(), func(request string) bool { return strings.HasSuffix(request, ".sig") }) {
				t.Error("the full payload's signature was copied")
			}
		})
	}
}
