package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

const checkout = "../.."

var fenced = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

func readPage(t *testing.T, path string) string {
	return string(enginetest.Must(os.ReadFile(filepath.Join(checkout, path)))(t))
}

// pages lists the Markdown files that match a pattern, by their paths in the checkout.
func pages(t *testing.T, pattern string) []string {
	paths := enginetest.Must(filepath.Glob(filepath.Join(checkout, pattern)))(t)
	if len(paths) == 0 {
		t.Fatalf("no page matches %s", pattern)
	}
	for i, path := range paths {
		paths[i] = enginetest.Must(filepath.Rel(checkout, path))(t)
	}
	return paths
}

// blocksOf returns a text's code blocks in one language.
func blocksOf(text, language string) (blocks []string) {
	for _, block := range fenced.FindAllStringSubmatch(text, -1) {
		if block[1] == language {
			blocks = append(blocks, block[2])
		}
	}
	return blocks
}

func TestEachPageOpensWithSomethingThatRuns(t *testing.T) {
	t.Parallel()
	const embedded = "sealdex init\n"
	tutorial := blocksOf(readPage(t, "docs/getting-started.md"), "sh")
	readme := readPage(t, "README.md")
	openings := map[string]struct {
		// before is what the page supposes that its reader has run, and prints what they then see.
		before, prints string
		postgres       bool
	}{
		"analysis.md":      {before: embedded, prints: "Raised MAX_RETRY_COUNT"},
		"configuration.md": {postgres: true},
		"custody.md":       {before: embedded, prints: "active"},
		"embedding.md":     {before: embedded, prints: "Invoice paid"},
		"formats.md":       {before: embedded, prints: "B   A   K  \\n 002"},
		"import.md":        {before: embedded, prints: "Printer jams"},
		"migration.md":     {before: blocksOf(readPage(t, "docs/postgres.md"), "sh")[0], postgres: true, prints: "body_sealed"},
		"operations.md":    {before: embedded},
		"postgres.md":      {postgres: true, prints: "acme"},
		"quality.md":       {prints: "1.000"},
		"search.md":        {before: tutorial[1] + tutorial[2], prints: "due next Friday"},
		"security.md":      {before: embedded},
		"tenants.md":       {before: embedded, prints: "acme"},
	}
	// These build, test or measure the checkout itself, which other tests and the benchmark do.
	inCheckout := []string{"architecture.md", "getting-started.md", "performance.md", "reliability.md", "structs.md"}

	for _, path := range pages(t, "docs/*.md") {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			introduction, _, _ := strings.Cut(readPage(t, path), "\n## ")
			block := fenced.FindStringSubmatch(introduction)
			if block == nil {
				t.Fatal("there is no code before the first section")
			}
			if slices.Contains(inCheckout, name) {
				return
			}
			opening, known := openings[name]
			if !known {
				t.Fatal("say here what the page's opening needs")
			}
			dir, script := t.TempDir(), block[2]
			variables := environment(dir)
			if opening.postgres {
				url := pgtest.Database(t)
				pgtest.Exec(t, url, blocksOf(readme, "sql")[0])
				variables = append(variables, "DATABASE_URL="+url)
			}
			if block[1] == "go" {
				source := filepath.Join(dir, "main.go")
				enginetest.Check(t, os.WriteFile(source, []byte(script), 0o600))
				variables = append(variables, "PROGRAM="+hosttest.Build(t, source))
				script = `"$PROGRAM"`
			}
			out := hosttest.Run(t, dir, variables, "sh", "-ec", "{ :\n"+opening.before+"} >/dev/null\n"+script)
			if !strings.Contains(out, opening.prints) {
				t.Errorf("%q is not in\n%s", opening.prints, out)
			}
		})
	}
}

var (
	localLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	// notInAnchor is what GitHub drops from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^a-z0-9 _-]`)
)

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	for _, path := range slices.Concat(pages(t, "*.md"), pages(t, "*/*.md")) {
		prose := fenced.ReplaceAllString(readPage(t, path), "")
		for _, link := range localLink.FindAllStringSubmatch(prose, -1) {
			target, anchor := path, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(filepath.Join(checkout, target)); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(readPage(t, target)), anchor) {
				t.Errorf("%s: %s has no section #%s", path, target, anchor)
			}
		}
	}
}

func anchorsOf(page string) (anchors []string) {
	for _, title := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return anchors
}
