package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/tool/importer"
)

func init() { register(groupRecords, importCommand) }

type importJob struct {
	*app
	options importer.Options
	thread  string
	skipBad bool

	written map[importer.Target]int
}

func importCommand(a *app) *cobra.Command {
	job := &importJob{app: a}
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Seal and index the records in files",
		Long: `Seal and index the records in JSON Lines, a JSON array, CSV, TSV or plain lines, gzipped
or not. With - or no FILE, read standard input.

Fields named id, text and time are found unasked. A record replaces any with its ID, and one
without an ID gets a stable one, so importing a file again makes no duplicates. The first bad
line stops the import, and everything above it is kept.`,
		Example: `  sealdex import chat.jsonl.gz --thread conversation --tag speaker
  sealdex import tickets.csv --id number --text subject --text body --time opened
  sealdex export --config old.toml | sealdex import --config new.toml`,
		RunE: func(cmd *cobra.Command, paths []string) error { return job.run(cmd.Context(), paths) },
	}
	job.bindFields(cmd)
	flags := cmd.Flags()
	flags.StringVar(&job.options.NamespaceFrom, "namespace-from", "", "put each record in the namespace that this `FIELD` holds")
	flags.StringVar(&job.options.Vector, "vector", "", "the `FIELD` that holds an embedding, as a JSON array")
	flags.StringVar(&job.options.Model, "model", "", "label the embeddings with this `NAME`")
	flags.BoolVar(&job.skipBad, "skip-bad", false, "report bad lines and go on; the exit status is still 1")
	return cmd
}

// bindFields adds the flags that say how a file is read.
func (job *importJob) bindFields(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &job.options
	flags.StringVar(&o.ID, "id", "", "the `FIELD` that holds the ID, which is stored in the clear (default id)")
	flags.StringArrayVar(&o.Text, "text", nil, "a `FIELD` to search; repeat it for more (default text)")
	flags.StringVar(&o.Time, "time", "", "the `FIELD` that holds the time (default time)")
	flags.StringArrayVar(&o.Tags, "tag", nil, "a `FIELD` to filter by; repeat it for more")
	flags.StringVar(&job.thread, "thread", "", "the `FIELD` that groups records into conversations; saved in the configuration")
	flags.Var(choice(&o.Format, importer.JSON, importer.CSV, importer.TSV, importer.Lines), "format", "the `FORMAT`, if the name does not tell: json, csv, tsv or lines")
	flags.Var(choice(&o.Dates, importer.DayFirst, importer.MonthFirst), "dates", "the `ORDER` of dates like 01/02/2024: day-first or month-first")
	flags.StringVar(&o.Encoding, "encoding", "", "the text's encoding, by `NAME`, such as windows-1252 (default UTF-8)")
	flags.BoolVar(&o.NoQuotes, "no-quotes", false, "in CSV and TSV, read quotation marks as ordinary text")
}

func (job *importJob) run(ctx context.Context, paths []string) error {
	if len(paths) == 0 && isTerminal(job.stdin) {
		return usagef("give a file to import, or - to type records in")
	} else if len(paths) == 0 {
		paths = []string{"-"}
	}
	if job.options.NamespaceFrom != "" && job.given("namespace") {
		return usagef("give -n or --namespace-from, not both")
	}
	if job.options.Model != "" && job.options.Vector == "" {
		return usagef("--model labels embeddings; name their field with --vector")
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil && path != "-" {
			return fmt.Errorf("%w; check the path (nothing was imported)", err)
		}
	}
	cfg, err := job.load(ctx)
	if err != nil {
		return err
	}
	threading, err := job.planThread(&cfg)
	if err != nil {
		return err
	}
	return job.open(ctx, cfg, func(eng *engine.Engine) error {
		err := job.importFiles(ctx, eng, cfg, paths)
		if threading != nil && len(job.written) > 0 {
			err = errors.Join(err, job.saveThread(threading))
		}
		return err
	})
}

