// Package batch takes a job through a host's table in key order, in bounded batches, beside the
// host's own writers.
//
// A batch locks the rows that it reads and skips those that a writer holds, so no edit can fall
// between its read and its write, and it never queues behind the host. Rows that it skipped, and
// rows written behind the cursor, are left to a further pass.
package batch

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/store"
)

// Runner holds what every job shares.
type Runner struct {
	Pool  *pgxpool.Pool
	Notes store.Notes

	BatchRows, Workers int
	RowsPerSecond      int // zero for no limit
	Locks              LockRetry
}

// Keyset is a table and the order in which a job pages through it. A job's SQL may name the
// table's columns unqualified.
type Keyset struct {
	Home  pg.Schema // the engine's
	Table *catalog.Table
	Order []*catalog.Column // a unique key that has no NULLs
	Key   catalog.Key       // the record key
	// Tenant is the SQL for the tenant of the row called Alias, which is empty when it has none.
	Tenant string
	// Harmless names the host's triggers that need not be held back, since they only fill a copy.
	Harmless []string
}

// Alias is the name of the table in every statement of a job.
const Alias = "sealdex_row"

// Job is what to do with each row.
type Job struct {
	// Cursor names the note that keeps the job's place. A job without one starts afresh.
	Cursor string
	// Where picks the rows. For a job that writes, it is false of a row that is done.
	Where string
	// Read gives a row's Cells, each as bytea. Size estimates their bytes without reading them.
	Read []string
	Size string
	// Set is the SET list that Assign builds, in which Value(i) is a row's Values[i]. A job with none only reads.
	Set    string
	Values int
	// Columns are those that Set assigns. NeedsHarmless has the table's harmless triggers fire.
	Columns       []string
	NeedsHarmless bool

	// Visit examines a row, and fills its Values. A *Fault leaves the row as it is.
	Visit func(context.Context, *Row) error
	// Gone, if set, reports whether a row of an erased tenant needs nothing more. If not, it is a fault.
	Gone func(*Row) bool
	// Confirm examines the row as Postgres has stored it. A *Fault undoes the write.
	Confirm func(ctx context.Context, row *Row, stored [][]byte) error
	// Commit, if set, has the last word on a batch's rows.
	Commit func(context.Context, []*Row) error
	// Progress, if set, is told of the work so far.
	Progress func(Result)
}

// Assign adds a column and the SQL for its new value to Set.
func (j *Job) Assign(column, value string) {
	if j.Set != "" {
		j.Set += ", "
	}
	j.Set += pg.Quote(column) + " = " + value
	j.Columns = append(j.Columns, column)
}

// Row is one row in a batch.
type Row struct {
	Key, Tenant   string
	Cells, Values [][]byte
	// Done lists the purposes to count in Result.Values.
	Done []string
}

// Fault is what is wrong with one row. It holds none of the row's values.
type Fault struct {
	Key, Purpose, Reason string
	Damaged              bool // as opposed to unfinished, or unfit

	erased, locked bool // the row is sound for all that is known, and is counted apart
}

func (f *Fault) Error() string { return f.Reason }

// Result is what a job did.
type Result struct {
	Pass     int
	Examined int64 // in this pass, whether or not Where picked them
	Rows     int64
	Values   map[string]int64
	// Bad counts the rows with a fault, and Faults holds the first of them.
	Bad    int64
	Faults []Fault
	// Erased counts the rows of erased tenants, and Locked those of tenants whose keys cannot be had now.
	Erased, Locked int64
	// Remaining counts the other rows that were still to do at the end.
	Remaining int64

	refused int // the bad rows that had to be found by halving a batch
}

const (
	listedFaults = 100
	mostRefused  = 1000
)

type run struct {
	*Runner
	table Keyset
	job   Job
	sql   statements

	lockedTenants sync.Map

	mu     sync.Mutex
	result Result
}

// Run does a job. One that writes passes over the table again for as long as each pass halves
// what remains.
func (runner *Runner) Run(ctx context.Context, table Keyset, job Job) (Result, error) {
	r := &run{Runner: runner, table: table, job: job, sql: statements{table, job}}
	r.result.Values = map[string]int64{}
	place, err := loadCursor(ctx, r.Notes, job.Cursor, table.Order)
	if err != nil {
		return r.result, err
	}
	for before := int64(math.MaxInt64); ; {
		whole := place.After == nil
		if err := r.pass(ctx, place); err != nil || job.Set == "" {
			return r.result, err
		}
		pending, err := r.pending(ctx)
		if err != nil {
			return r.result, err
		}
		r.result.Remaining = max(pending-r.result.Bad-r.result.Erased-r.result.Locked, 0)
		if r.result.Remaining == 0 || r.result.Remaining > before/2 {
			return r.result, nil
		}
		if whole {
			before = r.result.Remaining
		}
	}
}

// pass works from the cursor to the end of the table, and leaves the cursor at the start.
func (r *run) pass(ctx context.Context, place *cursor) error {
	r.result = Result{Pass: r.result.Pass + 1, Rows: r.result.Rows, Values: r.result.Values}
	for finished := false; !finished; {
		began, done := time.Now(), r.result.Rows
		var after []string
		var err error
		if after, finished, err = r.round(ctx, place.After); err != nil {
			return err
		}
		if r.result.refused > mostRefused {
			return base.Errorf(base.ErrInvalid, "more than %d rows could not be written, the first because %s; mend the cause and run it again",
				mostRefused, r.result.Faults[0].Reason)
		}
		if finished {
			after = nil
		}
		if err := place.move(ctx, after); err != nil {
			return err
		}
		if r.job.Progress != nil {
			r.job.Progress(r.result)
		}
		if r.RowsPerSecond > 0 {
			due := time.Duration(r.result.Rows-done) * time.Second / time.Duration(r.RowsPerSecond)
			if err := sleep(ctx, due-time.Since(began)); err != nil {
				return err
			}
		}
	}
	return nil
}

// round does one batch for each worker, and returns the end of the last.
func (r *run) round(ctx context.Context, after []string) (end []string, finished bool, err error) {
	rows := r.BatchRows
	if r.RowsPerSecond > 0 {
		rows = min(rows, max(r.RowsPerSecond/r.Workers, 1))
	}
	workers, ctx := errgroup.WithContext(ctx)
	for range r.Workers {
		var next window
		if next, err = r.window(ctx, after, nil, rows); err != nil || next.rows == 0 {
			finished = true
			break
		}
		after = next.through
		r.result.Examined += int64(next.rows)
		workers.Go(func() error { return r.do(ctx, next) })
	}
	if failed := workers.Wait(); failed != nil {
		err = failed
	}
	return after, finished, err
}

func (r *run) record(done []*Row, faults ...Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Rows += int64(len(done))
	for _, row := range done {
		for _, purpose := range row.Done {
			r.result.Values[purpose]++
		}
	}
	for _, fault := range faults {
		switch {
		case fault.erased:
			r.result.Erased++
		case fault.locked:
			r.result.Locked++
		default:
			r.result.Bad++
			if len(r.result.Faults) < listedFaults {
				r.result.Faults = append(r.result.Faults, fault)
			}
		}
	}
}
