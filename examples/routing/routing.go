// Package routing shows how to share namespaces among replicas, so that each keeps only its share of
// the indexes in memory. Copy [Replica] into your gateway.
package routing

import (
	"bytes"
	"crypto/sha256"
	"slices"
)

// Replica returns which of the replicas that are up should search a namespace. There must be one.
//
// This is rendezvous hashing. Every caller gets the same answer, whatever the order of the list, and
// when a replica comes or goes, only its own namespaces move.
func Replica(namespace string, replicas []string) string {
	weight := func(replica string) []byte {
		sum := sha256.Sum256([]byte(replica + "\x00" + namespace))
		return sum[:]
	}
	return slices.MaxFunc(replicas, func(a, b string) int { return bytes.Compare(weight(a), weight(b)) })
}
