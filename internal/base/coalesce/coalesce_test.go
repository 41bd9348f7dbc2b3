package coalesce

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestRequestsThatWaitAreServedTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var sizes []int
		g := Group[int, int]{Run: func(_ context.Context, requests []int) (negated []int, _ error) {
			time.Sleep(time.Second)
			mu.Lock()
			defer mu.Unlock()
			sizes = append(sizes, len(requests))
			for _, n := range requests {
				negated = append(negated, -n)
			}
			return negated, nil
		}}
		var callers sync.WaitGroup
		for n := range maxRunning + maxBatch + 5 {
			callers.Go(func() {
				if answer, err := g.Do(t.Context(), n); answer != -n || err != nil {
					t.Errorf("%d is answered by %d, %v", n, answer, err)
				}
			})
			synctest.Wait()
		}
		callers.Wait()
		slices.Sort(sizes)
		if !slices.Equal(sizes, []int{1, 1, 5, maxBatch}) {
			t.Errorf("the batches have the sizes %v", sizes)
		}
	})
}

func TestABatchLastsAsLongAsItsMostPatientCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := Group[time.Duration, bool]{Run: func(ctx context.Context, requests []time.Duration) ([]bool, error) {
			select {
			case <-time.After(slices.Max(requests)):
				return make([]bool, len(requests)), nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}}
		var callers sync.WaitGroup
		call := func(takes, patience time.Duration, want error) {
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				if _, err := g.Do(ctx, takes); !errors.Is(err, want) {
					t.Errorf("with %v of patience: %v", patience, err)
				}
			})
			synctest.Wait()
		}
		for range maxRunning {
			call(time.Hour, 2*time.Second, context.DeadlineExceeded)
		}
		call(time.Hour, time.Second, context.DeadlineExceeded) // it has gone before its turn
		call(10*time.Second, 5*time.Second, context.DeadlineExceeded)
		call(10*time.Second, time.Minute, nil)
		callers.Wait()
	})
}
