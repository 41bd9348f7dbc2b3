//go:build (amd64 || arm64) && !purego

package prefetch

// lines asks for every line that has one of n bytes, of which there is at least one.
//
//go:noescape
func lines(first *byte, n int)
