package sealgorm_test

import (
	"fmt"
	"log"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/sealdex/sealdex/engine/sealgorm"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/hosttest"
)

func Example() {
	eng, cfg := hosttest.Example(`CREATE TABLE tickets (id bigserial PRIMARY KEY, text_sealed bytea)`, `
		[table.tickets]
		key = ["id"]
		seal.text = { purpose = "tickets.text", into = "text_sealed" }
		index = { corpus = "tickets", namespace = "'default'", text = ["text"] }`)
	defer eng.Close()
	db, err := gorm.Open(postgres.Open(cfg.PostgresURL), &gorm.Config{Logger: logger.Discard})
	if err != nil {
		log.Fatal(err)
	}
	if err := db.Use(sealgorm.New(eng)); err != nil {
		log.Fatal(err)
	}

	type Ticket struct {
		ID   int64
		Text string
	}
	if err := db.Create([]Ticket{{Text: "The printer is on fire"}, {Text: "My invoice is wrong"}}).Error; err != nil {
		log.Fatal(err)
	}
	found, err := sealgorm.Search[Ticket](db, "default", search.Query{Text: "invoices"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found.Rows)
	fmt.Println(db.Order("text").Find(&[]Ticket{}).Error)
	// Output:
	// [{2 My invoice is wrong}]
	// invalid: tickets.text is sealed, so SQL cannot compare, sort, group or compute with it; find rows with sealgorm.Search, or declare it under blind too to look it up by equality
}
