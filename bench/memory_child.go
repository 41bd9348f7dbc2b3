package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

// A process has only one peak of memory, so each is measured in a child: this program again, with a
// memoryJob in this variable.
const memoryJobVariable = "SEALDEX_BENCH_MEMORY_JOB"

// A memoryJob is one step on an embedded instance.
type memoryJob struct {
	Step        string
	Dir, Secret string
	Budget      int64
	// The indexes, and what to put in each.
	Indexes, Bytes, Vectors int
	Kind                    string
}

// A memoryResult is in bytes.
type memoryResult struct {
	Peak    int64 // resident, mapped files included
	Counted int64 // by the budget, at the end
	Sealed  int64 // the first index's segments
}

func init() {
	orders, isChild := os.LookupEnv(memoryJobVariable)
	if !isChild {
		return
	}
	var job memoryJob
	if err := json.Unmarshal([]byte(orders), &job); err != nil {
		log.Fatal(err)
	}
	result, err := job.run(context.Background())
	if err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(result)); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// inChild runs one step of the job in a new process.
func (job memoryJob) inChild(ctx context.Context, step string) (result memoryResult, err error) {
	job.Step = step
	self, err := os.Executable()
	if err != nil {
		return result, err
	}
	orders, err := json.Marshal(job)
	if err != nil {
		return result, err
	}
	child := exec.CommandContext(ctx, self)
	child.Env, child.Stderr = append(os.Environ(), memoryJobVariable+"="+string(orders)), os.Stderr
	output, err := child.Output()
	if err != nil {
		return result, fmt.Errorf("%s: %w", step, err)
	}
	return result, json.Unmarshal(output, &result)
}

// The steps. Those that put make the instance.
const (
	putAndSearch   = "put and search"
	putOnly        = "put only"
	rebuild        = "rebuild"
	searchInTurn   = "search in turn"
	searchTogether = "search together"
)

func (job memoryJob) run(ctx context.Context) (result memoryResult, err error) {
	in := &instance{ctx: ctx, secret: job.Secret, config: engine.Config{Instance: "bench", Dir: job.Dir}}
	in.config.Indexes.MemoryBytes = job.Budget
	open := engine.Open
	if job.Step == putAndSearch || job.Step == putOnly {
		open = engine.Create
	}
	if job.Step != putAndSearch {
		in.config.Indexes.FlushRecords, in.config.Indexes.SweepEvery = math.MaxInt32, 24*time.Hour
	}
	if err := in.start(open); err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, in.Close()) }()

	var steps errgroup.Group
	if job.Step != searchTogether {
		steps.SetLimit(1)
	}
	for n := range job.Indexes {
		steps.Go(func() error { return job.step(ctx, in.Index(strconv.Itoa(n), "output"), uint64(n)) })
	}
	if err := steps.Wait(); err != nil || job.Step == putOnly {
		return result, err
	}
	if result.Peak, err = peakResident(); err != nil {
		return result, err
	}
	result.Counted = in.Stats().MemoryBytes
	status, err := in.Index("0", "output").Status(ctx)
	result.Sealed = status.SealedBytes
	return result, err
}

const memoryDimensions = 768

// numberedVector is the same in every process.
func numberedVector(n int) []float32 {
	r, v := rand.New(rand.NewPCG(corpusSeed, uint64(n))), make([]float32, memoryDimensions)
	for i := range v {
		v[i] = float32(r.NormFloat64())
	}
	return v
}

func (job memoryJob) step(ctx context.Context, ix *engine.Index, seed uint64) (err error) {
	switch job.Step {
	case putOnly:
		return job.put(ctx, ix, seed)
	case putAndSearch:
		err = errors.Join(job.put(ctx, ix, seed), ix.Flush(ctx))
	case rebuild:
		err = ix.Reindex(ctx)
	}
	if err != nil {
		return err
	}
	query := search.Query{Text: needle, Limit: 2}
	if job.Vectors > 0 {
		query = search.Query{Vector: numberedVector(job.Vectors / 2), Limit: 1}
	}
	found, err := ix.Search(ctx, query)
	if err != nil {
		return err
	}
	if len(found.Hits) != 1 || !strings.HasSuffix(found.Hits[0].Text, needle) {
		return fmt.Errorf("the search found %d records, and not just the one", len(found.Hits))
	}
	return nil
}

func (job memoryJob) put(ctx context.Context, ix *engine.Index, seed uint64) error {
	for batch := range machineText(job.Kind, job.Bytes, seed) {
		if err := ix.Put(ctx, batch...); err != nil {
			return err
		}
	}
	for first := 0; first < job.Vectors; first += 500 {
		var batch []search.Record
		for n := first; n < min(first+500, job.Vectors); n++ {
			batch = append(batch, search.Record{ID: strconv.Itoa(n), Vector: numberedVector(n)})
			if n == job.Vectors/2 {
				batch[len(batch)-1].Text = needle
			}
		}
		if err := ix.Put(ctx, batch...); err != nil {
			return err
		}
	}
	return nil
}

// peakResident is the most memory that Linux has seen this process hold.
func peakResident() (int64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	var kibibytes int64
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10, err
}
