//go:build !linux

package boltfile

func releasePages(uintptr, int) {}
