//go:build !linux

package controller

func shedStartupMemory() {}
