package routing_test

import (
	"fmt"
	"testing"

	"github.com/sealdex/sealdex/examples/routing"
)

func ExampleReplica() {
	for _, namespace := range []string{"acme/agent-1", "acme/agent-2", "globex/agent-1"} {
		fmt.Println(namespace, routing.Replica(namespace, []string{"app-0", "app-1", "app-2"}))
	}
	// Output:
	// acme/agent-1 app-2
	// acme/agent-2 app-2
	// globex/agent-1 app-1
}

func TestSharesAreEvenAndOnlyANewReplicasShareMoves(t *testing.T) {
	const namespaces = 4000
	shares := map[string]int{}
	for n := range namespaces {
		namespace := fmt.Sprint("agent-", n)
		before := routing.Replica(namespace, []string{"a", "b", "c"})
		after := routing.Replica(namespace, []string{"d", "c", "b", "a"})
		if after != before && after != "d" {
			t.Fatalf("%s has moved from %s to %s", namespace, before, after)
		}
		shares[after]++
	}
	for _, replica := range []string{"a", "b", "c", "d"} {
		if share := shares[replica]; share < namespaces/4*9/10 || share > namespaces/4*11/10 {
			t.Errorf("%s has %d of %d namespaces", replica, share, namespaces)
		}
	}
}
