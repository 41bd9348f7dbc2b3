package custody_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/gcpkms"
	"github.com/sealdex/sealdex/custody/vault"
)

func ExampleMux_Open() {
	ctx := context.Background()
	mux := custody.Mux{"gcpkms": gcpkms.Open, "vault": vault.Open}

	// A customer's Google key over the operator's Vault key.
	kek, err := mux.Open(ctx, "layered:projects/acme/locations/eu/keyRings/main/cryptoKeys/chat|vault://transit/acme")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(kek.ID(ctx))
	// Output: layered:gcpkms:projects/acme/locations/eu/keyRings/main/cryptoKeys/chat|vault:transit/acme <nil>
}
