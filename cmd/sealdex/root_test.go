package main

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// sealdex runs a command line in this process.
func sealdex(t *testing.T, input string, args ...string) (status int, stdout, stderr string) {
	var out, complaints bytes.Buffer
	status = newApp(strings.NewReader(input), &out, &complaints).run(t.Context(), args)
	return status, out.String(), complaints.String()
}

func TestMisuseNamesTheNextStep(t *testing.T) {
	for args, want := range map[string]string{
		"serach x":                  "Did you mean this?\n\tsearch",
		"get":                       "give the ID of one record\nRun `sealdex get --help`",
		"search --limt 3":           "unknown flag",
		"search --limit 0":          "from 1 to 10000",
		"search --tag room":         "NAME=VALUE",
		"search --since 01/02/2024": "day or the month",
		"purge":                     `"before" not set`,
		"purge --before 6m":         "days ago",
		"import --format xml":       "json csv tsv copy whatsapp lines",
		"import --model m -":        "--vector",
		"init --dir a --postgres b": "dir postgres",
	} {
		if status, _, stderr := sealdex(t, "", strings.Fields(args)...); status != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, %q", args, status, stderr)
		}
	}
	missing := filepath.Join(t.TempDir(), "sealdex.toml")
	if status, _, stderr := sealdex(t, "", "status", "--config", missing); status != exitFailure || !strings.Contains(stderr, "sealdex init") {
		t.Errorf("status %d, %q", status, stderr)
	}
}

func TestEveryCommandHasHelp(t *testing.T) {
	var walk func(*cobra.Command)
	walk = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			status, stdout, _ := sealdex(t, "", append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
			if status != 0 || cmd.Short == "" || !strings.Contains(stdout, cmd.CommandPath()) {
				t.Errorf("%s: status %d, %q", cmd.CommandPath(), status, stdout)
			}
			walk(cmd)
		}
	}
	walk(rootCommand(newApp(nil, nil, nil)))
}

func TestPagesCoverEveryHitOnce(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SEALDEX_CONFIG", filepath.Join(dir, "sealdex.toml"))
	t.Setenv("KEK", strings.Repeat("5e", 32))
	sealdex(t, "", "init", "--custody", "env:KEK")
	sealdex(t, "id,text\n1,tea\n2,tea\n3,green tea\n4,coffee\n5,tea for two\n6,tea\n", "import")

	var ids []string
	for hit := (jsonRecord{}); ids == nil || hit.Next != ""; {
		status, stdout, stderr := sealdex(t, "", "search", "tea", "--json", "--limit", "2", "--after", hit.Next)
		if status != 0 || stdout == "" {
			t.Fatalf("status %d, %q", status, stderr)
		}
		for line := range strings.Lines(stdout) {
			hit = jsonRecord{}
			if err := json.Unmarshal([]byte(line), &hit); err != nil {
				t.Fatal(err)
			}
			ids = append(ids, hit.ID)
		}
	}
	if slices.Sort(ids); !slices.Equal(ids, []string{"1", "2", "3", "5", "6"}) {
		t.Errorf("got %v", ids)
	}
}

func TestHighlightsAreTheOnlyEscapes(t *testing.T) {
	const text = "before red\x1b[0m fox\nran after"
	got := painter{colour: true}.excerpt(text, search.Span{Start: 7, End: 22}, []search.Span{{Start: 0, End: 6}, {Start: 7, End: 11}, {Start: 15, End: 18}})
	if want := "… " + styleMatch + `red\x1b` + styleOff + "[0m " + styleMatch + "fox" + styleOff + " ran …"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestThreadIsAddedToAnyLayout(t *testing.T) {
	job := &importJob{app: &app{corpus: "my chat"}, thread: "room"}
	thread := enginetest.Must(job.declare(&schema.Schema{}))(t)[0]
	for document, want := range map[string]string{
		"a = 1":                                  "a = 1\n\n[corpus.'my chat']\nthread = 'room'\n",
		"[store]\r\n[corpus.\"my chat\"]\r\n":    "[store]\r\n[corpus.\"my chat\"]\r\nthread = 'room'\r\n",
		"corpus = { 'my chat' = { class='x' } }": "",
	} {
		if got := thread.setIn(document, "my chat"); got != want {
			t.Errorf("%q became %q", document, got)
		}
	}
}
