// Package selinux holds the rules that let a confined VM run Kata's files.
package selinux
