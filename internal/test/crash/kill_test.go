package crash

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

const (
	victimVariable = "SEALDEX_CRASHTEST_VICTIM"
	killsPerSeed   = 10
	// A victim plays at most this far, and then waits for its end.
	stepsPerLife = 20
	// Beside the history, writer 0, run others whose commits share its syncs.
	sideWriters = 2
)

func killHistory(seed uint64) history { return newHistory(seed, killsPerSeed*stepsPerLife) }

func sideIndex(e *engine.Engine, writer int) *engine.Index {
	return e.Index(fmt.Sprint("side-", writer), "chats")
}

func TestMain(m *testing.M) {
	if orders := os.Getenv(victimVariable); orders != "" {
		fmt.Fprintln(os.Stderr, victim(orders))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// victim prints "writer number" for each thing that is acknowledged, until it is killed or fails.
func victim(orders string) error {
	var dir string
	var seed uint64
	var from int
	if _, err := fmt.Sscanf(orders, "%q %d %d", &dir, &seed, &from); err != nil {
		return err
	}
	e, err := engine.Open(ctx, config(dir))
	if err != nil {
		return err
	}
	failed := make(chan error)
	for writer := 1; writer <= sideWriters; writer++ {
		go func() {
			for n := 1; ; n++ {
				if err := sideIndex(e, writer).Put(ctx, search.Record{ID: fmt.Sprint(n % 20), Text: fmt.Sprint(from, " ", n)}); err != nil {
					failed <- err
				}
				fmt.Println(writer, n)
			}
		}()
	}
	go func() {
		steps, h := killHistory(seed), &host{e, dir}
		for at := from + 1; at < from+stepsPerLife; at++ {
			if steps[at].name != "restart" { // the kills are its restarts
				if err := steps[at].run(h); err != nil {
					failed <- err
				}
			}
			fmt.Println(0, at)
		}
	}()
	go func() {
		_, err := os.Stdin.Read(make([]byte, 1)) // so that it cannot outlive the test
		failed <- err
	}()
	return <-failed
}

// kill ends a victim at a random moment after a random step, and returns what each writer had
// been told by then.
func kill(t *testing.T, dir string, seed uint64, from int, random *rand.Rand) (acknowledged [1 + sideWriters]int) {
	program, err := os.Executable()
	ok(t, err)
	cmd := exec.CommandContext(t.Context(), program)
	var complaint bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprintf("%s=%q %d %d", victimVariable, dir, seed, from)), &complaint
	_, err = cmd.StdinPipe()
	ok(t, err)
	out, err := cmd.StdoutPipe()
	ok(t, err)
	ok(t, cmd.Start())

	last := from + 1 + random.IntN(stepsPerLife/2)
	acknowledged[0] = from
	for lines := bufio.NewScanner(out); lines.Scan(); {
		var writer, n int
		_, err := fmt.Sscan(lines.Text(), &writer, &n)
		ok(t, err)
		if acknowledged[writer] = n; writer == 0 && n == last {
			time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
			ok(t, cmd.Process.Kill())
		}
	}
	if err := cmd.Wait(); complaint.Len() > 0 || acknowledged[0] < last {
		t.Fatalf("seed %d: the victim ended by itself (%v): %s", seed, err, &complaint)
	}
	return acknowledged
}

func TestKills(t *testing.T) {
	t.Parallel()
	during := map[string]int{}
	for seed := range uint64(share(1, 20)) {
		steps, h, random := killHistory(seed), create(t, t.TempDir()), rand.New(rand.NewPCG(seed, 5))
		at := 0
		for range share(3, killsPerSeed) {
			ok(t, h.Close())
			from := at
			acknowledged := kill(t, h.dir, seed, from, random)
			during[steps.next(acknowledged[0])]++
			err := h.restart()
			if err == nil {
				at, err = steps.check(h, acknowledged[0])
			}
			if err != nil {
				t.Fatalf("seed %d, %s: %v", seed, steps.describe(acknowledged[0]), err)
			}
			for writer := 1; writer <= sideWriters; writer++ {
				got, err := texts(sideIndex(h.Engine, writer))
				ok(t, err)
				// The write in flight may have replaced the oldest.
				for n := max(1, acknowledged[writer]-18); n <= acknowledged[writer]; n++ {
					if text := got[fmt.Sprint(n%20)]; text != fmt.Sprint(from, " ", n) {
						t.Fatalf("seed %d: write %d of writer %d reads %q", seed, n, writer, text)
					}
				}
			}
		}
	}
	t.Logf("kills by step: %v", during)
}
