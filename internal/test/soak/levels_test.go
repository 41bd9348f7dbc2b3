package soak

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// The content is bounded and every round does about the same work, so whatever keeps rising is a leak.
// levels has a reading of each gauge for each round.
type levels map[gauge][]int64

// A gauge is something measured. Its noise is how far it may rise for no lasting reason.
type gauge struct {
	name  string
	noise int64
}

var noiseOfReplica = map[string]int64{"heap bytes": 1 << 20, "goroutines": 5, "open files": 8, "loaded indexes": 4}

const noiseOfRows, noiseOfFiles = 100, 1 << 20

// Each rotation adds a key and each erasure a tombstone, which are kept for good. So the rows of these
// tables must rise. They are small enough to be within the noise of the tables' bytes, and of the heap.
var keptForGood = []string{"content_keys", "tenants", "tenant_roots"}

func (s *soak) measure(db *pgx.Conn) {
	for name, reading := range s.insist(s.elder(), Request{Action: "measure"}).Gauges {
		s.levels.add(name, noiseOfReplica[name], reading)
	}
	var cached int64
	for _, file := range enginetest.Must(filepath.Glob(filepath.Join(s.elder().cacheDir, "*")))(s) {
		cached += enginetest.Must(os.Stat(file))(s).Size()
	}
	s.levels.add("cache bytes", noiseOfFiles, cached)

	// Autovacuum would never come, since each promotion resets the counts that it goes by.
	rows := enginetest.Must(db.Query(s.ctx, `SELECT tablename FROM pg_tables WHERE schemaname = 'sealdex'`))(s)
	names := enginetest.Must(pgx.CollectRows(rows, pgx.RowTo[string]))(s)
	for _, name := range append(names, "messages") {
		table := "sealdex." + name
		if name == "messages" {
			table = name
		}
		enginetest.Must(db.Exec(s.ctx, `VACUUM `+table))(s)
		var count, size int64
		s.check(db.QueryRow(s.ctx, `SELECT count(*), pg_total_relation_size($1::text) FROM `+table, table).Scan(&count, &size))
		s.levels.add(name+" bytes", noiseOfFiles, size)
		if !slices.Contains(keptForGood, name) {
			s.levels.add(name+" rows", noiseOfRows, count)
		}
	}
}

func (l levels) add(name string, noise, reading int64) {
	g := gauge{name, noise}
	l[g] = append(l[g], reading)
}

// latest describes the gauges that tell most.
func (l levels) latest() string {
	var parts []string
	for g, readings := range l {
		if noiseOfReplica[g.name] > 0 || strings.HasPrefix(g.name, "changes") || strings.HasPrefix(g.name, "index_segments") {
			parts = append(parts, fmt.Sprint(g.name, " ", readings[len(readings)-1]))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}

// fewestRounds is how many readings it takes to tell a leak from warming up.
const fewestRounds = 16

func (s *soak) judgeLevels() {
	var rises []error
	for _, g := range slices.SortedFunc(maps.Keys(s.levels), func(a, b gauge) int { return strings.Compare(a.name, b.name) }) {
		readings := s.levels[g]
		if len(readings) < fewestRounds {
			s.Logf("levels are judged only after %d rounds", fewestRounds)
			return
		}
		early, late := earlyAndLate(readings)
		s.Logf("%s: at most %d in the first half, and usually %d in the last quarter", g.name, early, late)
		if !g.level(readings) {
			rises = append(rises, fmt.Errorf("%s keeps rising: %v", g.name, readings))
		}
	}
	s.check(errors.Join(rises...))
}

// level allows a quarter more than the early peak. What rises steadily from nothing has three quarters more.
func (g gauge) level(readings []int64) bool {
	early, late := earlyAndLate(readings)
	return late <= early+max(early/4, g.noise)
}

// earlyAndLate returns the highest reading of the first half, and the median of the last quarter.
func earlyAndLate(readings []int64) (early, late int64) {
	last := slices.Sorted(slices.Values(readings[len(readings)*3/4:]))
	return slices.Max(readings[:len(readings)/2]), last[len(last)/2]
}

func TestALeakIsToldFromNoise(t *testing.T) {
	for name, c := range map[string]struct {
		reading func(round int64) int64
		level   bool
	}{
		"warming up":     {func(round int64) int64 { return 100 * min(round, 10) }, true},
		"a saw tooth":    {func(round int64) int64 { return 100 * (round % 7) }, true},
		"one late spike": {func(round int64) int64 { return 20 + 1000*(round/39) }, true},
		"one each round": {func(round int64) int64 { return 20 + round }, false},
	} {
		var readings []int64
		for round := range int64(40) {
			readings = append(readings, c.reading(round))
		}
		if (gauge{name, 5}).level(readings) != c.level {
			t.Errorf("%s is misjudged", name)
		}
	}
}
