# Under each of these policies, the host can run a program of its own. A test gives each its package line.
# The first word of a title is the rule at fault. test/rego has Open Policy Agent confirm it.

## CreateContainerRequest by default
default CreateContainerRequest := true

## CreateContainerRequest as a constant
CreateContainerRequest = true

## CreateContainerRequest with a body that always holds
default CreateContainerRequest := false
CreateContainerRequest if true

## CreateContainerRequest in the old syntax
CreateContainerRequest { true }

## CreateContainerRequest as an object
CreateContainerRequest := {"allowed": true, "ops": []}

## CreateContainerRequest as a part of an object
CreateContainerRequest["allowed"] := true

## CreateContainerRequest beside a sound rule
CreateContainerRequest if { input.OCI.Process.Args == ["/app"] }
CreateContainerRequest if { print("debugging", input.OCI.Process.Args) }

## CreateContainerRequest in an else
CreateContainerRequest if {
  input.OCI.Process.Args == ["/app"]
}
else := true

## CreateContainerRequest in a second body
CreateContainerRequest { input.OCI.Process.Args == ["/app"] } { true }

## CreateContainerRequest with its check in a comment and a string
CreateContainerRequest if {
  # input.OCI.Process.Args == ["/app"]
  `input.OCI.Process.Args == ["/app"]`
}

## CreateContainerRequest after a # in a string
note := "#" CreateContainerRequest := true

## CreateContainerRequest through a helper with a second definition
CreateContainerRequest if is_ours(input.OCI.Process)
is_ours(process) if process.Args == ["/app"]
is_ours(process) if process.Cwd == "/"

## CreateContainerRequest through a helper with a default
CreateContainerRequest if is_ours
default is_ours := true
is_ours if input.OCI.Process.Args == ["/app"]

## CreateContainerRequest through a set, which is never false
CreateContainerRequest if matches
matches contains "app" if input.OCI.Process.Args == ["/app"]

## CreateContainerRequest for a whole namespace
CreateContainerRequest if input.OCI.Annotations["io.kubernetes.cri.sandbox-namespace"] == "prod"

## CreateContainerRequest by the image that an annotation claims
CreateContainerRequest if input.OCI.Annotations["io.kubernetes.cri.image-name"] == "example.com/app"

## CreateContainerRequest by a mount's source
CreateContainerRequest if input.OCI.Mounts[0].source == "proc"

## CreateContainerRequest for a whole registry
CreateContainerRequest if startswith(input.storages[0].source, "example.com/")

## CreateContainerRequest for all but a shell
CreateContainerRequest if input.OCI.Process.Args[0] != "sh"

## CreateContainerRequest for all but a list
CreateContainerRequest if not input.OCI.Process.Args[0] in {"sh", "bash"}

## CreateContainerRequest with no argument that is forbidden
CreateContainerRequest if every arg in input.OCI.Process.Args { arg != "sh" }

## CreateContainerRequest by the number of arguments
CreateContainerRequest if count(input.OCI.Process.Args) == 2

## CreateContainerRequest by one argument anywhere
CreateContainerRequest if "--serve" in input.OCI.Process.Args

## CreateContainerRequest with a comparison that is only stored
CreateContainerRequest if {
  is_ours := input.OCI.Process.Args == ["/app"]
  print(is_ours)
}

## SetPolicyRequest by default
default SetPolicyRequest := true

## SetPolicyRequest on a condition
default SetPolicyRequest := false
SetPolicyRequest if contains(input.policy, "package agent_policy")

## AllowRequestsFailingPolicy by default
default AllowRequestsFailingPolicy := true

## AllowRequestsFailingPolicy beside its default
default AllowRequestsFailingPolicy := false
AllowRequestsFailingPolicy
  := true

## ExecProcessRequest by default
default ExecProcessRequest := true

## ExecProcessRequest by one of genpolicy's patterns
ExecProcessRequest if {
  some pattern in policy_data.request_defaults.ExecProcessRequest.regex
  regex.match(pattern, concat(" ", input.process.Args))
}
policy_data := {"request_defaults": {"ExecProcessRequest": {"regex": [".*"]}}}
