// Package prefetch asks the processor to bring memory into its cache, and does not wait for it.
//
// A quick search reads a few dozen scattered places of a large index, and would spend most of its
// time waiting for each in turn. Asking for many before reading any makes the waits overlap.
package prefetch

// Bytes asks for the cache lines of b. On other processors than amd64 and arm64 it does nothing.
func Bytes(b []byte) {
	if len(b) > 0 {
		lines(&b[0], len(b))
	}
}
