package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"

	"github.com/sealdex/sealdex/custody/env"
)

func init() {
	register(75, "memory", "peak memory while indexing machine text, building twelve indexes, and holding vectors", memoryRows)
}

const (
	smallBudget = 128 << 20
	allowedPeak = 320 << 20
)

func memoryRows(b *bench) error {
	if runtime.GOOS != "linux" {
		return skipped("it reads the peak from Linux's /proc")
	}
	b.note("Peak memory is the resident set of a process of its own, mapped files included, with Go's default settings. " +
		"Text is indexed under a budget of 128 MiB, once as it is put and once by a rebuild, and the higher peak counts. " +
		"The larger text is allowed 320 MiB and as much again as its finished index is larger.")
	for _, kind := range slices.Sorted(maps.Keys(machineLines)) {
		if err := b.indexingMemory(kind); err != nil {
			return fmt.Errorf("%s: %w", kind, err)
		}
	}
	return errors.Join(b.twelveBuildsMemory(), b.vectorMemory())
}

// scaled is an amount at the usual size, in proportion to this run's.
func (b *bench) scaled(amount int) int { return int(int64(amount) * int64(b.size) / usualSize) }

// measure runs steps on a new instance, and removes it.
func (b *bench) measure(job memoryJob, steps ...string) (results []memoryResult, err error) {
	if job.Dir, err = b.folder(); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(job.Dir)) }()
	job.Secret = env.Generate()
	for _, step := range steps {
		result, err := job.inChild(b.ctx, step)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (b *bench) indexingMemory(kind string) error {
	var smallIndex int64
	for _, bytes := range []int{b.scaled(30e6), b.scaled(300e6)} {
		results, err := b.measure(memoryJob{Budget: smallBudget, Indexes: 1, Kind: kind, Bytes: bytes}, putAndSearch, rebuild)
		if err != nil {
			return err
		}
		put, rebuilt := results[0], results[1]
		if smallIndex == 0 {
			smallIndex = rebuilt.Counted
		}
		text := fmt.Sprintf("%g MB of %s", float64(bytes)/1e6, kind)
		b.add(row{
			work: "Peak memory, indexing " + text, against: "the allowance", target: within(1),
			ours: memory(max(put.Peak, rebuilt.Peak)), theirs: memory(allowedPeak + rebuilt.Counted - smallIndex),
		})
		size := row{work: "Index of " + text, against: "the text", ours: memory(max(rebuilt.Counted, rebuilt.Sealed)), theirs: memory(int64(bytes))}
		if kind == "logs with UUIDs" {
			size.target = within(1.5)
		}
		b.add(size)
	}
	return nil
}

func (b *bench) twelveBuildsMemory() error {
	job := memoryJob{Budget: smallBudget, Indexes: 12, Kind: "logs with UUIDs", Bytes: b.scaled(15e6)}
	inTurn, err := b.measure(job, putOnly, searchInTurn)
	if err != nil {
		return err
	}
	together, err := b.measure(job, putOnly, searchTogether)
	if err != nil {
		return err
	}
	b.add(row{
		work: "Peak memory, twelve unbuilt indexes searched at once", against: "the same in turn", target: within(1.5),
		ours: memory(together[1].Peak), theirs: memory(inTurn[1].Peak),
	})
	return nil
}

// vectorMemory measures a process that puts the vectors, one that rebuilds their index, and one that
// only loads it. Each ends with a search.
func (b *bench) vectorMemory() error {
	job := memoryJob{Indexes: 1, Vectors: b.scaled(100_000)}
	results, err := b.measure(job, putAndSearch, rebuild, searchInTurn)
	if err != nil {
		return err
	}
	for i, how := range []string{"put", "rebuilt", "loaded"} {
		b.add(row{
			work: fmt.Sprintf("Peak memory, %d × %d vectors, %s", job.Vectors, memoryDimensions, how), against: "what the budget counts",
			ours: memory(results[i].Peak), theirs: memory(results[i].Counted), target: within(1.5),
		})
	}
	return nil
}
