package escrow_test

import (
	"context"
	"fmt"
	"log"

	"filippo.io/age"

	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/custody/escrow"
)

func Example() {
	ctx := context.Background()
	kek, _ := env.Parse(env.Generate())
	offline, _ := age.GenerateX25519Identity()

	file, err := escrow.Create(ctx, kek, "acme", escrow.Holders{Recipients: []string{offline.Recipient().String()}})
	if err != nil {
		log.Fatal(err)
	}

	_, label, err := escrow.Recover(ctx, file, escrow.Keys{Identities: offline.String()})
	if err != nil {
		log.Fatal(err)
	}
	id, _ := kek.ID(ctx)
	fmt.Println(label.Instance, label.KEK == id)
	// Output: acme true
}
