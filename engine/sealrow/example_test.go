package sealrow_test

import (
	"context"
	"fmt"
	"log"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/sealrow"
	"github.com/sealdex/sealdex/internal/test/hosttest"
)

type Contact struct {
	ID         int64
	Email      sealrow.Text `db:"email_sealed"`
	EmailToken []byte
}

func Example() {
	eng, cfg := hosttest.Example(`CREATE TABLE contacts (id bigserial PRIMARY KEY, email_sealed bytea, email_token bytea UNIQUE)`, `
		[table.contacts]
		key = ["id"]
		seal.email = { purpose = "contacts.email", into = "email_sealed" }
		blind.email = { purpose = "contacts.email_token", into = "email_token" }`)
	defer eng.Close()
	ctx := context.Background()
	db, err := pgx.Connect(ctx, cfg.PostgresURL)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close(ctx)

	contacts, err := sealrow.For[Contact](ctx, eng, "contacts")
	if err != nil {
		log.Fatal(err)
	}

	// Seal draws the ID from its sequence, seals the address and makes its token.
	c := Contact{Email: sealrow.Of("ann@example.com")}
	if err := contacts.Seal(ctx, &c); err != nil {
		log.Fatal(err)
	}
	if _, err := db.Exec(ctx, `INSERT INTO contacts VALUES ($1, $2, $3)`, c.ID, c.Email, c.EmailToken); err != nil {
		log.Fatal(err)
	}

	tokens, err := contacts.Tokens(ctx, "email", "ann@example.com")
	if err != nil {
		log.Fatal(err)
	}
	rows, _ := db.Query(ctx, `SELECT * FROM contacts WHERE email_token = ANY ($1)`, tokens)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByName[Contact])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found[0].ID, found[0].Email)
	if err := contacts.OpenAll(ctx, found); err != nil {
		log.Fatal(err)
	}
	fmt.Println(found[0].ID, found[0].Email)
	// Output:
	// 1 sealed(85 bytes)
	// 1 ann@example.com
}
