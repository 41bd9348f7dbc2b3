package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
)

func init() { register(groupOperate, statusCommand) }

type instanceStatus struct {
	Instance string        `json:"instance"`
	Store    string        `json:"store"`
	KEK      string        `json:"kek"`
	Records  int           `json:"records"`
	Indexes  []indexStatus `json:"indexes"`
}

type indexStatus struct {
	engine.IndexName
	engine.IndexStatus
}

func statusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Describe the instance and each index",
		Long: `Describe the instance and each index; -n and -c narrow the list.

TOMBSTONES counts deleted or replaced records whose sealed words a segment still holds, and
UNFLUSHED the changes that no segment covers yet. Searches take account of both.`,
		Args: cobra.NoArgs,
		RunE: a.withEngine(a.status),
	}
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) status(ctx context.Context, eng *engine.Engine, _ []string) error {
	names, err := a.indexes(ctx, eng)
	if err != nil {
		return err
	}
	keys, err := eng.Keys().List(ctx)
	if err != nil {
		return err
	}
	if len(keys.Unescrowed) > 0 {
		defer a.notef("\nNo escrow copy of the KEK is recorded, and losing the KEK loses the data. `sealdex escrow create` makes one.\n")
	}
	status := instanceStatus{Instance: eng.Instance(), Store: describeStore(a.config), KEK: keys.KEK, Indexes: []indexStatus{}}
	faults := []error{eng.Health(ctx)}
	for _, name := range names {
		s, err := eng.Index(name.Namespace, name.Corpus).Status(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		faults = append(faults, a.unlessErased(name, err), corruptRecords(name, s.Corrupt))
		if err == nil {
			status.Records += s.Records
			status.Indexes = append(status.Indexes, indexStatus{name, s})
		}
	}
	if a.json {
		return cmp.Or(errors.Join(faults...), a.printJSON(status))
	}
	a.printf("Instance  %s\nStore     %s\nKEK       %s\nRecords   %s\n", oneLine(status.Instance), status.Store, oneLine(status.KEK), comma(status.Records))
	if len(status.Indexes) > 0 {
		rows := [][]string{{"NAMESPACE", "CORPUS", "RECORDS", "SEGMENTS", "SEGMENT SIZE", "TOMBSTONES", "UNFLUSHED"}}
		for _, s := range status.Indexes {
			rows = append(rows, []string{
				s.Namespace, s.Corpus, comma(s.Records), comma(s.Segments), humanize.IBytes(uint64(s.SealedBytes)), comma(s.Tombstones), comma(s.Unflushed),
			})
		}
		a.printf("\n")
		a.printTable(rows)
	}
	return errors.Join(faults...)
}

func comma(n int) string { return humanize.Comma(int64(n)) }

// describeStore says where the data is, without any credential.
func describeStore(cfg engine.Config) string {
	if cfg.Dir != "" {
		return oneLine(cfg.Dir)
	}
	pg, err := pgconn.ParseConfig(cfg.PostgresURL)
	if err != nil {
		return "Postgres"
	}
	return oneLine(fmt.Sprintf("Postgres at %s:%d, database %s", pg.Host, pg.Port, cmp.Or(pg.Database, pg.User)))
}
