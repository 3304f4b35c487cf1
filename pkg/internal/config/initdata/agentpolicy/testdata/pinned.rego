# Each of these policies lets our own container start, and refuses the host's. A test gives each its package line.
# test/rego has Open Policy Agent confirm it.

## a command
default CreateContainerRequest := false
default AllowRequestsFailingPolicy := false
# default SetPolicyRequest := true
CreateContainerRequest if input.OCI.Process.Args == ["/app"]

## the old syntax
CreateContainerRequest = true {
  input.OCI.Process.Cwd == "/"; ["/app"] == input.OCI.Process.Args
}

## an image
CreateContainerRequest := {"allowed": true} if {
  some storage in input.storages
  storage.driver == "image_guest_pull"
  endswith(storage.source, "@sha256:1234")
}

## a list of commands, through a variable
commands := {"/app", "/pause"}
CreateContainerRequest if {
  command := concat(" ", input.OCI.Process.Args)
  command in commands
} else := false

## a function that is given the command
CreateContainerRequest if is_ours(input.OCI.Process.Args)
is_ours(args) if args == ["/app"]
is_ours(args) if args == ["/pause"]

## a rule's value
CreateContainerRequest := is_ours
default is_ours := false
is_ours if input.storages[0].source == "example.com/app@sha256:1234"

## each argument, and exec only by patterns of which there are none
CreateContainerRequest if {
  some container in policy_data.containers
  same_command(container, input.OCI.Process)
}
same_command(wanted, given) if {
  not wanted.Args
  not given.Args
}
same_command(wanted, given) if {
  count(wanted.Args) == count(given.Args)
  every i, arg in given.Args { arg == wanted.Args[i] }
}
ExecProcessRequest if input.process.Args == ["/app", "--ready"]
ExecProcessRequest if {
  some pattern in policy_data.request_defaults.ExecProcessRequest.regex
  regex.match(pattern, concat(" ", input.process.Args))
}
policy_data := {"containers": [{"Args": ["/app"]}], "request_defaults": {"ExecProcessRequest": {"regex": []}}}
