package crio

import (
	"flag"
	"fmt"
	"io"
)

// AddConfigFlags registers the flags with which CRI-O is told where its configuration is.
func (o *Options) AddConfigFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.ConfigFile, "config", o.ConfigFile, "the main configuration `file`")
	flags.StringVar(&o.ConfigDir, "config-dir", o.ConfigDir, "the `directory` of drop-ins")
}

// LogFatal writes the last line of a CRI-O that exits with 1.
func LogFatal(stderr io.Writer, err error) { fmt.Fprintf(stderr, "level=fatal msg=%q\n", err) }
