package main

import (
	"encoding/base64"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

// recordText is the size of one record of machine text, as of one tool's output.
const recordText = 4000

// machineLines are kinds of text in which few words repeat. Each returns one line.
var machineLines = map[string]func(*rand.Rand, time.Time) string{
	"logs with UUIDs": logLine,
	"base64":          base64Line,
	"CJK":             hanLine,
}

func logLine(r *rand.Rand, at time.Time) string {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	uuid := func() string {
		return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Int64N(1<<48))
	}
	return fmt.Sprintf("%s %s request_id=%s %s /api/v1/%s/%s status=%s duration=%dms from 10.%d.%d.%d",
		at.Format("2006-01-02T15:04:05.000Z"), pick("INFO", "INFO", "INFO", "DEBUG", "WARN", "ERROR"), uuid(), pick("GET", "GET", "POST", "DELETE"),
		pick("users", "orders", "sessions", "invoices"), uuid(), pick("200", "200", "201", "404", "500"), r.IntN(2000), r.IntN(4), r.IntN(256), r.IntN(256))
}

func base64Line(r *rand.Rand, _ time.Time) string {
	var raw [57]byte
	for i := range raw {
		raw[i] = byte(r.Uint32())
	}
	return base64.StdEncoding.EncodeToString(raw[:])
}

// hanLine draws evenly from 3,000 characters, so that it has far more distinct pairs than real text.
func hanLine(r *rand.Rand, _ time.Time) string {
	line := make([]rune, 30)
	for i := range line {
		line[i] = '一' + r.Int32N(3000)
	}
	return string(line) + "。"
}

// needle is a word of the last record of machineText, and of no other.
const needle = "sealdexneedle"

// machineText yields about so many bytes of one kind, in batches of a megabyte.
func machineText(kind string, bytes int, seed uint64) iter.Seq[[]search.Record] {
	return func(yield func([]search.Record) bool) {
		r, at := rand.New(rand.NewPCG(corpusSeed, seed)), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		var batch []search.Record
		for n := 0; bytes > 0; n++ {
			var text strings.Builder
			for text.Len() < recordText {
				at = at.Add(time.Duration(r.IntN(200)) * time.Millisecond)
				text.WriteString(machineLines[kind](r, at) + "\n")
			}
			bytes -= text.Len()
			if bytes <= 0 {
				text.WriteString(needle)
			}
			batch = append(batch, search.Record{ID: fmt.Sprint(n), Text: text.String(), Time: at})
			if bytes > 0 && len(batch) < 250 {
				continue
			}
			if !yield(batch) {
				return
			}
			batch = nil
		}
	}
}
