package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/tool/importer"
)

func (job *importJob) report(name string, s importer.Summary) {
	where := ""
	if targets := slices.Collect(maps.Keys(s.Indexes)); len(targets) == 1 {
		where = " into " + describe(engine.IndexName(targets[0]))
	} else if len(targets) > 1 {
		where = " into " + plural(len(targets), "index")
	}
	job.printf("Imported %s from %s%s.\n", plural(s.Records, "record"), name, where)
	if s.Records == 0 {
		return
	}
	if s.Format == importer.Lines && job.options.Format == "" {
		job.notef("  Each line became a record, with the present time. If this is a table, add --format csv.\n")
	}
	if s.Format == importer.WhatsApp && job.options.Format == "" {
		job.notef("  Read as a WhatsApp chat, with the tag author. For a record from each line, add --format lines.\n")
	}
	if s.TimeField != "" {
		job.notef("  The times are those of the field %s; --time names another.\n", oneLine(s.TimeField))
	}
	if s.Preamble > 0 {
		job.notef("  Passed over %s above the header.\n", plural(s.Preamble, "line"))
	}
	if s.Unchanged > 0 {
		job.notef("  Already there, and left alone: %s.\n", plural(s.Unchanged, "record"))
	}
	if s.Replaced > 0 {
		job.notef("  Replaced: %s.\n", plural(s.Replaced, "record"))
	}
	if s.Untimed > 0 && s.Format != importer.Lines && !job.options.NoTime {
		job.notef("  %s had no time and got the present one; --time names the field.\n", plural(s.Untimed, "record"))
	}
	if s.Empty > 0 {
		job.notef("  %s had no text to search.\n", plural(s.Empty, "record"))
	}
	if s.Parts > 0 {
		job.notef("  Left out %s with no text, such as an image or a tool call.\n", plural(s.Parts, "part"))
	}
	if len(s.Missing) > 0 {
		job.notef("  No record has the field %s; check the spelling.\n", oneLine(strings.Join(s.Missing, " or ")))
	}
	if len(s.Unused) > 0 {
		job.notef("  Not stored: %s. To keep a field, add --text or --tag.\n", oneLine(strings.Join(s.Unused, ", ")))
	}
}

// stopped says exactly what an import that failed has kept.
func stopped(name string, s importer.Summary, filesLeft int, cause error) error {
	kept := "Nothing was imported from it"
	if s.Records > 0 {
		kept = fmt.Sprintf("Imported %s from it, through line %d", plural(s.Records, "record"), s.Line)
	}
	if s.Unsure > 0 {
		kept += fmt.Sprintf(", and perhaps some as far as line %d", s.Unsure)
	}
	if filesLeft > 0 {
		kept += fmt.Sprintf("; %s after it went unread", plural(filesLeft, "file"))
	}
	if s.Records > 0 || s.Unsure > 0 {
		kept += ". Running the import again makes no duplicates"
	}
	return fmt.Errorf("%s: %w\n%s", name, cause, kept)
}
