package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/tool/importer"
)

func init() { register(groupStart, demoCommand) }

//go:embed demo.jsonl
var sample string

var sampleQueries = []string{"refunding invoices", `"next friday" or worker`}

func demoCommand(a *app) *cobra.Command {
	job := &importJob{app: a}
	cmd := &cobra.Command{
		Use:   "demo [FILE [QUERY]]",
		Short: "See it work, with nothing to set up",
		Long: `Import a small sample, or a file of yours, into a temporary instance. Search it, and show what
a reader of its files would see. The key is never written down, and nothing is left behind.`,
		Example: "  sealdex demo\n  sealdex demo chat.jsonl 'boot error'",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := os.MkdirTemp("", "sealdex-demo-")
			if err != nil {
				return err
			}
			d := &demo{importJob: job, words: words{}, visible: words{}}
			return errors.Join(d.run(cmd.Context(), dir, args), os.RemoveAll(dir))
		},
	}
	job.bindFields(cmd)
	return cmd
}

type demo struct {
	*importJob
	queries []string
	words   words     // of the records
	visible words     // of their IDs and their indexes' names
	dataKey uuid.UUID // that sealed the records
}

func (d *demo) run(ctx context.Context, dir string, args []string) error {
	path, name := "-", "the sample"
	if len(args) == 0 {
		d.stdin, d.options.Tags, d.queries = strings.NewReader(sample), []string{"channel"}, sampleQueries
	} else {
		path, name = args[0], oneLine(args[0])
	}
	if len(args) > 1 {
		d.queries = []string{strings.Join(args[1:], " ")}
	}
	store, control := filepath.Join(dir, "store"), filepath.Join(dir, "control")
	if err := d.fillAndSearch(ctx, store, path, name); err != nil {
		return err
	}

	// A store with no words in it tells which are the format's own, such as "messages".
	blank := &demo{importJob: &importJob{app: newApp(strings.NewReader("0"), io.Discard, io.Discard)}, words: words{}, visible: words{}}
	blank.command, blank.namespace, blank.corpus = d.command, d.namespace, d.corpus
	if err := blank.fillAndSearch(ctx, control, "-", ""); err != nil {
		return err
	}
	d.printf("\n3. Without the key, a copy of the store's files gives records that begin like this:\n\n")
	if err := d.showFiles(store, control); err != nil {
		return err
	}
	d.printf("\nThe store and its key are gone now. To keep one: sealdex init, then sealdex import FILE.\n")
	return nil
}

func (d *demo) fillAndSearch(ctx context.Context, dir, path, name string) (err error) {
	kek, err := env.Parse(env.Generate())
	if err != nil {
		return err
	}
	cfg := engine.Config{Instance: "demo", Custody: []custody.KeyWrapper{kek}, Dir: dir}
	if _, err := d.declare(&cfg.Schema); err != nil {
		return err
	}
	eng, err := engine.Create(ctx, cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, eng.Close()) }()

	into := importer.New(engineStore{eng, cfg.Schema}, d.settings(cfg))
	defer into.Close()
	summary, err := d.importFile(ctx, into, path, name)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if summary.Records == 0 {
		return errors.New("the file holds no records; give another, or none for the sample")
	}
	d.printf("1. Sealed %s from %s in a temporary store, under a new key.\n", plural(summary.Records, "record"), name)

	keys, err := eng.Keys().List(ctx)
	if err != nil {
		return err
	}
	for _, key := range keys.Keys {
		if key.Class == schema.DefaultClass && key.Seals > 0 {
			d.dataKey = uuid.MustParse(key.ID)
		}
	}
	ix, err := d.collectWords(ctx, eng)
	if err != nil {
		return err
	}
	d.printf("\n2. With the key, you can search them:\n")
	for _, text := range d.queries {
		res, err := ix.Search(ctx, search.Query{Text: text, Limit: 3, Snippet: snippetLength})
		if err != nil {
			return err
		}
		d.printf("\n$ sealdex search '%s' --limit 3\n", oneLine(text))
		if err := d.printHits(res); err != nil {
			return err
		}
		if len(res.Hits) == 0 {
			d.printf("No hits.\n")
		}
	}
	return nil
}

// collectWords notes the words and IDs of every record, and returns the first index. If there is no
// query, it takes one from there.
func (d *demo) collectWords(ctx context.Context, eng *engine.Engine) (first *engine.Index, _ error) {
	names, err := eng.Indexes(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		ix := eng.Index(name.Namespace, name.Corpus)
		d.visible.add(name.Namespace + " " + name.Corpus)
		if err := ix.Flush(ctx); err != nil {
			return nil, err
		}
		for rec, err := range ix.All(ctx) {
			if err != nil {
				return nil, err
			}
			d.visible.add(rec.ID)
			d.words.add(rec.Text)
			for _, values := range rec.Tags {
				d.words.add(strings.Join(values, " "))
			}
			if word := longWord.FindString(rec.Text); first == nil && d.queries == nil && word != "" {
				d.queries = []string{word}
			}
		}
		first = cmp.Or(first, ix)
	}
	if d.queries == nil {
		d.queries = []string{""}
	}
	return first, nil
}
