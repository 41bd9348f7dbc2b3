package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

// LockRetry says how to wait for the host's locks. Whoever waits for a strong lock holds up
// everyone behind it, so each wait is short, and there are many.
type LockRetry struct {
	LockTimeout time.Duration // for one wait
	GiveUpAfter time.Duration
}

// LockTimeoutSQL applies the timeout to the current transaction.
func (l LockRetry) LockTimeoutSQL() string {
	return fmt.Sprintf("SET LOCAL lock_timeout = '%dms'", max(l.LockTimeout.Milliseconds(), 1))
}

// BeforeDDL returns the statements that begin a change to a table, whose name is quoted. The lock
// that they take stops no reader or writer, and waiting for it past deadlock_timeout is what makes
// autovacuum give way.
func (l LockRetry) BeforeDDL(table string) string {
	return "SET LOCAL lock_timeout = '3s';\nLOCK TABLE " + table + " IN SHARE UPDATE EXCLUSIVE MODE;\n" + l.LockTimeoutSQL()
}

// A lock timeout, a deadlock, and a row that moved to another partition.
var contention = []string{"55P03", "40P01", "40001"}

// ErrBusy is for work that finds out by itself that it must try again.
var ErrBusy = errors.New("other transactions are in the way")

// Retry repeats work while it loses to other transactions. Its error is safe to show.
func (l LockRetry) Retry(ctx context.Context, work func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 20*time.Millisecond, max(8*l.LockTimeout, 100*time.Millisecond)
	for deadline := time.Now().Add(l.GiveUpAfter); ; {
		err := work()
		refused, ok := errors.AsType[*pgconn.PgError](err)
		_, faulty := errors.AsType[*Fault](err)
		switch busy := errors.Is(err, ErrBusy) || ok && slices.Contains(contention, refused.Code); {
		case err == nil || faulty:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case !busy:
			return pg.Failure(err)
		case time.Now().After(deadline):
			return base.Errorf(base.ErrUnavailable, "%w, and were for %s; end the long ones (see pg_stat_activity) and run it again", ErrBusy, l.GiveUpAfter)
		}
		if err := sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
