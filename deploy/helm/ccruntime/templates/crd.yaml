{{- /*
Helm installs the CRD from crds/ and waits for it, so the same install can create a CcRuntime.
It never upgrades a file in crds/, so this template applies that file again at each upgrade.

Helm 4 does so as a hook, which needs no mark of ownership on the CRD. Helm never deletes a CRD that is a hook.
A hook of Helm 3 can only create. There the CRD is an ordinary object, which the first upgrade must take ownership of.
*/}}
{{- if .Release.IsUpgrade }}
{{- $crd := .Files.Get "crds/ccruntimes.yaml" | fromYaml }}
{{- $owner := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name | dig "metadata" "annotations" "meta.helm.sh/release-name" "" }}
{{- if and (semverCompare ">=4.0.0-0" .Capabilities.HelmVersion.Version) (ne $owner .Release.Name) }}
{{- $_ := set $crd.metadata.annotations "helm.sh/hook" "pre-upgrade" }}
{{- end }}
{{ toYaml $crd }}
{{- end }}
