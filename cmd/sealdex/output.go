package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// errOutputClosed says that the reader has seen enough, as head does. It is no failure.
var errOutputClosed = errors.New("standard output was closed")

// output remembers its first error, so that a command need not check each line that it prints.
type output struct {
	to  io.Writer
	err error
}

func (o *output) Write(p []byte) (n int, err error) {
	if o.err == nil {
		n, o.err = o.to.Write(p)
		if errors.Is(o.err, syscall.EPIPE) {
			o.err = errOutputClosed
		}
	}
	return n, o.err
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// printf writes a result to standard output. Of the control characters, only line breaks and
// tabs get through: pass stored text, IDs and names to oneLine first.
func (a *app) printf(format string, args ...any) {
	_, _ = io.WriteString(a.stdout, manyLines(fmt.Sprintf(format, args...))) // output keeps the error
}

// notef is printf for standard error: warnings, advice, and all else that is not the result.
func (a *app) notef(format string, args ...any) {
	_, _ = io.WriteString(a.stderr, manyLines(fmt.Sprintf(format, args...))) // there is nowhere to report it
}

// printTable aligns rows, of which the first is the header.
func (a *app) printTable(rows [][]string) {
	w := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneLine(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // output keeps the error
}

// jsonFlag gives cmd the flag --json, which sets a.json.
func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON object a line")
}

// printJSON writes v as one line.
func (a *app) printJSON(v any) error { return writeJSON(a.stdout, v) }

func writeJSON(w io.Writer, v any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	// Package json leaves DEL, the C1 controls and the bidirectional overrides raw.
	_, err := io.WriteString(w, escape(line.String(), "\n", func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	return err
}

// oneLine spells out every character that could command a terminal, reorder a line or begin another.
func oneLine(s string) string { return escape(s, "", goEscape) }

func manyLines(s string) string { return escape(s, "\n\t", goEscape) }

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func escape(s, except string, spell func(rune) string) string {
	unsafe := func(r rune) bool { return isControl(r) && !strings.ContainsRune(except, r) }
	if utf8.ValidString(s) && !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if unsafe(r) {
			b.WriteString(spell(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// plural returns "1 record" or "1,200 records".
func plural[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, plurals[noun])
}

var plurals = map[string]string{"index": "indexes"}

// listIDs names the first few IDs.
func listIDs(ids []string) string {
	const most = 10
	if len(ids) > most {
		return fmt.Sprintf("%s and %d more", listIDs(ids[:most]), len(ids)-most)
	}
	return oneLine(strings.Join(ids, ", "))
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}

// progress returns a bar that draws only when standard error is a terminal. A total of -1 is
// unknown. Its Finish method erases it.
func (a *app) progress(label string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	if !isTerminal(a.stderr) {
		return progressbar.NewOptions64(total, progressbar.OptionSetWriter(io.Discard), progressbar.OptionSetVisibility(false))
	}
	return progressbar.NewOptions64(total, append([]progressbar.Option{
		progressbar.OptionSetWriter(a.stderr),
		progressbar.OptionSetDescription(oneLine(label)),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100 * time.Millisecond),
		progressbar.OptionClearOnFinish(),
	}, options...)...)
}
