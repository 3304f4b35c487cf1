package installer

import (
	"runtime"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// firstDelivery is what the payload alone decides about a class's initdata. document is empty if the class has none.
func firstDelivery(document string, release kata.Release) result.Delivery {
	switch {
	case document == "":
		return ""
	case !release.TakesInitData():
		return result.Undeliverable
	}
	return result.ByPod
}

// withShimDelivery notes whether the configuration that the class's shim loads has the node's initdata.
func withShimDelivery(class result.Class, effect kataconfig.Effect, wanted *result.InitData) result.Class {
	isDelivered := class.InitData == result.ByPod || class.InitData == result.ByShim
	if wanted == nil || !kata.ShimOf(class).Rust || !isDelivered {
		return class
	}
	class.InitData = result.ByPod
	if loaded := initdata.Describe(effect.InitData); loaded != nil && loaded.Digest == wanted.Digest {
		class.InitData = result.ByShim
	}
	return class
}

// withCRIODelivery notes whether CRI-O gives the class's pods the default of our drop-in, if that has one.
// It is asked at each report, because CRI-O may be upgraded under an install.
func (s *session) withCRIODelivery(class result.Class, dropInHasDefault bool) (result.Class, *refusal.Error) {
	version := s.node.Version
	isGoShimOnCRIO := !kata.ShimOf(class).Rust && s.node.Runtime == distro.CRIO
	switch {
	case class.InitData != result.ByPod || !isGoShimOnCRIO || !dropInHasDefault:
	case crio.LeaksDefaultAnnotations(version.Text):
		return class, &refusal.Error{Reason: result.UnsupportedHost, Message: crio.LeakAdvice}
	case !version.Before(1, 32) || version.AtLeast(1, 31) && version.Patch >= 4:
		class.InitData = result.ByCRIO
	}
	return class, nil
}

func (s *session) warningsOfInitData(class result.Class) []string {
	if class.InitData == result.Undeliverable {
		return []string{"the payload's Kata is older than 3.20, so pods get no initdata and cannot attest: use a newer payloadImage"}
	}
	if class.InitData != result.ByPod {
		return nil
	}
	cause := "CRI-O " + s.node.Version.Text + " cannot pass it to Kata (1.31.4 and 1.32.1 can)"
	if kata.ShimOf(class).Rust {
		cause = "another file in the shim's config.d sets initdata"
	} else if s.node.Runtime != distro.CRIO {
		cause = "containerd cannot pass it to the Go shim (runtime-rs classes are not affected)"
	}
	return []string{"pods get no initdata by default, because " + cause + ": " + initdata.AddAdvice}
}

// expectedCommandLine is a fingerprint, which is the same for any number of vCPUs.
func expectedCommandLine(guest kataconfig.Guest) string {
	line, err := guest.CommandLine(1)
	if err != nil || runtime.GOARCH != "amd64" {
		return result.UnknownCommandLine
	}
	return kataconfig.Fingerprint(line)
}
