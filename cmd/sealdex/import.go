package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"slices"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/tool/importer"
)

func init() { register(groupRecords, importCommand) }

type importJob struct {
	*app
	options        importer.Options
	thread, author string
	skipBad        bool

	written  map[importer.Target]int
	replaced bool
}

func importCommand(a *app) *cobra.Command {
	job := &importJob{app: a}
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Seal and index the records in files",
		Long: `Seal and index the records in JSON Lines, a JSON array, CSV, TSV, the text of Postgres's COPY,
a WhatsApp export or plain lines, gzipped or not. With - or no FILE, read standard input.

Fields named id, text and time are found unasked. A record without an ID gets a stable one, so
importing a file again changes nothing. A record takes the place of a different one only with
--replace. The first bad line stops the import, and everything above it is kept.`,
		Example: `  sealdex import chat.jsonl.gz --thread conversation --author speaker
  sealdex import result.json --jq '.messages[]' --tag from
  sealdex import tickets.csv --id number --text subject --text body --time opened
  sealdex export --config old.toml | sealdex import --config new.toml`,
		RunE: func(cmd *cobra.Command, paths []string) error { return job.run(cmd.Context(), paths) },
	}
	job.bindFields(cmd)
	flags := cmd.Flags()
	flags.StringVar(&job.options.NamespaceFrom, "namespace-from", "", "put each record in the namespace that this `FIELD` holds")
	flags.StringVar(&job.options.Vector, "vector", "", "the `FIELD` that holds an embedding, as a JSON array")
	flags.StringVar(&job.options.Model, "model", "", "label the embeddings with this `NAME`")
	flags.BoolVar(&job.options.Replace, "replace", false, "overwrite a record that has the same ID and other content")
	flags.BoolVar(&job.skipBad, "skip-bad", false, "report bad lines and go on; the exit status is still 1")
	for _, saved := range []string{"thread", "author"} {
		flags.Lookup(saved).Usage += "; saved in the configuration"
	}
	return cmd
}

// bindFields adds the flags that say how a file is read.
func (job *importJob) bindFields(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &job.options
	flags.StringVar(&o.ID, "id", "", "the `FIELD` that holds the ID, which is stored in the clear (default id)")
	flags.BoolVar(&o.NoID, "no-id", false, "ignore the field id, and give each record an ID that reveals nothing")
	flags.StringArrayVar(&o.Text, "text", nil, "a `FIELD` to search; repeat it for more (default text)")
	flags.StringArrayVar(&o.Fields, "field", nil, "a `FIELD` to search and keep under its own name, such as a title; repeat it for more")
	flags.StringVar(&o.Time, "time", "", "the `FIELD` that holds the time (default time, timestamp, date or the like)")
	flags.BoolVar(&o.NoTime, "no-time", false, "give every record the present time")
	flags.StringArrayVar(&o.Tags, "tag", nil, "a `FIELD` to filter by; repeat it for more")
	flags.StringVar(&job.thread, "thread", "", "the `FIELD` that groups records into conversations")
	flags.StringVar(&job.author, "author", "", "the `FIELD` that says who wrote a record, for queries that name a person")
	flags.StringVar(&o.JQ, "jq", "", "take as records the results of this jq `EXPRESSION`, such as '.messages[]'")
	flags.Var(choice(&o.Format, importer.JSON, importer.CSV, importer.TSV, importer.Copy, importer.WhatsApp, importer.Lines),
		"format", "the `FORMAT`, if the name does not tell: json, csv, tsv, copy, whatsapp or lines")
	flags.Var(choice(&o.Dates, importer.DayFirst, importer.MonthFirst), "dates", "the `ORDER` of dates like 01/02/2024: day-first or month-first")
	flags.StringVar(&o.Encoding, "encoding", "", "the text's encoding, by `NAME`, such as windows-1252 (default UTF-8)")
	flags.BoolVar(&o.NoQuotes, "no-quotes", false, "in CSV and TSV, read quotation marks as ordinary text")
	cmd.MarkFlagsMutuallyExclusive("id", "no-id")
	cmd.MarkFlagsMutuallyExclusive("time", "no-time")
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
	if job.options.JQ != "" {
		if err := importer.CheckJQ(job.options.JQ); err != nil {
			return usageError{err}
		}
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
	edited, err := job.planCorpus(&cfg)
	if err != nil {
		return err
	}
	return job.open(ctx, cfg, func(eng *engine.Engine) error {
		err := job.importFiles(ctx, eng, cfg, paths)
		if edited != nil && len(job.written) > 0 {
			err = errors.Join(err, job.saveCorpus(edited))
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
	for _, field := range []string{job.thread, job.author} {
		if field != "" && !slices.Contains(o.Tags, field) {
			o.Tags = append(o.Tags, field)
		}
	}
	o.CorpusTags = map[string][]string{}
	for name, corpus := range cfg.Schema.Corpora {
		o.CorpusTags[name] = slices.DeleteFunc([]string{corpus.Thread, corpus.Author}, func(tag string) bool { return tag == "" })
	}
	return o
}

func (job *importJob) importFiles(ctx context.Context, eng *engine.Engine, cfg engine.Config, paths []string) error {
	o := job.settings(cfg)
	var name string
	if job.skipBad {
		o.Skip = func(bad *importer.LineError) { job.notef("%s: skipped %v\n", name, bad) }
	}

	into := importer.New(engineStore{eng, cfg.Schema}, o)
	defer into.Close()
	job.written = map[importer.Target]int{}
	var faults []error
	for i, path := range paths {
		name = oneLine(path)
		if path == "-" {
			name = "standard input"
		}
		summary, err := job.importFile(ctx, into, path, name)
		maps.Copy(job.written, summary.Indexes)
		job.replaced = job.replaced || summary.Replaced > 0
		if err != nil {
			faults = append(faults, stopped(name, summary, len(paths)-i-1, err))
			break
		}
		job.report(name, summary)
		if summary.Skipped > 0 {
			faults = append(faults, fmt.Errorf("%s: %s skipped; correct them and import the file again", name, plural(summary.Skipped, "bad line")))
		}
	}
	finish := (*engine.Index).Flush
	if job.replaced {
		finish = (*engine.Index).Expunge // no engine will be running to erase the old text later
	}
	flushes, ctx := errgroup.WithContext(ctx)
	flushes.SetLimit(importer.Concurrency)
	for target := range job.written {
		if ctx.Err() != nil {
			break
		}
		flushes.Go(func() error { return finish(eng.Index(target.Namespace, target.Corpus), ctx) })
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

// engineStore is an engine as the importer sees it.
type engineStore struct {
	eng    *engine.Engine
	schema schema.Schema
}

func (s engineStore) Put(ctx context.Context, to importer.Target, records []search.Record) error {
	return s.eng.Index(to.Namespace, to.Corpus).Put(ctx, records...)
}

func (s engineStore) GetAll(ctx context.Context, from importer.Target, ids []string) iter.Seq2[search.Record, error] {
	return s.eng.Index(from.Namespace, from.Corpus).GetAll(ctx, ids...)
}

func (s engineStore) Tokens(ctx context.Context, namespace string, value []byte) ([][]byte, error) {
	if tenant := s.schema.TenantOf(namespace); tenant != "" {
		return s.eng.Tenant(tenant).Tokens(ctx, engine.RecordIDPurpose, value)
	}
	token, err := s.eng.Blind(ctx, engine.RecordIDPurpose, value)
	return [][]byte{token}, err
}
