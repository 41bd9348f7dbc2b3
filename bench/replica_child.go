package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"

	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

// A replica is this program again, with its replicaSettings in this variable.
const replicaVariable = "SEALDEX_BENCH_REPLICA"

// searchesAtOnce keeps a replica's processor busy while some searches wait for Postgres.
const searchesAtOnce = 4

type replicaSettings struct {
	Database, Secret string
	Budget           int64
}

// A routedSearch is one request, and the IDs of its hits once it is answered.
type routedSearch struct {
	Namespace, Text string
	IDs             []string
}

func init() {
	text, isChild := os.LookupEnv(replicaVariable)
	if !isChild {
		return
	}
	var settings replicaSettings
	if err := json.Unmarshal([]byte(text), &settings); err != nil {
		log.Fatal(err)
	}
	if err := settings.serve(context.Background()); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// serve answers batches of searches on the standard streams, until they close.
func (s replicaSettings) serve(ctx context.Context) (err error) {
	in := &instance{ctx: ctx, secret: s.Secret, config: engine.Config{Instance: "bench", PostgresURL: s.Database}}
	in.config.Indexes.MemoryBytes = s.Budget
	if err := in.start(engine.Open); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	for requests := json.NewDecoder(os.Stdin); requests.More(); {
		var batch []routedSearch
		if err := requests.Decode(&batch); err != nil {
			return err
		}
		if err := in.answer(batch); err != nil {
			return err
		}
		if err := json.NewEncoder(os.Stdout).Encode(batch); err != nil {
			return err
		}
	}
	return nil
}

// answer fills in the IDs of each search.
func (in *instance) answer(batch []routedSearch) error {
	var group errgroup.Group
	group.SetLimit(searchesAtOnce)
	for i := range batch {
		group.Go(func() error {
			s := &batch[i]
			found, err := in.Index(s.Namespace, "messages").Search(in.ctx, search.Query{Text: s.Text, Limit: fewOpened})
			for _, hit := range found.Hits {
				s.IDs = append(s.IDs, hit.ID)
			}
			return err
		})
	}
	return group.Wait()
}

// A replicaProcess is a running replica, which may use one processor.
type replicaProcess struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

func (s replicaSettings) start(ctx context.Context) (*replicaProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	p := &replicaProcess{cmd: exec.CommandContext(ctx, self)}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), replicaVariable+"="+string(text), "GOMAXPROCS=1"), os.Stderr
	if p.requests, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.replies = json.NewDecoder(replies)
	return p, p.cmd.Start()
}

func (p *replicaProcess) ask(batch []routedSearch) (answered []routedSearch, err error) {
	if err := json.NewEncoder(p.requests).Encode(batch); err != nil {
		return nil, err
	}
	err = p.replies.Decode(&answered)
	return answered, err
}

func (p *replicaProcess) stop() error { return errors.Join(p.requests.Close(), p.cmd.Wait()) }
