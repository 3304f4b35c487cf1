package mirror

import v1 "github.com/google/go-containerregistry/pkg/v1"

// layerBytes adds up the sizes of the layers of an image, or of all the images of an index.
func layerBytes(content artifact) (int64, error) {
	layers, err := layersOf(content)
	var total int64
	for _, layer := range layers {
		total += layer.Size
	}
	return total, err
}

func layersOf(content artifact) (layers []v1.Descriptor, err error) {
	err = eachImage(content, func(image v1.Image, _ *v1.Platform) error {
		manifest, err := image.Manifest()
		if err == nil {
			layers = append(layers, manifest.Layers...)
		}
		return err
	})
	return layers, err
}

// eachImage visits a single image, or each image of an index. The platform is nil unless the index states it.
func eachImage(content artifact, visit func(v1.Image, *v1.Platform) error) error {
	index, ok := content.(v1.ImageIndex)
	if !ok {
		return visit(content.(v1.Image), nil)
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return err
	}
	for _, entry := range manifest.Manifests {
		if !entry.MediaType.IsImage() && !entry.MediaType.IsIndex() {
			continue
		}
		content, err := child(index, entry)
		if err != nil {
			return err
		}
		if image, ok := content.(v1.Image); ok {
			err = visit(image, entry.Platform)
		} else {
			err = eachImage(content, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func child(index v1.ImageIndex, entry v1.Descriptor) (artifact, error) {
	if entry.MediaType.IsIndex() {
		return index.ImageIndex(entry.Digest)
	}
	return index.Image(entry.Digest)
}
