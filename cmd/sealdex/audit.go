package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
)

func init() { register(groupOperate, auditCommand) }

type auditJob struct {
	*app
	keys         bool
	since, until timeFlag
	actor, id    string
}

func auditCommand(a *app) *cobra.Command {
	job := &auditJob{app: a}
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show who read or deleted which records, or what happened to keys",
		Long: `Show who read or deleted which records and by which route, oldest first; -n and -c narrow it.
A query appears only as a keyed digest. With --keys, show the key events instead.`,
		Example: `  sealdex audit --since 7d
  sealdex audit --id 2024-03-01/0042 --json
  sealdex audit --keys
  sealdex audit prune --before 365d`,
		Args: cobra.NoArgs,
		RunE: a.withEngine(job.run),
	}
	flags := cmd.Flags()
	flags.BoolVar(&job.keys, "keys", false, "show the key events: unwrap, mint, rewrap, retire, lock")
	flags.Var(&job.since, "since", "only events of this `TIME` or later: a date, a time, or days ago such as 7d")
	flags.Var(&job.until, "until", "only events from before this `TIME`")
	flags.StringVar(&job.actor, "actor", "", "only events of the actor with this `NAME`")
	flags.StringVar(&job.id, "id", "", "only events that concern the record or data key with this `ID`")
	a.jsonFlag(cmd)
	cmd.AddCommand(auditPrune(a))
	return cmd
}

func auditPrune(a *app) *cobra.Command {
	var before timeFlag
	var keys bool
	cmd := &cobra.Command{
		Use:   "prune --before TIME",
		Short: "Delete the events that are older than a time",
		Long: `Delete the events of reads and deletions, or with --keys the key events, that are older than
a time, for the whole instance. The key trail notes it. audit.retention does the same by itself.`,
		Args: cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			if a.given("namespace") || a.given("corpus") {
				return usagef("a trail is pruned for the whole instance; leave out -n and -c")
			}
			n, err := a.manager(eng).PruneEvents(ctx, trailOf(keys), before.Time)
			if err == nil || n > 0 {
				a.printf("Pruned %s.\n", plural(n, "event"))
			}
			return err
		}),
	}
	cmd.Flags().Var(&before, "before", "delete what is older than this `TIME`: a date, a time, or days ago such as 365d")
	cmd.Flags().BoolVar(&keys, "keys", false, "prune the key events")
	cobra.CheckErr(cmd.MarkFlagRequired("before"))
	return cmd
}

func trailOf(keys bool) engine.Trail {
	if keys {
		return engine.KeyTrail
	}
	return engine.ReadTrail
}

func (job *auditJob) run(ctx context.Context, eng *engine.Engine, _ []string) error {
	var shown, unsearched, corrupt int
	for event, err := range eng.Events(ctx, trailOf(job.keys), job.since.Time) {
		if err != nil && event.Seq == 0 {
			return err
		}
		if !job.wants(event) {
			continue
		}
		if errors.Is(err, engine.ErrCorrupt) {
			corrupt++
		}
		if job.id != "" && !slices.Contains(event.IDs, job.id) {
			if event.Unreadable != "" {
				unsearched++
			}
			continue
		}
		shown++
		if err := job.print(event); err != nil {
			return err
		}
	}
	if shown == 0 && !job.json {
		job.notef("No events.\n")
	}
	if shown == 0 && job.selection() != (engine.IndexName{}) {
		job.noteIfAbsent(ctx, eng, job.selection())
	}
	if unsearched > 0 {
		job.notef("The IDs of %s cannot be read, and were not searched; without --id, they are listed.\n", plural(unsearched, "event"))
	}
	if corrupt > 0 {
		return fmt.Errorf("%w: %s changed after being recorded; compare the trail with a backup", engine.ErrCorrupt, plural(corrupt, "event"))
	}
	return nil
}

func (job *auditJob) print(e engine.Event) error {
	if job.json {
		return job.printJSON(e)
	}
	job.printf("%s\n", eventLine(e))
	return job.stdout.err
}

func (job *auditJob) wants(e engine.Event) bool {
	return job.selects(engine.IndexName{Namespace: e.Namespace, Corpus: e.Corpus}) &&
		(job.until.IsZero() || e.Time.Before(job.until.Time)) &&
		(job.actor == "" || e.Actor == job.actor)
}

func eventLine(e engine.Event) string {
	parts := []string{timeText(e.Time), e.Action}
	for _, field := range [][2]string{
		{"actor", e.Actor}, {"token", e.TokenID}, {"route", e.Route}, {"namespace", e.Namespace}, {"corpus", e.Corpus},
		{"tenant", e.Tenant}, {"purpose", e.Purpose}, {"query", e.Query}, {"kek", e.KEK}, {"ids", listIDs(e.IDs)}, {"unreadable", e.Unreadable},
	} {
		if field[1] != "" {
			parts = append(parts, field[0]+"="+field[1])
		}
	}
	return oneLine(strings.Join(parts, "  "))
}
