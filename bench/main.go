// Command bench measures Sealdex, through its public API, beside its peers.
//
// Every speed is a ratio taken in one run on the same data, and every answer is checked. A missed
// target is reported, and only a wrong answer or a failure changes the exit status.
//
// A group of rows lives in a file of its own, and adds itself with [register].
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"strings"
)

// usualSize is the number of messages at which the targets are set.
const usualSize = 300_000

var (
	only     = flag.String("rows", "", "run only these `groups`, separated by commas (see -list)")
	list     = flag.Bool("list", false, "list the groups of rows")
	size     = flag.Int("size", usualSize, "the number of synthetic `messages`; the targets are set at the default")
	chatFile = flag.String("chat", "", "real chat: a gzipped JSON Lines `file` with id, text, time and conversation")
	parent   = flag.String("dir", "", "make the scratch folder under this `folder`, which should be on a real disk")
	markdown = flag.String("markdown", "", "write the table to this `file`")
	chart    = flag.String("svg", "", "write the chart to this `file`")
	profile  = flag.String("cpuprofile", "", "write a CPU profile to this `file`; timed work has the label \"timed\"")
)

// A group measures some rows of the table.
type group struct {
	place int
	about string
	run   func(*bench) error
}

var groups = map[string]group{}

// register adds a group. Call it from init. Groups run in order of place.
func register(place int, name, about string, run func(*bench) error) {
	groups[name] = group{place, about, run}
}

// skipped is the error of a group that lacks something it needs.
type skipped string

func (s skipped) Error() string { return string(s) }

func main() {
	flag.Parse()
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	names, err := chosenGroups()
	if err != nil {
		return err
	}
	if *list {
		for _, name := range names {
			fmt.Printf("%-12s%s\n", name, groups[name].about)
		}
		return nil
	}
	if *size < smallestSize {
		return fmt.Errorf("-size must be at least %d", smallestSize)
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b, err := newBench(ctx, *parent, *size)
	if err != nil {
		return err
	}
	err = errors.Join(b.runGroups(names), b.close())
	b.table.print(os.Stdout)
	return errors.Join(err, writeFile(*markdown, b.table.markdown), writeFile(*chart, b.table.svg))
}

func chosenGroups() ([]string, error) {
	names := slices.Collect(maps.Keys(groups))
	if *only != "" {
		names = strings.Split(*only, ",")
	}
	for _, name := range names {
		if _, ok := groups[name]; !ok {
			return nil, fmt.Errorf("there is no group %q; see -list", name)
		}
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(groups[a].place, groups[b].place), strings.Compare(a, b))
	})
	return names, nil
}

// runGroups goes on after a failure, since the other rows took minutes to measure.
func (b *bench) runGroups(names []string) (failures error) {
	for _, name := range names {
		if err := b.ctx.Err(); err != nil {
			return errors.Join(failures, err)
		}
		log.Printf("%s: %s", name, groups[name].about)
		measured := len(b.table.rows)
		err := groups[name].run(b)
		if why, ok := errors.AsType[skipped](err); ok {
			b.note("Skipped %s: %s.", name, why)
		} else if err != nil {
			b.table.rows = b.table.rows[:measured]
			b.note("The group %s failed, and its rows are left out.", name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	return failures
}

func writeFile(path string, content func() string) error {
	if path == "" {
		return nil
	}
	return os.WriteFile(path, []byte(content()), 0o644)
}
