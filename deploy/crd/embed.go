// Package crd embeds the CcRuntime CRD, so that a file can be checked with no
// cluster. It is not public API.
package crd

import _ "embed"

// YAML is the CustomResourceDefinition.
//
//go:embed confidentialcontainers.org_ccruntimes.yaml
var YAML string
