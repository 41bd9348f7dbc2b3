package main

import (
	"fmt"
	"hash/crc32"
	"strings"
)

// This file stands in for a provider's models. A real host calls one here, and what it sends is
// then beyond Sealdex's protection.

// respond is a canned reply, in place of a language model's.
func respond(memories, messages int) string {
	return fmt.Sprintf("[canned reply] Related memories: %d. Related messages: %d.", memories, messages)
}

const embeddingModel = "canned-trigrams-256"

// embed counts trigrams, in place of an embedding model. It knows spelling, not meaning.
func embed(text string) []float32 {
	v, padded := make([]float32, 256), []byte("  "+strings.ToLower(text)+" ")
	for i := range len(padded) - 2 {
		v[crc32.ChecksumIEEE(padded[i:i+3])%uint32(len(v))]++
	}
	return v
}
