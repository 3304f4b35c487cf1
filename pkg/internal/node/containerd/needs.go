package containerd

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
)

// This file works out which settings the handlers need, and which handlers cannot have theirs.

// selectHandlers leaves out the handlers whose snapshotter this containerd cannot give them.
func (p *planner) selectHandlers(handlers []Handler) []Handler {
	var served []Handler
	for _, h := range handlers {
		if h.Snapshotter != "" && h.Snapshotter != p.defaultSnapshotter() && p.host.Version.Before(1, 7) {
			p.leaveOut(h, fmt.Sprintf("containerd %s cannot give a handler the snapshotter %s: upgrade it to 1.7 or newer", p.host.Version.Text, h.Snapshotter))
			continue
		}
		needs := p.hostSettings([]Handler{h})
		if at := slices.IndexFunc(needs, func(s setting) bool { return p.forcedBy[s.Key.String()] != "" }); at >= 0 {
			p.leaveOut(h, fmt.Sprintf("%s loads after all our files and overrides %s, which has to be %s: have whatever writes that file leave the key out",
				p.forcedBy[needs[at].Key.String()], needs[at].Key.Last(), tomledit.Literal(needs[at].Value)))
			continue
		}
		served = append(served, h)
	}
	return served
}

func (p *planner) leaveOut(h Handler, why string) {
	if h.pullsInGuest() {
		why += ", or clear the class's snapshotter and pulltype, and list its shim in EXPERIMENTAL_FORCE_GUEST_PULL"
	}
	if p.plan.Unavailable == nil {
		p.plan.Unavailable = map[string]string{}
	}
	p.plan.Unavailable[h.Name] = why
}

// hostSettings lists the settings that we need outside our own tables, and that the host lacks.
func (p *planner) hostSettings(handlers []Handler) []setting {
	var settings []setting
	if p.want.Debug {
		settings = append(settings, debugLevel)
	}
	pullsInGuest := slices.ContainsFunc(handlers, Handler.pullsInGuest)
	usesEROFS := p.want.EROFS && slices.ContainsFunc(handlers, func(h Handler) bool { return h.Snapshotter == nodespec.EROFS })
	// nydus learns an image's name from these annotations.
	if pullsInGuest {
		settings = append(settings, setting{Key: p.names.images.imagesTable().With(disableAnnotations), Value: false})
	}
	// An image that the node has for one snapshotter is unpacked for another from its layers.
	if pullsInGuest || usesEROFS {
		settings = append(settings, setting{Key: p.names.images.imagesTable().With(discardLayers), Value: false})
	}
	if usesEROFS {
		settings = append(settings, p.erofsSettings()...)
	}
	return slices.DeleteFunc(settings, func(s setting) bool {
		value := p.hostValue(s.Key)
		return reflect.DeepEqual(value, s.Value) || value == nil && s.Key.Last() == discardLayers
	})
}

func (p *planner) settingsFor(handlers []Handler) []setting {
	settings := p.hostSettings(handlers)
	if discard := p.names.images.imagesTable().With(discardLayers); slices.ContainsFunc(settings, func(s setting) bool { return s.Key.Equal(discard) }) {
		p.warn("%s sets %s = true, which guest pull and erofs turn off: images that the node already has, "+
			"the pause image too, lack their layers and need a new pull", p.baseline.lastToMention(discard).name, discardLayers)
	}
	for _, proxy := range p.want.Proxies {
		if slices.ContainsFunc(handlers, func(h Handler) bool { return h.Snapshotter == proxy.Name }) {
			settings = append(settings, proxy.settings()...)
		}
	}
	takesPullSetting := p.schema >= 3 || p.schema == 2 && p.host.Version.AtLeast(2, 0)
	for _, h := range handlers {
		settings = append(settings, p.names.runtimes.handlerSettings(h)...)
		if h.Snapshotter != "" && takesPullSetting {
			settings = append(settings, h.pullSetting())
		}
	}
	return settings
}
