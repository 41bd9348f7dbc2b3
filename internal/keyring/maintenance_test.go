package keyring

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

func TestAKeyIsPutBackThoughItsProcessNeverSealsAgain(t *testing.T) {
	for name, afterwards := range map[string]func(*Ring){
		"it goes idle": func(*Ring) { time.Sleep(LeaseLifetime) },
		"it is closed": (*Ring).Close,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, Config{}, func(w *world) {
				r, backup := w.open(), w.table.snapshot()
				ok(w, r.Rotate(w.ctx))
				w.seal(r)
				w.settled()

				w.table.restore(backup)
				unaware := w.seal(r)
				afterwards(r)
				synctest.Wait()
				w.opens(w.open(), unaware)
			})
		})
	}
}

func TestAReplicaThatOnlyReadsFollowsTheStore(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		operator, reader := w.open(), w.open()
		old := w.seal(operator)
		read := func() {
			w.opens(reader, old)
			time.Sleep(LeaseLifetime)
			synctest.Wait()
		}

		ok(w, operator.Rotate(w.ctx))
		read()
		w.a.fail(custody.ErrUnavailable)
		w.opens(reader, w.seal(operator), w.seal(reader))
		synctest.Wait()

		must(operator.Destroy(w.ctx))
		read()
		fails(w, errOf(reader.Open(w.ctx, "p", "r", old)), base.ErrRecoveryRequired)
	})
}

func TestAReplicaThatLosesTheRaceToMintFetchesTheWinnersKey(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		loser, winner := w.open(w.a), w.open(w.a.KeyWrapper)
		var race sync.Once
		w.a.on(func(string) error {
			race.Do(func() { ok(w, winner.maintain(w.ctx)) })
			return nil
		})
		ok(w, loser.Retire(w.ctx, w.with(store.KeyActive)[0].ID))
		w.settled()

		w.a.fail(custody.ErrUnavailable)
		time.Sleep(DefaultMaxAge)
		w.seal(loser)
	})
}
