package nodespec

import "github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"

// longestHandler is Kubernetes' limit on a handler's name.
const longestHandler = 63

// Handler is an entry in the container runtime's configuration.
type Handler struct {
	Name  string
	Class Class
	// Shim and Config are paths on the node.
	Shim, Config string
}

// IsNext reports whether the handler runs the staged revision.
func (h Handler) IsNext() bool { return h.Name != h.Class.Name }

// Handlers returns each class's own handler, followed by its next one.
func (s Spec) Handlers() (handlers []Handler) {
	for _, class := range s.Classes {
		handlers = append(handlers, handlerOf(class, class.Name, hostpath.Current))
		if name := s.NextHandler(class.Name); name != "" {
			handlers = append(handlers, handlerOf(class, name, hostpath.Next))
		}
	}
	return handlers
}

func handlerOf(class Class, name, link string) Handler {
	return Handler{
		Name: name, Class: class,
		Shim:   hostpath.In(link, hostpath.ClassShim(class.Name)),
		Config: hostpath.In(link, hostpath.ClassConfig(class.Name)),
	}
}

// NextHandler names the handler that runs a class's staged revision. It is empty if that name is too long, or is another class's.
func (s Spec) NextHandler(class string) string {
	name := class + NextSuffix
	if len(name) > longestHandler || s.HasClass(name) {
		return ""
	}
	return name
}
