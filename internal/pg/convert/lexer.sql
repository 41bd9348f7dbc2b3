-- This statement splits the variable code into tokens and words. A token is 0 for a constant or a
-- parameter, and begins with " for a quoted name. Its word is the name that it spells, if any.
-- What this lexer would split otherwise than the server's does is unclear: a nested comment, a
-- comment that touches an operator, an unpaired quote, a name with escapes.
SELECT ARRAY[';'] || array_agg(kept ORDER BY n) FILTER (WHERE kept <> '') || ARRAY[';'],
  ARRAY[NULL::text] || array_agg(spelt::name::text ORDER BY n) FILTER (WHERE kept <> ''),
  bool_or(CASE kept
    WHEN '' THEN lexeme LIKE '/*%/*%'
    WHEN '0' THEN lexeme ~ '^[$][^0-9]' AND NOT lexeme LIKE '%' || substring(lexeme FROM '^[$][^$]*[$]')
      OR strpos(lexeme, chr(92)) > 0 AND current_setting('standard_conforming_strings') = 'off'
    ELSE spelt IS NULL AND lexeme ~ '--|/[*]|^[''"$]$|^[uU]&"' END) IS NOT FALSE
INTO tokens, words, unclear
FROM regexp_matches(code, $lexer$--[^\n\r]*|/\*(?:[^*]|\*+[^*/])*\*+/|'(?:[^']|'')*'|[eE]'(?:[^'\\]|''|\\.)*'$lexer$
    || $lexer$|\$(?:[A-Za-z_]\w*)?\$(?:[^$]|\$[^$A-Za-z_])*\$(?:[A-Za-z_]\w*)?\$|\$?[0-9]+(?:\.[0-9]*)?|(?:[uU]&)?"(?:[^"]|"")+"$lexer$
    || $lexer$|(?:[A-Za-z_]|[^\u0001-\u007f])(?:[A-Za-z0-9_$]|[^\u0001-\u007f])*|::|:=|[-+*/<>=~!@#%^&|`?]+|\S$lexer$, 'g')
    WITH ORDINALITY matches(matched, n),
  LATERAL (SELECT matched[1] COLLATE "C" AS lexeme OFFSET 0) one,
  LATERAL (SELECT CASE
    WHEN lexeme LIKE '"_%' THEN replace(substr(lexeme, 2, length(lexeme) - 2), '""', '"')
    WHEN lexeme ~ $name$^(?:[A-Za-z_]|[^\u0001-\u007f])[^'"]*$$name$ THEN lower(lexeme) END AS spelt OFFSET 0) two,
  LATERAL (SELECT CASE
    WHEN lexeme LIKE '"_%' THEN '"' || spelt
    WHEN spelt IS NOT NULL THEN spelt
    WHEN lexeme LIKE '--%' OR lexeme LIKE '/*%*/' THEN ''
    WHEN lexeme ~ '^([eE]?''.|[$].|[0-9])' THEN '0'
    ELSE lexeme END AS kept OFFSET 0) three;
