// Command servers prints how many API servers this machine can run at once, for the Makefile.
package main

import (
	"fmt"

	"github.com/ccruntime/ccruntime/test/controlplane/capacity"
)

func main() { fmt.Println(capacity.Servers()) }
