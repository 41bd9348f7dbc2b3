package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/test/testenv"
)

// A worker is this test program again, as a replica that answers requests on its standard streams.
const workerURL, workerSecret, workerCache = "SEALDEX_WORKER_URL", "SEALDEX_WORKER_SECRET", "SEALDEX_WORKER_CACHE"

const sealBudget = 48

type request struct {
	Action  string
	Corpus  string
	ID      int
	Version int64
}

type reply struct {
	Hits []search.Ranked // a hit's time is its version
	// Failure is empty for success. Passing says that it was one which a restart explains.
	Failure string
	Passing bool
}

func textOf(version int64) string { return fmt.Sprint("message v", version) }

func serve(url, secret string) int {
	ctx := context.Background()
	cfg, err := config(url, secret)
	if err == nil {
		cfg.Postgres, err = pgxpool.New(ctx, url)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	cfg.CacheDir, cfg.Keys.MaxSeals = os.Getenv(workerCache), sealBudget
	cfg.Indexes = engine.IndexOptions{FlushRecords: 10, SweepEvery: 100 * time.Millisecond}

	var eng *engine.Engine
	for requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ; {
		var req request
		var rep reply
		if requests.Decode(&req) != nil {
			return 0
		}
		if err = nil; eng == nil {
			eng, err = engine.Open(ctx, cfg)
		}
		if err == nil {
			rep.Hits, err = perform(ctx, eng, cfg.Postgres, req)
		}
		if err != nil {
			rep.Failure, rep.Passing = err.Error(), errors.Is(err, engine.ErrUnavailable)
		}
		if replies.Encode(rep) != nil {
			return 1
		}
	}
}

func perform(ctx context.Context, eng *engine.Engine, db *pgxpool.Pool, req request) ([]search.Ranked, error) {
	ix := eng.Index(agent, req.Corpus)
	rec := search.Record{ID: strconv.Itoa(req.ID), Text: textOf(req.Version), Time: time.Unix(req.Version, 0)}
	everything := search.Query{Text: "message", Limit: 10_000}
	switch req.Action {
	case "put":
		if req.Corpus == own {
			return nil, ix.Put(ctx, rec)
		}
		return nil, pg.Failure(writeMessage(ctx, eng, db, rec))
	case "delete":
		if req.Corpus == own {
			return nil, ix.Delete(ctx, rec.ID)
		}
		_, err := db.Exec(ctx, `DELETE FROM messages WHERE id = $1`, req.ID)
		return nil, pg.Failure(err)
	case "flush":
		return nil, ix.Flush(ctx)
	case "compact":
		return nil, ix.Compact(ctx)
	case "reindex":
		return nil, ix.Reindex(ctx)
	case "search":
		found, err := ix.Search(ctx, everything)
		for _, hit := range found.Hits {
			if hit.Text != textOf(hit.Time.Unix()) {
				found.Corrupt = append(found.Corrupt, hit.ID)
			}
		}
		if len(found.Corrupt) > 0 {
			return nil, base.Errorf(base.ErrCorrupt, "records %v", found.Corrupt)
		}
		return nil, err
	}
	ranking, err := ix.Rank(ctx, everything)
	return ranking.Hits, err
}

// A process is a running worker.
type process struct {
	cmd      *exec.Cmd
	requests io.Writer
	replies  *json.Decoder
}

func startWorker(url, secret, cacheDir string) (*process, error) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), workerURL+"="+url, workerSecret+"="+secret, workerCache+"="+cacheDir, "GORACE=halt_on_error=1")
	cmd.Stderr = os.Stderr
	testenv.Tether(cmd, syscall.SIGKILL)
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &process{cmd, requests, json.NewDecoder(replies)}, cmd.Start()
}

// ask fails when the worker has died.
func (p *process) ask(req request) (rep reply, err error) {
	if err = json.NewEncoder(p.requests).Encode(req); err == nil {
		err = p.replies.Decode(&rep)
	}
	return rep, err
}

func (p *process) kill() { _ = p.cmd.Process.Kill() }

// reap ends the worker, and reports whether it had exited by itself.
func (p *process) reap() bool {
	p.kill()
	_ = p.cmd.Wait()
	return p.cmd.ProcessState.Exited()
}
