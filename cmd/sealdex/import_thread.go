package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
)

// planThread applies --thread to cfg, and returns the configuration file as it should become,
// or nil if it needs no change.
func (job *importJob) planThread(cfg *engine.Config) ([]byte, error) {
	switch current := cfg.Schema.Corpora[job.corpus].Thread; {
	case job.thread == "" || job.thread == current:
		return nil, nil
	case current != "":
		return nil, usagef("corpus %q is threaded by %q; use that field, choose another corpus with -c, or change thread in %s",
			job.corpus, current, job.configPath)
	}
	document, err := os.ReadFile(job.configPath)
	if err != nil {
		return nil, err
	}
	edited, ok := withThread(string(document), job.corpus, job.thread)
	if !ok {
		return nil, job.threadByHand(errors.New("its layout leaves no place for the setting"))
	}
	job.applyThread(cfg)
	return []byte(edited), nil
}

func (job *importJob) applyThread(cfg *engine.Config) {
	if cfg.Schema.Corpora == nil {
		cfg.Schema.Corpora = map[string]schema.Corpus{}
	}
	corpus := cfg.Schema.Corpora[job.corpus]
	corpus.Thread = job.thread
	cfg.Schema.Corpora[job.corpus] = corpus
}

func (job *importJob) threadByHand(cause error) error {
	return fmt.Errorf("--thread cannot be saved in %s (%w); add thread = %q to [corpus.%s] there", job.configPath, cause, job.thread, job.corpus)
}

// withThread sets a corpus's thread and keeps every line of the document, comments included. It
// tries a new table at the end, then a key under each header, and lets the parser judge.
func withThread(document, corpus, thread string) (string, bool) {
	lineEnd := "\n"
	if strings.Contains(document, "\r\n") {
		lineEnd = "\r\n"
	}
	table, err := toml.Marshal(schema.Schema{Corpora: map[string]schema.Corpus{corpus: {Thread: thread}}})
	if err != nil {
		return "", false
	}
	parts := strings.Split(strings.TrimSpace(string(table)), "\n")
	header, setting := parts[len(parts)-2]+lineEnd, parts[len(parts)-1]+lineEnd

	lines := strings.SplitAfter(strings.TrimRight(document, "\r\n")+lineEnd, "\n")
	if edited := strings.Join(lines, "") + lineEnd + header + setting; threadOf(edited, corpus) == thread {
		return edited, true
	}
	for i, line := range lines {
		if !strings.HasPrefix(strings.TrimSpace(line), "[") {
			continue
		}
		if edited := strings.Join(slices.Insert(slices.Clone(lines), i+1, setting), ""); threadOf(edited, corpus) == thread {
			return edited, true
		}
	}
	return "", false
}

func threadOf(document, corpus string) string {
	var declared schema.Schema
	if toml.Unmarshal([]byte(strings.TrimPrefix(document, "\uFEFF")), &declared) != nil {
		return ""
	}
	return declared.Corpora[corpus].Thread
}

func (job *importJob) saveThread(document []byte) error {
	if err := replaceFile(job.configPath, document); err != nil {
		return job.threadByHand(err)
	}
	job.notef("  Saved in %s that %q threads this corpus.\n", oneLine(job.configPath), job.thread)
	return nil
}

// replaceFile changes a file in one step, through any link, and keeps its mode.
func replaceFile(path string, content []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	next := path + "." + rand.Text()
	if err := createFile(next, info.Mode().Perm(), writeString(string(content))); err != nil {
		return err
	}
	if err := os.Rename(next, path); err != nil {
		return errors.Join(err, os.Remove(next))
	}
	return nil
}
