package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"

	"github.com/sealdex/sealdex/engine"
)

//go:embed schema.sql
var schemaSQL string

// An app is one replica.
type app struct {
	db     *pgxpool.Pool
	eng    *engine.Engine
	log    *slog.Logger
	tracer trace.Tracer
}

// open starts a replica. It creates nothing, so a wrong database or KEK stops it.
func open(ctx context.Context, cfg engine.Config) (*app, error) {
	return connect(ctx, cfg, engine.Open)
}

// create makes the host's tables and then the instance, which puts its triggers on them.
func create(ctx context.Context, cfg engine.Config) (*app, error) {
	return connect(ctx, cfg, func(ctx context.Context, cfg engine.Config) (*engine.Engine, error) {
		if _, err := cfg.Postgres.Exec(ctx, schemaSQL); err != nil {
			return nil, fmt.Errorf("-setup needs an empty database: %w", err)
		}
		return engine.Create(ctx, cfg)
	})
}

func connect(ctx context.Context, cfg engine.Config, start func(context.Context, engine.Config) (*engine.Engine, error)) (*app, error) {
	db, err := pgxpool.New(ctx, cfg.PostgresURL)
	if err != nil {
		return nil, errors.New("the database URL is malformed") // pgx's message may quote it
	}
	cfg.Postgres = db
	eng, err := start(ctx, cfg)
	if err != nil {
		db.Close()
		return nil, err
	}
	tracer := cmp.Or(cfg.TracerProvider, otel.GetTracerProvider()).Tracer("agent")
	return &app{db: db, eng: eng, log: cfg.Logger, tracer: tracer}, nil
}

func (a *app) close() {
	if err := a.eng.Close(); err != nil {
		a.log.Error("closing the engine", "error", err)
	}
	a.db.Close()
}

// welcome makes a tenant's agent with a member and a manager, and says how to talk to it.
func (a *app) welcome(ctx context.Context, w io.Writer, address string) error {
	tenant := uuid.New()
	agent, err := a.addAgent(ctx, tenant)
	if err != nil {
		return err
	}
	member, err := a.addToken(ctx, "member", false, grant{Agent: agent})
	if err != nil {
		return err
	}
	manager, err := a.addToken(ctx, "manager", true, grant{Agent: agent})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "The agent is listening, and its replies are canned. In another terminal:\n\n"+
		"  TENANT=%s\n  AGENT=http://%s/agents/%s\n  MEMBER=%s\n  MANAGER=%s\n\n", tenant, address, agent, member, manager)
	return err
}
