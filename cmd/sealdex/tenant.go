package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
)

func init() { register(groupKeys, tenantCommand) }

func tenantCommand(a *app) *cobra.Command {
	return a.withSubcommands(&cobra.Command{Use: "tenant", Short: "List, rotate, rewrap, move and erase tenants"},
		tenantList, tenantStatus, tenantRotate, tenantRewrap, tenantMove, tenantErase, tenantBackup, tenantRestore)
}

var oneTenant = needs("the name of one tenant, from `sealdex tenant list`", 1, 1)

// withTenant is withEngine for the tenant that the first argument names.
func (a *app) withTenant(work func(ctx context.Context, tenant *engine.Tenant, name string) error) func(*cobra.Command, []string) error {
	return a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
		return work(ctx, a.manager(eng).Tenant(args[0]), args[0])
	})
}

// unlessErased is inIndex for a command over every index. What an erased tenant has left in a tracked
// table, or a restore has brought back, is no failure of that command unless -n asks for it.
func (a *app) unlessErased(name engine.IndexName, err error) error {
	if !errors.Is(err, engine.ErrErased) || a.given("namespace") {
		return inIndex(name, err)
	}
	a.notef("Passed over %s: its tenant is erased.\n", describe(name))
	return nil
}

func tenantList(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Show the tenants that have a key, and those that were erased",
		Args:  cobra.NoArgs,
		RunE: a.withKeys(func(ctx context.Context, keys *engine.Keys, _ []string) error {
			tenants, err := allTenants(ctx, keys)
			if err != nil {
				return err
			}
			rows := [][]string{{"TENANT", "ROOTS", "OWN KEK", "ERASED"}}
			for _, t := range tenants {
				rows = append(rows, []string{t.Name, strconv.Itoa(len(t.Roots)), cmp.Or(t.KEK, "-"), timeText(t.Erased)})
				if a.json {
					err = errors.Join(err, a.printJSON(t))
				}
			}
			if !a.json {
				a.printTable(rows)
			}
			return err
		}),
	}
}

func allTenants(ctx context.Context, keys *engine.Keys) (tenants []engine.TenantStatus, err error) {
	for t, err := range keys.Tenants(ctx) {
		if err != nil {
			return nil, err
		}
		tenants = append(tenants, t)
	}
	slices.SortFunc(tenants, func(x, y engine.TenantStatus) int { return cmp.Compare(x.Name, y.Name) })
	return tenants, nil
}

func tenantStatus(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "status NAME",
		Short: "Try a tenant's keys, or say what its erasure has reached by now",
		Args:  oneTenant,
		RunE:  a.withTenant(func(ctx context.Context, tenant *engine.Tenant, _ string) error { return a.showTenant(ctx, tenant) }),
	}
}

func (a *app) showTenant(ctx context.Context, tenant *engine.Tenant) (err error) {
	status, err := tenant.Status(ctx)
	if err != nil {
		return err
	}
	if status.Problem != "" {
		err = errors.New(status.Problem)
	}
	switch {
	case a.json:
		return cmp.Or(a.printJSON(status), err)
	case status.Erasure != nil:
		return a.printErasure(*status.Erasure)
	}
	a.printf("Tenant: %s\nOwn KEK: %s\n", oneLine(status.Name), oneLine(cmp.Or(status.KEK, "none")))
	for _, root := range status.Roots {
		a.printf("Root: %s, made %s\n", root.ID, timeText(root.Created))
	}
	return err
}

func tenantRotate(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "rotate NAME",
		Short: "Seal a tenant's content under a new root from now on",
		Long: `Rotate gives a tenant a new root key. Running replicas follow within 30 seconds. What is
already sealed stays under the old root until "sealdex keys reencrypt".`,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			manager := a.manager(eng)
			switch {
			case all && len(args) == 0:
				return a.rotateTenants(ctx, manager)
			case all || len(args) != 1:
				return usagef("name one tenant, or give --all")
			}
			if err := manager.Tenant(args[0]).Rotate(ctx); err != nil {
				return err
			}
			return a.showTenant(ctx, manager.Tenant(args[0]))
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "rotate every tenant")
	return cmd
}

