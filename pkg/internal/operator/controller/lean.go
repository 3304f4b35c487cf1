package controller

import (
	"net/http"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
)

// Most of a Node's or a Pod's bytes are in fields that the planner never reads, and a large
// rollout has the API server send each many times. The watches decode them without those fields.

// The numbers of fields in Kubernetes' protobuf messages, which never change.
const (
	metadataField, specField, statusField = 1, 2, 3

	ownerReferencesField, managedFieldsField = 13, 17
	nodeImagesField                          = 8
	podVolumesField, podInitContainersField  = 1, 20
	podTolerationsField                      = 22
)

type leanNode struct{ corev1.Node }

// Unmarshal replaces the Node's own.
func (n *leanNode) Unmarshal(data []byte) error {
	return eachField(data, func(number protowire.Number, field []byte) error {
		switch number {
		case metadataField:
			return decodeWithout(field, &n.ObjectMeta, managedFieldsField)
		case statusField:
			return decodeWithout(field, &n.Status, nodeImagesField)
		default:
			return n.Node.Unmarshal(field)
		}
	})
}

type leanPod struct{ corev1.Pod }

// Unmarshal replaces the Pod's own.
func (p *leanPod) Unmarshal(data []byte) error {
	return eachField(data, func(number protowire.Number, field []byte) error {
		switch number {
		case metadataField:
			return decodeWithout(field, &p.ObjectMeta, ownerReferencesField, managedFieldsField)
		case specField:
			return decodeWithout(field, &p.Spec, podVolumesField, podInitContainersField, podTolerationsField)
		default:
			return p.Pod.Unmarshal(field)
		}
	})
}

// decodeWithout decodes the message inside a field. Protobuf merges, so it can be given the message's fields one at a time.
func decodeWithout(field []byte, into interface{ Unmarshal([]byte) error }, unwanted ...protowire.Number) error {
	_, _, tagLength := protowire.ConsumeTag(field)
	message, length := protowire.ConsumeBytes(field[tagLength:])
	if length < 0 {
		return protowire.ParseError(length)
	}
	return eachField(message, func(number protowire.Number, inner []byte) error {
		if slices.Contains(unwanted, number) {
			return nil
		}
		return into.Unmarshal(inner)
	})
}

// eachField visits the fields of a message, each with its tag.
func eachField(message []byte, visit func(protowire.Number, []byte) error) error {
	for len(message) > 0 {
		number, _, length := protowire.ConsumeField(message)
		if length < 0 {
			return protowire.ParseError(length)
		}
		if err := visit(number, message[:length]); err != nil {
			return err
		}
		message = message[length:]
	}
	return nil
}

// leanClient reads Nodes and Pods. A list has them whole, because it is read only at the start.
func leanClient(config *rest.Config, transport *http.Client) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypeWithName(corev1.SchemeGroupVersion.WithKind("Node"), &leanNode{})
	scheme.AddKnownTypeWithName(corev1.SchemeGroupVersion.WithKind("Pod"), &leanPod{})
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.NodeList{}, &corev1.PodList{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)

	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion, config.ContentType = "/api", &corev1.SchemeGroupVersion, runtime.ContentTypeProtobuf
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientForConfigAndClient(config, transport)
}

func (n *leanNode) whole() *corev1.Node { return &n.Node }
func (p *leanPod) whole() *corev1.Pod   { return &p.Pod }
