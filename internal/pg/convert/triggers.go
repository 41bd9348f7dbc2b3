package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// While a value may be in either of two columns, a write to one must clear the other. Comparing
// OLD with NEW does not always show a write: NULL put in the plaintext column of a row that has
// only an envelope changes nothing, yet must not pass for success. So a trigger on each column notes
// that the statement named it, and the next trigger acts on the notes. Triggers fire in the order
// of their names: these follow the host's, and the guard follows these.
const (
	notePrefix  = "zz_sealdex_1_"
	actTrigger  = "zz_sealdex_2"
	holdTrigger = "zz_sealdex_3"

	// functionPrefix tells today's rules from those of stored format 1, which had "convert_".
	functionPrefix = "convert2_"
)

// The rules are for the host's own writes. A job has no need of them, and a logical replica must
// store what it is sent.
const functionBody = `DECLARE
  named text := coalesce(current_setting('sealdex.named', true), '');
  sealdex_text text;
  sealdex_filled boolean;
BEGIN
  IF TG_NARGS = 1 THEN
    PERFORM set_config('sealdex.named', named || ' ' || TG_ARGV[0], true);
    RETURN NEW;
  ELSIF named <> '' THEN
    PERFORM set_config('sealdex.named', '', true);
  END IF;
  IF %s OR current_setting('session_replication_role') = 'replica' THEN
    NULL;
  ELSIF TG_OP = 'INSERT' THEN
%s
  ELSE
%s
  END IF;
%s
END`

// triggerSQL replaces the table's triggers with those that its columns' states call for. It is
// empty when they are in place, since the function is named for its own text.
func (t *Target) triggerSQL() []string {
	var onInsert, always, watched []string
	onUpdate := t.refuseComputed()
	for _, c := range t.within(Expanded, Scrubbed) {
		insert, update := t.rules(c)
		onInsert, onUpdate = append(onInsert, insert...), append(onUpdate, update...)
		watched = append(append(watched, c.Name), c.Into()...)
		if c.State >= Enforced {
			always = append(always, t.discardPlaintext(c)...)
		}
	}
	if watched == nil {
		return t.dropTriggerSQL()
	}
	body := fmt.Sprintf(functionBody, pg.Migrating(1), indent("    ", onInsert), indent("    ", onUpdate), indent("  ", append(always, "RETURN NEW;")))
	name := functionPrefix + tag(t.SQL()+body)
	readFunction, readTriggers := t.readTriggers()
	inPlace := 0
	for _, g := range t.Triggers {
		if (g.Function == name || g.Function == readTriggers[0].Function) && g.Enabled {
			inPlace++
		}
	}
	if inPlace == len(watched)+1+len(readTriggers) {
		return nil
	}

	function := t.home.Object(name)
	sql := append(t.dropTriggerSQL(), createFunction(function, body), readFunction)
	for _, g := range readTriggers {
		t.Triggers, sql = append(t.Triggers, g), append(sql, g.Definition)
	}
	t.Triggers = append(t.Triggers, catalog.Trigger{Name: actTrigger, On: t.Relation, Function: name, Enabled: true})
	for _, column := range watched {
		note := catalog.Trigger{Name: notePrefix + tag(column), On: t.Relation, Function: name, Enabled: true}
		t.Triggers = append(t.Triggers, note)
		sql = append(sql, fmt.Sprintf("CREATE TRIGGER %s BEFORE UPDATE OF %s ON %s FOR EACH ROW\n  WHEN ((%s) IS NOT TRUE) EXECUTE FUNCTION %s('%s')",
			pg.Quote(note.Name), pg.Quote(column), t.SQL(), pg.Migrating(0), function, tag(column)))
	}
	return append(sql, t.beforeEveryWrite(actTrigger, "", function)...)
}

// createFunction has the catalogue queries planned once, and by their indexes.
func createFunction(name, body string) string {
	return fmt.Sprintf("CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql\n"+
		"SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS %s", name, pg.DollarQuoted(body))
}

// beforeEveryWrite makes a trigger that fires even for a session that has turned triggers off.
func (t *Target) beforeEveryWrite(name, when, function string) []string {
	return []string{
		fmt.Sprintf("CREATE OR REPLACE TRIGGER %s BEFORE INSERT OR UPDATE ON %s FOR EACH ROW %sEXECUTE FUNCTION %s()", pg.Quote(name), t.SQL(), when, function),
		fmt.Sprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s", t.SQL(), pg.Quote(name)),
	}
}

// holdSQL refuses the rows that enforce's temporary CHECK would, and sooner, since Postgres quotes a
// row that breaks a CHECK in the server's log.
func (t *Target) holdSQL(columns []*TreatedColumn) []string {
	refusal := raise("%s no longer takes plaintext, since its conversion is being enforced; write envelopes, or call that off with sealdex migrate expand", t)
	name := t.holdFunction()
	t.Triggers = append(t.Triggers, catalog.Trigger{Name: holdTrigger, On: t.Relation, Function: name, Enabled: true})
	return append([]string{createFunction(t.home.Object(name), "BEGIN\n  "+refusal+"\nEND")},
		t.beforeEveryWrite(holdTrigger, "WHEN ("+unsealed("NEW.", columns)+") ", t.home.Object(name))...)
}

func (t *Target) holdFunction() string { return "hold_" + tag(t.SQL()) }

func isConverting(g catalog.Trigger) bool {
	return strings.HasPrefix(g.Name, notePrefix) || strings.HasPrefix(g.Name, readPrefix) || g.Name == actTrigger || isHold(g)
}

func isHold(g catalog.Trigger) bool { return g.Name == holdTrigger }

// dropTriggerSQL removes every trigger of the conversion.
func (t *Target) dropTriggerSQL() []string { return t.dropTriggers(isConverting) }

// dropTriggers removes some of our triggers, with their functions.
func (t *Target) dropTriggers(unwanted func(catalog.Trigger) bool) []string {
	var triggers, functions []string
	for _, g := range t.Triggers {
		if unwanted(g) {
			triggers = append(triggers, dropTrigger(g))
			functions = append(functions, fmt.Sprintf("DROP FUNCTION IF EXISTS %s()", t.home.Object(g.Function)))
		}
	}
	t.Triggers = slices.DeleteFunc(t.Triggers, unwanted)
	return append(triggers, pg.Distinct(functions)...)
}

func dropTrigger(g catalog.Trigger) string {
	return fmt.Sprintf("DROP TRIGGER IF EXISTS %s ON %s", pg.Quote(g.Name), g.On.SQL())
}

func indent(margin string, lines []string) string { return margin + strings.Join(lines, "\n"+margin) }
