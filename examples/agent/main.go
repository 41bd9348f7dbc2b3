// Command agent is a small back end for AI agents that keeps all of its content under Sealdex.
// It calls no language model: its replies are canned. README.md beside it is the tour.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/awskms"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/custody/gcpkms"
	"github.com/sealdex/sealdex/custody/vault"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
)

// custodians are those that the configuration may name.
var custodians = custody.Mux{"env": env.Open, "awskms": awskms.Open, "gcpkms": gcpkms.Open, "vault": vault.Open}

func main() {
	path := flag.String("config", "sealdex.toml", "the configuration `file`")
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to serve")
	first := flag.Bool("setup", false, "first make the tables, the instance, an agent and its tokens")
	var leaving uuid.UUID
	flag.TextVar(&leaving, "offboard", uuid.Nil, "erase this `tenant` for good, print what that has reached, and exit")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	cfg, err := config.Load(ctx, *path, custodians)
	cfg.Logger = slog.Default()
	switch {
	case err != nil:
	case leaving != uuid.Nil:
		err = erase(ctx, cfg, leaving)
	default:
		err = serve(ctx, cfg, *address, *first)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "agent:", err)
		os.Exit(1)
	}
}

func erase(ctx context.Context, cfg engine.Config, tenant uuid.UUID) error {
	a, err := open(ctx, cfg)
	if err != nil {
		return err
	}
	defer a.close()
	erasure, err := a.offboard(ctx, tenant)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(erasure)
}

func serve(ctx context.Context, cfg engine.Config, address string, first bool) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()

	start := open
	if first {
		start = create
	}
	a, err := start(ctx, cfg)
	if err != nil {
		return err
	}
	defer a.close()
	if first {
		if err := a.welcome(ctx, os.Stdout, listener.Addr().String()); err != nil {
			return err
		}
	}

	server := &http.Server{Handler: a.handler(), ReadHeaderTimeout: 10 * time.Second}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error {
		a.work(ctx)
		return server.Shutdown(context.WithoutCancel(ctx))
	})
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
