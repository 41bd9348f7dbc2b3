package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
)

func init() { register(groupKeys, keysCommand, escrowCommand, destroyCommand) }

func keysCommand(a *app) *cobra.Command {
	return a.withSubcommands(&cobra.Command{Use: "keys", Short: "List, check, rotate and move the keys"},
		keysGenerate, keysList, keysCheck, keysRotate, keysRewrap, keysReencrypt, keysRetire, keysExport, keysMerge)
}

// withSubcommands adds commands to parent, each with the flag --json.
func (a *app) withSubcommands(parent *cobra.Command, builders ...func(*app) *cobra.Command) *cobra.Command {
	for _, build := range builders {
		sub := build(a)
		a.jsonFlag(sub)
		parent.AddCommand(sub)
	}
	return parent
}

// withKeys is withEngine for key operations, which the audit attributes to the operator.
func (a *app) withKeys(work func(ctx context.Context, keys *engine.Keys, args []string) error) func(*cobra.Command, []string) error {
	return a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
		return work(ctx, a.manager(eng).Keys(), args)
	})
}

func keysList(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Show the data keys, the KEKs and the escrow copies",
		Args:  cobra.NoArgs,
		RunE: a.withKeys(func(ctx context.Context, keys *engine.Keys, _ []string) error {
			list, err := keys.List(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(list)
			}
			a.printf("Instance: %s\nKEK: %s\n", oneLine(list.Instance), oneLine(list.KEK))
			for _, former := range list.FormerKEKs {
				until := "until the backups from before then expire (set backup_retention for a date)"
				if !former.NeededUntil.IsZero() {
					until = "by backups until " + timeText(former.NeededUntil)
				}
				a.printf("Former KEK: %s, replaced %s, needed %s\n", oneLine(former.KEK), timeText(former.Replaced), until)
			}
			for _, e := range list.Escrows {
				a.printf("Escrow copy: %s\n", escrowText(e))
			}
			a.printf("\n")
			a.printKeys(list.Keys)
			return nil
		}),
	}
}

func (a *app) printKeys(keys []engine.DataKey) {
	stages := []string{"retired", "active", "pending"}
	slices.SortStableFunc(keys, func(x, y engine.DataKey) int {
		if x.Class != y.Class {
			return strings.Compare(x.Class, y.Class)
		}
		return slices.Index(stages, x.Status) - slices.Index(stages, y.Status)
	})
	rows := [][]string{{"CLASS", "STATUS", "ID", "SEALS", "CREATED", "RETIRES"}}
	for _, k := range keys {
		rows = append(rows, []string{k.Class, k.Status, k.ID, humanize.Comma(k.Seals), timeText(k.Created), timeText(k.RetireAfter)})
	}
	a.printTable(rows)
}

func escrowText(e engine.Escrow) string {
	holders := make([]string, len(e.Holders))
	for i, holder := range e.Holders {
		holders[i] = holder
		if strings.HasPrefix(holder, "age1pq") {
			holders[i] = fmt.Sprintf("%.62s...", holder) // it runs to 2,000 characters
		}
	}
	return oneLine(fmt.Sprintf("%s, made %s, held by %s", e.KEK, timeText(e.Created), strings.Join(holders, ", ")))
}

func keysCheck(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Have the custodian unwrap every key",
		Args:  cobra.NoArgs,
		RunE: a.withKeys(func(ctx context.Context, keys *engine.Keys, _ []string) error {
			list, err := keys.Check(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(list)
			}
			a.printf("The check value and %s unwrap under %s.\n", plural(len(list.Keys), "data key"), oneLine(list.KEK))
			return nil
		}),
	}
}

func keysRotate(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "rotate [CLASS...]",
		Short: "Seal under new data keys from now on",
		Long: `Rotate gives each class, or those named, a new data key, and retires the old one.
Running replicas follow within 30 seconds. What is already sealed stays under the
old keys until "sealdex keys reencrypt".`,
		RunE: a.withKeys(func(ctx context.Context, keys *engine.Keys, classes []string) error {
			if err := keys.Rotate(ctx, classes...); err != nil {
				return err
			}
			return a.showKeys(ctx, keys, func(k engine.DataKey) bool {
				return !k.RetireAfter.IsZero() && (len(classes) == 0 || slices.Contains(classes, k.Class))
			})
		}),
	}
}

func keysRetire(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "retire KEY-ID",
		Short: "Stop one data key from sealing; it still opens",
		Args:  needs("the ID of one data key, from `sealdex keys list`", 1, 1),
		RunE: a.withKeys(func(ctx context.Context, keys *engine.Keys, args []string) error {
			if err := keys.Retire(ctx, args[0]); err != nil {
				return err
			}
			return a.showKeys(ctx, keys, func(k engine.DataKey) bool { return strings.EqualFold(k.ID, args[0]) })
		}),
	}
}

// showKeys prints the keys that a command has changed.
func (a *app) showKeys(ctx context.Context, keys *engine.Keys, changed func(engine.DataKey) bool) error {
	list, err := keys.List(ctx)
	if err != nil {
		return err
	}
	shown := slices.DeleteFunc(list.Keys, func(k engine.DataKey) bool { return !changed(k) })
	if !a.json {
		a.printKeys(shown)
		return nil
	}
	for _, key := range shown {
		err = errors.Join(err, a.printJSON(key))
	}
	return err
}

func keysRewrap(a *app) *cobra.Command {
	var to string
	var o engine.RewrapOptions
	cmd := &cobra.Command{
		Use:   "rewrap --to URL",
		Short: "Move the data keys to another KEK, touching no content",
		Long: `Rewrap wraps every data key under another KEK, proves that each new wrap opens, and
stores them all in one transaction. First add the new KEK to the custody list of
every replica. Keep the old KEK for as long as backups from before the move.`,
		Example: "  sealdex keys rewrap --to awskms:///alias/acme --dry-run",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&to, "to", "", "the new KEK's `URL`, which the configuration must list")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "make and prove every wrap, and store none")
	rewrap := a.withKeys(func(ctx context.Context, keys *engine.Keys, _ []string) error {
		target, err := custodians.Open(ctx, to)
		if err != nil {
			return err
		}
		done, err := keys.Rewrap(ctx, target, o)
		if err := errors.Join(err, custody.Close(target)); err != nil {
			return err
		}
		return a.printRewrap(done, o.DryRun)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if to == "" {
			return usagef("give the new KEK with --to URL")
		}
		return rewrap(cmd, args)
	}
	return cmd
}

func (a *app) printRewrap(done engine.Rewrap, dryRun bool) error {
	if a.json {
		return a.printJSON(struct {
			engine.Rewrap
			DryRun bool `json:"dry_run"`
		}{done, dryRun})
	}
	move := fmt.Sprintf("%s from %s to %s", plural(done.Keys, "data key"), oneLine(done.From), oneLine(done.To))
	if dryRun {
		a.printf("Would rewrap %s. Each new wrap opens, and nothing was changed.\n", move)
		return nil
	}
	a.printf("Rewrapped %s.\n", move)
	if !strings.Contains(done.To+"|", done.From+"|") { // it is neither the new KEK nor a layer of it
		a.notef("Take the old KEK out of the custody list, and keep it for as long as the backups taken until now.\n")
	}
	return nil
}
