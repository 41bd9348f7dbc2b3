package main

import (
	"context"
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
		Short: "Show who read which records, or what happened to keys",
		Long: `Show who read which records and by which route, oldest first; -n and -c narrow it. A query
appears only as a keyed digest. With --keys, show the key events instead.`,
		Example: `  sealdex audit --since 7d
  sealdex audit --id 2024-03-01/0042 --json
  sealdex audit --keys`,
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
	return cmd
}

func (job *auditJob) run(ctx context.Context, eng *engine.Engine, _ []string) error {
	trail, shown := engine.ReadTrail, 0
	if job.keys {
		trail = engine.KeyTrail
	}
	for event, err := range eng.Events(ctx, trail, job.since.Time) {
		if err != nil {
			return err
		}
		if !job.wants(event) {
			continue
		}
		shown++
		if !job.json {
			job.printf("%s\n", eventLine(event))
		} else if err := job.printJSON(event); err != nil {
			return err
		}
		if job.stdout.err != nil {
			return job.stdout.err
		}
	}
	if shown == 0 && !job.json {
		job.notef("No events.\n")
	}
	return nil
}

func (job *auditJob) wants(e engine.Event) bool {
	return job.selects(engine.IndexName{Namespace: e.Namespace, Corpus: e.Corpus}) &&
		(job.until.IsZero() || e.Time.Before(job.until.Time)) &&
		(job.actor == "" || e.Actor == job.actor) &&
		(job.id == "" || slices.Contains(e.IDs, job.id))
}

func eventLine(e engine.Event) string {
	parts := []string{timeText(e.Time), e.Action}
	for _, field := range [][2]string{
		{"actor", e.Actor}, {"token", e.TokenID}, {"route", e.Route}, {"namespace", e.Namespace}, {"corpus", e.Corpus},
		{"purpose", e.Purpose}, {"query", e.Query}, {"kek", e.KEK}, {"ids", listIDs(e.IDs)},
	} {
		if field[1] != "" {
			parts = append(parts, field[0]+"="+field[1])
		}
	}
	return oneLine(strings.Join(parts, "  "))
}
