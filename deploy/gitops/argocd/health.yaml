# Teaches Argo CD whether a CcRuntime is healthy. Merge it into Argo CD's own settings:
#   kubectl -n argocd patch configmap argocd-cm --patch-file health.yaml
data:
  resource.customizations.health.confidentialcontainers.org_CcRuntime: |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "the operator has yet to see this spec"}
    end
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local stalled, ready, attested = conditions.Stalled or {}, conditions.Ready or {}, conditions.Attested or {}
    if stalled.status == "True" and stalled.reason ~= "Suspended" and stalled.reason ~= "AwaitingApproval" then
      return {status = "Degraded", message = stalled.reason .. ": " .. stalled.message}
    elseif attested.status == "False" then
      return {status = "Degraded", message = attested.reason .. ": " .. attested.message}
    elseif stalled.status == "True" then
      return {status = "Suspended", message = stalled.message}
    elseif ready.status ~= "True" then
      return {status = "Progressing", message = ready.message}
    elseif attested.reason == "Canary" then
      return {status = "Progressing", message = attested.message}
    elseif attested.status == "Unknown" then
      return {status = "Healthy", message = ready.message .. ". Attestation is untested: " .. attested.message}
    end
    return {status = "Healthy", message = ready.message}
