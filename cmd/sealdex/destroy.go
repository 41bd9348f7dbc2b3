package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
)

func destroyCommand(a *app) *cobra.Command {
	var instance string
	cmd := &cobra.Command{
		Use:   "destroy",
		Short: "Remove the wrapped keys, so that nothing can be read again",
		Long: `Destroy removes every wrapped data key for good. Stop the replicas too: each holds
its keys until 30 seconds after it next uses one. Backups keep their wrapped keys,
so it lists the KEKs and escrow copies that you must destroy as well.`,
		Args: cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			if !a.given("confirm") {
				instance = eng.Instance()
				warning := fmt.Sprintf("This makes everything that the instance %q has sealed unreadable, for good.", instance)
				if err := a.confirm(ctx, warning, instance, "--confirm INSTANCE-ID"); err != nil {
					return err
				}
			}
			remains, err := a.manager(eng).Keys().Destroy(ctx, instance)
			if err != nil {
				return err
			}
			return a.printRemains(remains)
		}),
	}
	cmd.Flags().StringVar(&instance, "confirm", "", "the instance's `ID`, to go ahead without being asked")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printRemains(remains engine.KeyList) error {
	keks := []string{remains.KEK}
	for _, former := range remains.FormerKEKs {
		keks = append(keks, former.KEK)
	}
	if a.json {
		return a.printJSON(struct {
			Instance string          `json:"instance"`
			KEKs     []string        `json:"keks"`
			Escrows  []engine.Escrow `json:"escrows,omitempty"`
		}{remains.Instance, keks, remains.Escrows})
	}
	a.printf("Destroyed the keys of the instance %q. Its backups stay readable until you also destroy:\n", remains.Instance)
	for _, kek := range keks {
		a.printf("  the KEK %s\n", oneLine(kek))
	}
	for _, e := range remains.Escrows {
		a.printf("  the escrow copy of %s\n", escrowText(e))
	}
	return nil
}
