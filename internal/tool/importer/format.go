package importer

import (
	"bytes"
	"path/filepath"
	"regexp"
	"strings"
)

// Format is a way of laying out rows.
type Format string

// The formats. The zero Format is told from the file's name or its first line.
const (
	JSON     Format = "json" // JSON Lines, or one array of objects
	CSV      Format = "csv"
	TSV      Format = "tsv"
	Lines    Format = "lines"
	Copy     Format = "copy" // the text format of Postgres's COPY, with a header
	WhatsApp Format = "whatsapp"
)

var startsAsJSON = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*(\{|\]\s*$))`)

// formatOf goes by the extension and, for a pipe or another name, by how the text begins.
func formatOf(name string, src *source, opts Options) Format {
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")) {
	case ".json", ".jsonl", ".ndjson":
		return JSON
	case ".csv":
		return CSV
	case ".tsv", ".tab":
		return TSV
	}
	if startsAsJSON.Match(src.head) {
		return JSON
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(src.head), []byte("\n"))
	switch h := findHeader(string(first), opts); {
	case whatsAppStart.Match(first):
		return WhatsApp
	case len(h.names) > 1 && h.separator == '\t':
		return TSV
	case len(h.names) > 1:
		return CSV
	case opts.JQ != "":
		return JSON
	case len(opts.named()) > 0:
		return CSV
	}
	return Lines
}
