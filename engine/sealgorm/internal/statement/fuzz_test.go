package statement

import "testing"

// FuzzStatement is here, and not in the folder fuzz, since this package is internal to the plugin. Tokens
// must be in order and within the text, and every question about them must have an answer.
func FuzzStatement(f *testing.F) {
	f.Add(`SELECT DISTINCT ON (n.id) n.*, "body" AS b FROM public.notes n JOIN (SELECT * FROM notes) m USING (id) WHERE body = $1 OR x ORDER BY 2`)
	f.Add(`WITH a AS (UPDATE notes SET body = E'\'' RETURNING *) INSERT INTO notes (body) VALUES ($q$'$q$) ON CONFLICT DO NOTHING; -- x`)
	f.Add(`DELETE FROM ONLY notes /* a /* b */ */ WHERE /*sealdex*/body::text <> 'a''b' RETURNING notes.body, "`)
	f.Fuzz(func(t *testing.T, sql string) {
		s, end := Parse(sql), 0
		for i, token := range s.Tokens {
			if token.Start < end || token.End <= token.Start || token.End > len(sql) {
				t.Fatalf("token %d is from %d to %d", i, token.Start, token.End)
			}
			end = token.End
			if ref, ok := s.Resolve(i, notesBody); ok && s.Required(ref) && s.Writes(ref) {
				t.Fatalf("token %d is both a condition and a target", i)
			}
		}
		for n, item := range s.Output().Items {
			if item.First > item.Last || item.Last >= len(s.Tokens) {
				t.Fatalf("the item %+v is outside the statement", item)
			}
			s.SortsBy(n, item)
		}
	})
}
