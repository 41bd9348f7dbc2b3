package wal_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sealdex/sealdex/wal"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "wal")
	check(err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "log")
	check(wal.Create(path, 1))

	for run := range 3 {
		l, err := wal.Open(path)
		check(err)
		payloads, err := l.Recover()
		check(err)
		fmt.Printf("after checkpoint %d: %q\n", l.Checkpoint(), payloads)

		if run == 1 {
			// Whatever the payloads did has been saved elsewhere, as checkpoint 2.
			check(l.Reset(2))
		}
		position, err := l.Append(fmt.Append(nil, "envelope ", run))
		check(err)
		check(l.Sync(position))
		check(l.Close())
	}
	// Output:
	// after checkpoint 1: []
	// after checkpoint 1: ["envelope 0"]
	// after checkpoint 2: ["envelope 1"]
}