func (job *importJob) settings(cfg engine.Config) importer.Options {
	o := job.options
	o.Target = importer.Target(job.index())
	if job.given("namespace") {
		o.Override.Namespace = job.namespace
	}
	if job.given("corpus") {
		o.Override.Corpus = job.corpus
	}
	if job.thread != "" {
		o.Tags = append(o.Tags, job.thread)
	}
	o.Threads = map[string]string{}
	for name, corpus := range cfg.Schema.Corpora {
		o.Threads[name] = corpus.Thread
	}
	return o
}

func (job *importJob) importFiles(ctx context.Context, eng *engine.Engine, cfg engine.Config, paths []string) error {
	o := job.settings(cfg)
	var name string
	if job.skipBad {
		o.Skip = func(bad *importer.LineError) { job.notef("%s: skipped %v\n", name, bad) }
	}

	into := importer.New(engineStore{eng}, o)
	job.written = map[importer.Target]int{}
	var faults []error
	for i, path := range paths {
		name = oneLine(path)
		if path == "-" {
			name = "standard input"
		}
		summary, err := job.importFile(ctx, into, path, name)
		maps.Copy(job.written, summary.Indexes)
		if err != nil {
			faults = append(faults, stopped(name, summary, len(paths)-i-1, err))
			break
		}
		job.report(name, summary)
		if summary.Skipped > 0 {
			faults = append(faults, fmt.Errorf("%s: %s skipped; correct them and import the file again", name, plural(summary.Skipped, "bad line")))
		}
	}
	flushes, ctx := errgroup.WithContext(ctx)
	flushes.SetLimit(importer.Concurrency)
	for target := range job.written {
		if ctx.Err() != nil {
			break
		}
		flushes.Go(func() error { return eng.Index(target.Namespace, target.Corpus).Flush(ctx) })
	}
	if err := flushes.Wait(); err != nil {
		faults = append(faults, fmt.Errorf("the records are stored, but indexing them stopped: %w", err))
	}
	return errors.Join(faults...)
}

func (job *importJob) importFile(ctx context.Context, into *importer.Importer, path, name string) (importer.Summary, error) {
	f, err := job.input(path)
	if err != nil {
		return importer.Summary{}, err
	}
	defer f.Close()
	size := int64(-1)
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	bar := job.progress(name, size, progressbar.OptionShowBytes(true))
	defer func() { _ = bar.Finish() }()
	return into.Import(ctx, io.TeeReader(f, progressWriter{bar}), path)
}

// progressWriter hides the error of a bar whose file has grown past its total.
type progressWriter struct{ bar *progressbar.ProgressBar }

func (w progressWriter) Write(p []byte) (int, error) {
	_ = w.bar.Add(len(p))
	return len(p), nil
}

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
		job.notef("  Each line became a record. If this is a table, add --format csv.\n")
	}
	if s.Preamble > 0 {
		job.notef("  Passed over %s above the header.\n", plural(s.Preamble, "line"))
	}
	if s.Repeated > 0 {
		job.notef("  %s repeated an earlier ID and replaced that record; if they differ, choose another --id.\n", plural(s.Repeated, "row"))
	}
	if s.Untimed > 0 && s.Format != importer.Lines {
		job.notef("  %s had no time and got the present one; --time names the field.\n", plural(s.Untimed, "record"))
	}
	if s.Empty > 0 {
		job.notef("  %s had no text to search.\n", plural(s.Empty, "record"))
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

// engineStore is an engine as the importer sees it.
type engineStore struct{ eng *engine.Engine }

func (s engineStore) Put(ctx context.Context, to importer.Target, records []search.Record) error {
	return s.eng.Index(to.Namespace, to.Corpus).Put(ctx, records...)
}

func (s engineStore) Blind(ctx context.Context, value []byte) ([]byte, error) {
	return s.eng.Blind(ctx, engine.RecordIDPurpose, value)
}
