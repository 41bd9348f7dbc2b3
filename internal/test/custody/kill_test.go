package custody

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/kmstest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/internal/test/testenv"
)

const victimVariable = "SEALDEX_TEST_VICTIM"

// victim tells a child process what to do.
type victim struct {
	Dir, PostgresURL string
	From, To         string
	StallAt          int64 // the unwrap by the new KEK at which to wait for death; 0 for none
}

type stalling struct {
	custody.KeyWrapper
	left atomic.Int64
}

func (s *stalling) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	if s.left.Add(-1) == 0 {
		fmt.Println("now")
		time.Sleep(time.Hour)
	}
	return s.KeyWrapper.Unwrap(ctx, wrapped, b)
}

// rewrapUntilKilled moves an instance back and forth, and prints a line when it should be killed.
func rewrapUntilKilled(order string) {
	ctx := context.Background()
	var v victim
	err := json.Unmarshal([]byte(order), &v)
	from, fromErr := kmstest.Mux.Open(ctx, v.From)
	to, toErr := kmstest.Mux.Open(ctx, v.To)
	target := &stalling{KeyWrapper: to}
	keks := []custody.KeyWrapper{target, from}
	eng, openErr := engine.Open(ctx, engine.Config{Instance: "test", Dir: v.Dir, PostgresURL: v.PostgresURL, Schema: declared, Custody: keks})
	if target.left.Store(v.StallAt); v.StallAt == 0 {
		fmt.Println("now")
	}
	err = errors.Join(err, fromErr, toErr, openErr)
	for i := 0; err == nil; i++ {
		_, err = eng.Keys().Rewrap(ctx, keks[i%2], engine.RewrapOptions{})
	}
	log.Fatal(err)
}

func kill(t *testing.T, v victim, delay time.Duration) {
	t.Helper()
	cmd := exec.Command(must(os.Executable())(t))
	cmd.Env, cmd.Stderr = append(os.Environ(), victimVariable+"="+string(must(json.Marshal(v))(t))), os.Stderr
	testenv.Tether(cmd, syscall.SIGKILL)
	output := must(cmd.StdoutPipe())(t)
	check(t, cmd.Start())
	_, err := bufio.NewReader(output).ReadString('\n')
	time.Sleep(delay)
	check(t, errors.Join(err, cmd.Process.Kill()))
	if _ = cmd.Wait(); cmd.ProcessState.Exited() {
		t.Fatal("the process failed before it was killed")
	}
}

func TestARewrapThatIsKilledLeavesOneKEKWorking(t *testing.T) {
	t.Parallel()
	rounds := 4
	if os.Getenv("SEALDEX_SOAK") != "" {
		rounds = 150
	}
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		from, to := kmstest.Env(t), kmstest.Env(t)
		c := fill(t, under(t, cfg, from))
		v := victim{Dir: cfg.Dir, PostgresURL: cfg.PostgresURL, From: from.URL, To: to.URL}
		alone := func(key kmstest.Key) (keys int) {
			eng, err := engine.Open(t.Context(), under(t, cfg, key))
			if errors.Is(err, engine.ErrRecoveryRequired) {
				return 0
			}
			check(t, err)
			defer eng.Close()
			c.readable(t, eng)
			return len(must(eng.Keys().Check(t.Context()))(t).Keys)
		}

		// The last stall is the final proof, just before the transaction.
		for _, v.StallAt = range []int64{3, int64(alone(from)) + 2} {
			if kill(t, v, 0); alone(from) == 0 {
				t.Fatalf("killed at unwrap %d, the old KEK no longer works", v.StallAt)
			}
		}
		v.StallAt = 0
		random := rand.New(rand.NewPCG(1, 2))
		for range rounds {
			kill(t, v, time.Duration(random.Int64N(int64(40*time.Millisecond))))
			// Postgres may still be committing for its dead client.
			eventually(t, "exactly one KEK works", func() bool { return (alone(from) > 0) != (alone(to) > 0) })
		}
	})
}

func TestARewrapWhoseTransactionFailsChangesNothing(t *testing.T) {
	t.Parallel()
	cfg, from, to := enginetest.Postgres(t), kmstest.Env(t), kmstest.Env(t)
	c := fill(t, under(t, cfg, from))
	eng := enginetest.Open(t, under(t, cfg, from, to))
	before := keyState(t, eng)
	pgtest.Exec(t, cfg.PostgresURL, `
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'refused at commit'; END $$;
		CREATE CONSTRAINT TRIGGER refuse AFTER INSERT OR UPDATE ON sealdex.content_keys
			INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION refuse()`)
	if _, err := eng.Keys().Rewrap(t.Context(), to.Open(t), engine.RewrapOptions{}); err == nil || !reflect.DeepEqual(keyState(t, eng), before) {
		t.Fatalf("the keys changed, and the error was %v", err)
	}
	c.readable(t, enginetest.Open(t, under(t, cfg, from)))
}
