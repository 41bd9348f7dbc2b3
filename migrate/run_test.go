package migrate_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

var offline = migrate.RunOptions{Offline: true, RecoveryPoint: "nightly-1"}

func TestAnOfflineRunGoesOnFromAnyStep(t *testing.T) {
	t.Parallel()
	s := newSite(t, strings.Replace(peopleDDL, "UNIQUE", "NOT NULL UNIQUE", 1)+"; UPDATE notes SET body = '"+canary+"' WHERE id = 2", peopleDeclared)
	// Each run is stopped at the first step that no earlier one has come to.
	reached, plans := map[string]bool{}, 0
	for {
		ctx, stop := context.WithCancel(t.Context())
		outcome, err := s.with(migrate.Options{
			OnPlan: func(migrate.Plan) error { plans++; return nil },
			OnStep: func(step migrate.Step) {
				if name := string(step.Stage) + step.What; !reached[name] && ctx.Err() == nil {
					reached[name] = true
					stop()
				}
			},
		}).Run(ctx, offline)
		stop()
		if !errors.Is(err, context.Canceled) {
			check(t, err)
			if outcome.Waiting != "" || !slices.Contains(outcome.Stages, migrate.Rewrite) {
				t.Errorf("the outcome is %+v", outcome)
			}
			break
		}
	}
	if len(reached) < 15 || plans != len(reached)+1 {
		t.Errorf("it was stopped at %d steps, and showed %d plans", len(reached), plans)
	}
	s.expectNext("")
	s.expectSealed(2, canary)
	s.expectRefusal("23505", "UPDATE notes SET body_token = (SELECT body_token FROM notes WHERE id = 1)")
	expectHits(t, s.deploy(1).Index("all", "notes"), canary, "2")
	if places := canaryPlaces(t, s); len(places) > 0 {
		t.Errorf("the canary is in %q", places)
	}
	if outcome := must(s.Run(t.Context(), migrate.RunOptions{Offline: true}))(t); outcome.Stages != nil || outcome.Waiting != "" {
		t.Errorf("with nothing to do, the outcome is %+v", outcome)
	}
	s.advance(migrate.Revert, migrate.Revert, migrate.FinishRevert)
	s.expect(canary, "SELECT body FROM notes WHERE id = 2")
}

func TestARunChangesNothingUnlessItCanFinish(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL+"; CREATE VIEW recent AS SELECT body FROM notes", notesDeclared)
	before := s.definition()
	refused := func(m *migrate.Migrator, o migrate.RunOptions, mention string) {
		t.Helper()
		_, err := m.Run(t.Context(), o)
		expectError(t, err, engine.ErrInvalid, mention)
	}
	refused(s.Migrator, migrate.RunOptions{Offline: true}, "no recovery point")
	refused(migrator(s.eng), offline, "escrow")
	refused(s.Migrator, offline, "drop: public.notes: view public.recent names body")
	refused(s.Migrator, migrate.RunOptions{Offline: true, FinalRelease: 3}, "one release")
	if s.definition() != before {
		t.Error("something has changed")
	}

	s.exec("DROP VIEW recent")
	s.advance(migrate.Expand)
	refused(s.Migrator, offline, "began with release 7")
	s.advance(migrate.Revert)
	refused(s.Migrator, offline, "being reverted")
	s.advance(migrate.Expand)
	must(s.Run(t.Context(), migrate.RunOptions{Offline: true, RecoveryPoint: "nightly-1", Release: releaseN2}))(t)
	s.expectGate(releaseN2)
}

func TestARunBesideTheHostWaitsForEachDeploy(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.deploy(beforeSealdex)
	waits := func(o migrate.RunOptions, next migrate.Stage, mention string) {
		t.Helper()
		if outcome := must(s.Run(t.Context(), o))(t); outcome.Next != next || !strings.Contains(outcome.Waiting, mention) {
			t.Fatalf("with %+v the outcome is %+v", o, outcome)
		}
	}
	waits(migrate.RunOptions{}, migrate.Backfill, "deploy release 7")
	waits(migrate.RunOptions{RecoveryPoint: "nightly-1"}, migrate.Backfill, "deploy release 7")
	s.expectGate(releaseN)
	s.deploy(releaseN)
	waits(migrate.RunOptions{}, migrate.Backfill, "take a backup")
	waits(migrate.RunOptions{RecoveryPoint: "nightly-1"}, migrate.Enforce, "writes envelopes")
	waits(migrate.RunOptions{SealingRelease: releaseN1}, migrate.Enforce, "deploy release 8")

	// That a later release has run does not show what it writes.
	s.deploy(releaseN1)
	waits(migrate.RunOptions{Release: releaseN1}, migrate.Enforce, "writes envelopes")
	s.exec("UPDATE notes SET body = 'release N still works' WHERE id = 1")
	waits(migrate.RunOptions{SealingRelease: releaseN1}, migrate.Drop, "names no plaintext column")
	s.expect("0", "SELECT count(body) FROM notes")

	s.deploy(releaseN2)
	waits(migrate.RunOptions{FinalRelease: releaseN2}, migrate.Rewrite, "blocked")
	s.expectGate(releaseN2)
	s.advance(migrate.Rewrite)
	waits(migrate.RunOptions{}, "", "")
	s.expectSealed(1, "release N still works")
}