// rotateTenants goes on past a tenant that is locked.
func (a *app) rotateTenants(ctx context.Context, manager *engine.View) error {
	tenants, err := allTenants(ctx, manager.Keys())
	faults, rotated := []error{err}, 0
	for _, t := range tenants {
		if !t.Erased.IsZero() || ctx.Err() != nil {
			continue
		}
		if err := manager.Tenant(t.Name).Rotate(ctx); err != nil {
			faults = append(faults, err)
		} else {
			rotated++
		}
	}
	if a.json {
		faults = append(faults, a.printJSON(map[string]int{"rotated": rotated}))
	} else if err == nil {
		a.printf("Rotated %s.\n", plural(rotated, "tenant"))
	}
	return errors.Join(append(faults, ctx.Err())...)
}

func tenantRewrap(a *app) *cobra.Command {
	var to string
	var none bool
	cmd := &cobra.Command{
		Use:   "rewrap NAME --to URL",
		Short: "Give a tenant a KEK of its own, or another, or none",
		Long: `Rewrap wraps a tenant's roots under its own KEK, and touches no content. The URL is sealed
with them, so running replicas follow by themselves. Each must be able to use that URL: the
tenant is locked on one that lacks the credentials, variable or file.`,
		Example: "  sealdex tenant rewrap acme --to awskms:///arn:aws:kms:eu-west-2:111122223333:key/KEY-ID",
		Args:    oneTenant,
		RunE: a.withTenant(func(ctx context.Context, tenant *engine.Tenant, _ string) error {
			if none == (to != "") {
				return usagef("give the new KEK with --to URL, or else --none")
			}
			if path, ok := strings.CutPrefix(to, "file:"); ok && !strings.HasPrefix(path, "/") {
				return usagef("replicas have other working folders; give the file's absolute path")
			}
			// Rewrapping a mistyped name would make a tenant, and leave the real one as it was.
			_, err := tenant.Status(ctx)
			switch {
			case errors.Is(err, engine.ErrNotFound):
				return fmt.Errorf("%w. For a tenant that has written nothing yet, put its KEK under [tenants] as custody.NAME", err)
			case err != nil:
			case none:
				err = tenant.RemoveKEK(ctx)
			default:
				err = tenant.RewrapURL(ctx, to)
			}
			if err != nil {
				return err
			}
			a.notef("Backups from before now hold the roots as they were wrapped then, and need any KEK that the tenant had.\n")
			return a.showTenant(ctx, tenant)
		}),
	}
	cmd.Flags().StringVar(&to, "to", "", "the `URL` of the tenant's KEK")
	cmd.Flags().BoolVar(&none, "none", false, "remove the tenant's KEK")
	return cmd
}

func tenantErase(a *app) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "erase NAME",
		Short: "Remove a tenant's keys and records for good",
		Long: `Erase removes a tenant's root keys, so that nothing which they sealed can be read again, and
deletes its records and indexes. It prints what that has reached and what it has not.
"sealdex tenant status" prints the same later. The name cannot be used again.`,
		Args: oneTenant,
		RunE: a.withTenant(func(ctx context.Context, tenant *engine.Tenant, name string) error {
			if !yes {
				warning := fmt.Sprintf("This makes all the content of the tenant %q unreadable, for good.", name)
				if err := a.confirm(ctx, warning, name, "--yes"); err != nil {
					return err
				}
			}
			erasure, err := tenant.Erase(ctx)
			if err != nil {
				return err
			}
			return a.printErasure(erasure)
		}),
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "go ahead without being asked")
	return cmd
}

func (a *app) printErasure(e engine.Erasure) error {
	if a.json {
		return a.printJSON(e)
	}
	a.printf("The tenant %q was erased at %s. As of %s:\n", e.Tenant, timeText(e.Erased), timeText(e.AsOf))
	for _, part := range []struct {
		heading string
		reached bool
	}{{"Reached", true}, {"Not reached", false}} {
		a.printf("\n%s:\n", part.heading)
		for _, r := range e.Reaches {
			if r.Reached != part.reached {
				continue
			}
			line := r.What
			if !r.Reached && !r.By.IsZero() {
				line += ", until " + timeText(r.By)
			}
			if r.Note != "" {
				line += ": " + r.Note
			}
			a.printf("  %s\n", oneLine(line))
		}
	}
	return nil
}
