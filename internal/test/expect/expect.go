// Package expect holds the few assertions that tests of every layer share. It imports nothing of
// Sealdex, so any package's own tests may use it.
package expect

import (
	"errors"
	"testing"
	"time"
)

// NoError ends the test if there is an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Error ends the test unless err is of the given kind.
func Error(t testing.TB, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v; want %v", err, kind)
	}
}

// Eventually waits for a condition to hold, and ends the test if a minute is not enough.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for this: %s", what)
		}
	}
}
