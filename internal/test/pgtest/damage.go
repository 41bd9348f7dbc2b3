package pgtest

import "testing"

// Damage runs statements with Sealdex's guards off, as a fault of the disk or an earlier release
// might have left a row. Tracking goes on.
func Damage(t testing.TB, url, sql string) {
	t.Helper()
	Exec(t, url, switchGuards("DISABLE")+sql+";\n"+switchGuards("ENABLE ALWAYS"))
}

func switchGuards(how string) string {
	return `DO $$ DECLARE g record; BEGIN
		FOR g IN SELECT tgrelid::regclass AS host, tgname FROM pg_trigger WHERE tgname ~ '^zz_sealdex_9_' LOOP
			EXECUTE format('ALTER TABLE %s ` + how + ` TRIGGER %I', g.host, g.tgname);
		END LOOP;
	END $$;`
}
