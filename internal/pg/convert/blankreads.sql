-- The body of the function that judges a DELETE or an INSERT. blankreads.go gives the rule.
DECLARE
  -- Each converted column, the column that holds its value, and another by which its row may be found.
  plain CONSTANT text[] := {plain}; holders CONSTANT text[] := {holders}; finders CONSTANT text[] := {finders};
  stack text; verdict text; running text;
  -- misread is the columns that the statement reads alone.
  misread text[] := '{}';
BEGIN
  -- A batch has a long text and many rows, so the verdict is kept until the next statement.
  GET DIAGNOSTICS stack = PG_CONTEXT;
  running := extract(epoch FROM statement_timestamp()) || ':' || hashtextextended(stack, 0) || ':';
  verdict := current_setting({setting} || TG_OP, true);
  IF verdict = running || '{}' THEN
    RETURN NULL;
  ELSIF starts_with(verdict, running) THEN
    misread := substr(verdict, length(running) + 1);
  ELSE
    DECLARE
      code text; codes text[] := ARRAY[current_query()]; split int;
      tokens text[]; words text[]; token text; word text; previous text; following text; unclear boolean;
      -- own is the names of this table, its partitions and its views. others is those of other tables, and their aliases.
      own text[]; others text[];
      clause text; depth int; top int; has_verb boolean; has_table boolean; returns_all boolean;
      reads text[]; returned text[];
    BEGIN
      -- The stack quotes each statement of PL/pgSQL that led here, and names each function in SQL.
      IF strpos(stack, chr(10) || 'SQL ') > 0 THEN
        codes := codes || ARRAY(SELECT quoted[1] FROM regexp_matches(stack, $re$\nSQL statement "(.*?)"(?=\n(?:PL/pgSQL|SQL) |$)$re$, 'g') quoted)
          || ARRAY(SELECT prosrc FROM regexp_matches(stack, $re$\nSQL function "([^"]*)"$re$, 'g') called JOIN pg_proc ON proname = called[1]::name);
      END IF;
      FOREACH code IN ARRAY codes LOOP
        -- Ordinary statements need no lexer: an insert of values, and a delete that names no converted
        -- column, or does so only to return it with every envelope.
        CONTINUE WHEN code IS NULL OR strpos(lower(code), 'from') = 0 AND strpos(lower(code), 'merge') = 0 OR code !~* {mention};
        split := strpos(lower(code), 'returning');
        CONTINUE WHEN split > 0 AND lower(left(code, 6)) = 'delete' AND left(code, split) !~* {mention}
          AND strpos(rtrim(code, '; ' || chr(10)), ';') = 0 AND {returns every holder};

        {lex}
        SELECT coalesce(array_agg(relname::text) FILTER (WHERE ours), '{}'), coalesce(array_agg(relname::text) FILTER (WHERE NOT ours AND relkind IN ('r', 'p')), '{}')
        INTO own, others
        FROM pg_class c, coalesce(pg_partition_root(TG_RELID), TG_RELID) root, LATERAL (SELECT coalesce(pg_partition_root(c.oid), c.oid) = root
          OR relkind = 'v' AND EXISTS (SELECT FROM pg_rewrite r JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
            WHERE ev_class = c.oid AND refobjid = root) AS ours) related
        WHERE relname = ANY (words::name[]);
        CONTINUE WHEN own = '{}';
        others := ARRAY(SELECT qualifier FROM generate_subscripts(words, 1) n, unnest(ARRAY[words[n], words[n + CASE tokens[n + 1] WHEN 'as' THEN 2 ELSE 1 END]]) qualifier
          WHERE words[n] = ANY (own || others) AND qualifier IS NOT NULL GROUP BY 1 HAVING NOT bool_or(words[n] = ANY (own)));

        FOR i IN 1 .. cardinality(tokens) LOOP
          token := tokens[i];
          CONTINUE WHEN token IN ('0', ',');
          word := words[i]; previous := tokens[i - 1]; following := tokens[i + 1];
          IF token = ';' THEN
            IF has_verb AND has_table THEN
              misread := misread || ARRAY(SELECT name FROM unnest(plain, holders, finders) converted(name, holder, finder)
                WHERE name = ANY (reads) AND NOT reads && ARRAY[holder, finder]
                OR TG_OP = 'DELETE' AND holder = ANY ({envelopes}::text[]) AND name = ANY (returned) AND holder <> ALL (returned) AND NOT returns_all);
            END IF;
            clause := ''; depth := 0; top := 0; has_verb := false; has_table := false; returns_all := false; reads := '{}'; returned := '{}';
          ELSIF token = '(' THEN
            depth := depth + 1;
            IF clause = 'target' THEN
              clause := CASE WHEN following IN ('select', 'with', 'values', 'table', '(') THEN '' ELSE 'columns' END; top := depth;
            END IF;
          ELSIF token = ')' THEN
            depth := depth - 1;
            clause := CASE WHEN depth < top THEN '' ELSE clause END;
          ELSIF previous <> '.' AND token IN ('delete', 'insert') THEN
            has_verb := has_verb OR token = lower(TG_OP);
            clause := CASE token WHEN 'insert' THEN 'target' ELSE clause END;
          ELSIF previous <> '.' AND token = 'returning' THEN
            clause := 'returning'; top := depth;
          ELSIF clause = 'target' THEN
            clause := CASE WHEN token IN ('select', 'with', 'values', 'table', 'default', 'overriding') THEN '' ELSE clause END;
          ELSIF clause = 'columns' OR following = '.' OR previous = '.' AND (words[i - 2] = ANY (others) OR words[i - 2] = 'excluded') THEN
            NULL;
          ELSIF token = '*' THEN
            returns_all := returns_all OR clause = 'returning' AND previous IN ('returning', ',', '.');
          ELSIF word = ANY (own) AND (previous IN ('from', 'join', 'using', 'only', 'table', ',', '.', '(') OR previous = 'into' AND TG_OP = 'DELETE') THEN
            has_table := true;
          -- An alias, a type, a function and a column that is being set are not reads.
          ELSIF word IS NULL OR previous IN ('as', '::') OR following IN ('(', '0') OR following LIKE '=%' AND previous IN ('set', ',') THEN
            NULL;
          ELSIF clause = 'returning' THEN
            returned := CASE WHEN word = ANY (returned) THEN returned ELSE returned || word END;
          ELSIF word <> ALL (reads) THEN
            reads := reads || word;
          END IF;
        END LOOP;
      END LOOP;
    END;
    verdict := set_config({setting} || TG_OP, running || misread::text, true);
  END IF;

  IF misread <> '{}' THEN
    DECLARE
      blank text[] := '{}'; column_name text; harmed boolean;
    BEGIN
      IF TG_OP = 'DELETE' THEN
        {find emptied}
      ELSE
        {find absent}
      END IF;
      FOREACH column_name IN ARRAY blank LOOP
        CONTINUE WHEN column_name <> ALL (misread);
        -- While every value is in the plaintext column, a NULL that is copied from it is a true one.
        harmed := true;
        IF TG_OP = 'INSERT' THEN
          EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE %I IS NULL AND %I IS NOT NULL)', coalesce(pg_partition_root(TG_RELID), TG_RELID::regclass),
            column_name, holders[array_position(plain, column_name)]) INTO harmed;
        END IF;
        IF harmed THEN
          RAISE check_violation USING MESSAGE = format({refusal}, {table}, column_name, holders[array_position(plain, column_name)], TG_OP);
        END IF;
        misread := array_remove(misread, column_name);
        verdict := set_config({setting} || TG_OP, running || misread::text, true);
      END LOOP;
    END;
  END IF;
  RETURN NULL;
END
