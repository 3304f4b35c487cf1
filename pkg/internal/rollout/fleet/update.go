package fleet

import (
	"reflect"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// DefaultsUpdate offers the classes' defaults to an install that was made without them.
// cost says what that does to the nodes, and id is the value that accepts it.
func (f *Fleet) DefaultsUpdate(cost, id string) *Notice {
	var changed []string
	for i, class := range f.Resolved.Spec.Classes {
		getsHooksNydus := class.Snapshotter == nodespec.Nydus && f.Resolved.Spec.NydusImage != ""
		if getsHooksNydus || !class.FitsVersion1() || !reflect.DeepEqual(class, f.Resolved.WithoutDefaults.Classes[i]) {
			changed = append(changed, class.Name)
		}
	}
	return Noticef(v1beta1.ReasonOperatorUpdated,
		"this operator has new defaults for %s, such as guest pull, without which pods may not start. Applying them %s. They are applied with the next change to the nodes, or now with %s",
		phrase.Some(changed), cost, f.Command(UpdateRequest, id))
}
