# Makes "images:" in any kustomization above this one rewrite
# RELATED_IMAGE_INSTALLER too, so that the nodes run the manager's own release.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
