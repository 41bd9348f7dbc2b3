-- This block judges the statement that is running, and then each trigger of the host's that could
-- change the row. overwrite.go gives the rule, and the variables whose names begin with sealdex_.
DECLARE
  code text; code_language name; is_statement boolean;
  tokens text[]; words text[]; token text; word text; previous text; following text;
  -- clause is the part of an INSERT, UPDATE or MERGE that the scan is in, and top the depth of
  -- brackets at which that began.
  clause text; depth int; top int; verb text;
  -- own is the names and aliases of the tables that are written to. setting is the columns that the
  -- present value is for.
  own text[]; setting text[];
  -- An INSERT's columns, the place in a row of its VALUES, and those that were given no constant.
  inserted text[]; place int; derived text[]; all_derived boolean; upserts boolean := false;
  -- What the scan finds. reads are taken from the row itself, and mentions from anywhere.
  assigned text[]; computed text[]; reads text[]; mentions text[];
  -- The rest of what goes into a value, for the catalogue to vouch for.
  fields text[]; names text[]; calls text[]; operators text[]; targets int;
  -- opaque: a computed value may come from any column. unclear: so may any value at all.
  opaque boolean; unclear boolean; named_again boolean; host_cast boolean;
  explained text[] := '{}'; column_name text; blank text;
BEGIN
  FOR is_statement, code, code_language IN
    SELECT true, coalesce(current_query(), ''), NULL
    UNION ALL
    SELECT false, prosrc, CASE WHEN tgtype & 16 <> 0 THEN lanname ELSE 'on insert' END
    FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid JOIN pg_language l ON l.oid = prolang
    WHERE tgrelid = TG_RELID AND tgtype & 3 = 3 AND tgtype & 20 <> 0 AND tgenabled IN ('O', 'A')
      AND tgname !~ '^zz_sealdex_' AND lanname NOT IN ('c', 'internal')
    ORDER BY 1 DESC
  LOOP
    CONTINUE WHEN code_language = 'on insert' AND NOT upserts;
    clause := ''; depth := 0; top := 0; targets := 0; opaque := false; all_derived := false;
    own := '{}'; setting := '{}'; derived := '{}'; assigned := '{}'; computed := '{}'; reads := '{}'; mentions := '{}';
    fields := '{}'; names := '{}'; calls := '{}'; operators := '{}';

    {lex}

    FOR i IN 2 .. cardinality(tokens) - 1 LOOP
      token := tokens[i];
      CONTINUE WHEN token = '0';
      word := words[i]; previous := tokens[i - 1]; following := tokens[i + 1];
      IF previous = '.' AND word IS NOT NULL THEN
        token := '"' || word; -- no keyword follows a dot
      END IF;
      depth := depth + CASE WHEN token IN ('(', '[') THEN 1 WHEN token IN (')', ']') THEN -1 ELSE 0 END;

      IF NOT is_statement THEN
        -- A trigger reads the row through OLD and NEW, and writes it through NEW or what it returns.
        clause := CASE WHEN token = 'into' AND previous <> 'insert' THEN 'into' WHEN token IN (';', 'from') THEN '' ELSE clause END;
        IF token = 'return' AND NOT (following IN ('new', 'old', 'null') AND tokens[i + 2] = ';') OR token = 'new' AND following <> '.'
          AND (clause = 'into' OR following IN (':=', '=')) OR code_language NOT IN ('plpgsql', 'on insert') THEN
          computed := sealdex_written;
          opaque := true;
        ELSIF token = 'execute' OR word IN ('old', 'new') AND previous <> 'return' AND (following <> '.' OR words[i + 2] IS NULL) THEN
          opaque := true;
        ELSIF word = 'new' AND following = '.' AND (clause = 'into' OR previous IN (';', 'begin', 'then', 'else', 'loop')) THEN
          computed := computed || words[i + 2];
        ELSIF following = '.' AND (word = 'old' OR word = 'new' AND words[i + 2] = ANY (sealdex_untouched)) THEN
          reads := reads || words[i + 2];
        END IF;
        CONTINUE WHEN previous = '.' AND words[i - 2] IN ('old', 'new');

      -- The rest follows a statement from clause to clause.
      ELSIF token = ';' OR depth < top THEN
        clause := ''; top := 0;
        CONTINUE;
      ELSIF clause = '' THEN
        IF token = 'update' AND previous IN (';', '(', ')', 'analyze', 'verbose') OR token = 'into' AND previous IN ('insert', 'merge') THEN
          clause := 'table'; top := depth; targets := targets + 1; inserted := '{}';
          verb := CASE token WHEN 'into' THEN previous ELSE token END;
          CONTINUE;
        END IF;
        unclear := unclear OR token = 'execute' AND previous IN (';', ')', 'analyze', 'verbose');
      ELSIF clause = 'table' THEN
        IF token = 'set' THEN
          clause := 'column'; setting := '{}';
        ELSIF token = '(' AND following NOT IN ('select', 'with', 'values', 'table', '(') THEN
          clause := 'columns';
        ELSIF token IN ('(', 'using', 'values', 'select', 'with', 'table', 'default', 'overriding') THEN
          clause := 'source'; all_derived := true;
        ELSIF following <> '.' AND token NOT IN ('only', 'as') AND word IS NOT NULL THEN
          own := own || word;
        END IF;
        CONTINUE;
      ELSIF clause = 'columns' THEN
        IF depth = top THEN
          clause := CASE WHEN following = 'values' OR following = 'overriding' AND tokens[i + 4] = 'values' THEN 'rows' ELSE 'source' END;
          all_derived := all_derived OR clause = 'source';
        ELSIF depth = top + 1 AND previous IN ('(', ',') THEN
          inserted := inserted || word;
        END IF;
        CONTINUE;
      ELSIF clause = 'column' THEN
        IF token LIKE '=%' AND depth = top THEN
          clause := 'value';
          CONTINUE WHEN token = '=';
        ELSIF word IS NOT NULL AND previous IN ('set', ',', '(') THEN
          setting := setting || word; assigned := assigned || word;
          CONTINUE WHEN following NOT IN ('[', '.');
          reads := reads || word; computed := computed || word; -- the rest of the value is kept
        END IF;
      ELSIF clause = 'returning' THEN
        CONTINUE;
      ELSIF depth = top THEN
        IF token = 'set' AND previous = 'update' OR token = ',' AND clause = 'value' THEN
          clause := 'column'; setting := '{}'; upserts := upserts OR verb = 'insert';
          CONTINUE;
        END IF;
        all_derived := all_derived OR clause = 'rows' AND token IN ('union', 'except', 'intersect');
        clause := CASE
          WHEN token = 'returning' THEN 'returning'
          WHEN token = 'from' AND clause = 'value' AND previous <> 'distinct' THEN 'source'
          WHEN token = 'where' AND (clause = 'value' OR verb = 'update') THEN 'where'
          WHEN verb = 'merge' AND (token = 'on' OR token = 'when' AND 'matched' IN (following, tokens[i + 2])) THEN 'match'
          WHEN verb = 'merge' AND token = 'insert' AND previous = 'then' OR clause = 'rows' AND token = 'on' THEN 'source'
          ELSE clause END;
        -- What one part of a WITH returns, another may store.
        opaque := opaque OR clause = 'returning' AND top > 0 AND tokens[i:] && ARRAY['update'];
      ELSIF clause = 'rows' AND depth = top + 1 AND token IN ('(', ',') THEN
        place := CASE token WHEN '(' THEN 1 ELSE place + 1 END;
      END IF;

      CONTINUE WHEN token IN ('(', ')', '[', ']', ',', '::', '.', ';', 'null', 'true', 'false', 'default');
      IF word = 'excluded' AND following = '.' OR previous = '.' AND words[i - 2] = 'excluded' THEN
        CONTINUE WHEN previous <> '.' OR word IS NOT NULL AND NOT all_derived AND word <> ALL (derived);
        word := NULL; token := '';
      END IF;
      IF previous <> '::' AND clause = 'value' AND NOT computed @> setting THEN
        computed := computed || setting;
      ELSIF previous <> '::' AND clause = 'rows' AND depth > top AND inserted[place] <> ALL (derived) THEN
        derived := derived || inserted[place];
      END IF;

      -- Only these clauses can see the row. To skip a write that would change nothing is not to read it.
      IF word IS NOT NULL AND following <> '.' AND NOT (clause = 'where' AND tokens[i + 1 : i + 3] = ARRAY['is', 'distinct', 'from']
        AND words[i + 4] IS NOT DISTINCT FROM 'excluded' AND words[i + 6] IS NOT DISTINCT FROM word) THEN
        IF clause IN ('column', 'value', 'where', 'match') AND (previous <> '.' OR words[i - 2] IS NULL OR words[i - 2] = ANY (own)) AND word <> ALL (reads) THEN
          reads := reads || word;
        END IF;
        IF word <> ALL (mentions) THEN
          mentions := mentions || word;
        END IF;
      END IF;

      -- A WHERE chooses rows, and gives them no value.
      CONTINUE WHEN clause = 'where' OR token = '' OR following = '.' AND word IS NOT NULL;
      IF previous = '.' AND words[i - 2] = ANY (own) THEN
        fields := fields || token;
      ELSIF word IS NULL THEN
        operators := CASE WHEN token = ANY (operators) THEN operators ELSE operators || token END;
      ELSE
        names := CASE WHEN word = ANY (names) THEN names ELSE names || word END;
        calls := CASE WHEN (following = '(' OR previous = '.') AND word <> ALL (calls) THEN calls || word ELSE calls END;
      END IF;
    END LOOP;

    IF is_statement THEN
      -- The text does not show a write in a function, and a view or a rule may rename what it writes.
      unclear := unclear OR sealdex_nested
        OR EXISTS (SELECT FROM pg_class c, LATERAL (SELECT ev_type, ev_action FROM pg_rewrite WHERE ev_class = c.oid OFFSET 0) rules
          WHERE relname = ANY (own::name[]) AND (ev_type = '1' AND targets > 1 OR ev_action::text LIKE '%:commandType 2 %'));
    ELSE
      CONTINUE WHEN NOT computed && sealdex_written;
      assigned := computed; explained := explained || computed;
    END IF;

    -- Names are looked up in every schema, since a wrong guess at the search path would cost a value.
    -- A function is trusted if it is Postgres's own and runs no query, or an extension's and either
    -- immutable or without arguments. Postgres's own objects have the OIDs below 16384.
    WITH tree AS (SELECT TG_RELID AS relid UNION SELECT relid FROM pg_partition_tree(pg_partition_root(TG_RELID))),
    relations AS (
      SELECT relname::text FROM pg_class WHERE relname = ANY ((mentions || own)::name[])
      AND (oid IN (SELECT relid FROM tree) OR relkind IN ('v', 'm', 'f') AND oid >= 16384)
    ), used (function_id, is_cast) AS (
      SELECT oid, false FROM pg_proc WHERE proname = ANY (calls::name[])
      UNION ALL
      SELECT oprcode, false FROM pg_operator WHERE oid >= 16384 AND strpos(array_to_string(operators, ' '), oprname) > 0
      UNION ALL
      SELECT castfunc, true FROM pg_cast WHERE oid >= 16384 AND castfunc >= 16384
      AND (EXISTS (SELECT FROM pg_type t WHERE t.oid IN (castsource, casttarget) AND t.oid >= 16384 AND typname = ANY (names::name[]))
        OR castcontext <> 'e' AND computed <> '{}'
        AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = TG_RELID AND atttypid = castsource AND attname = ANY (names::name[])))
    ), untrusted AS (
      SELECT is_cast FROM used, LATERAL (SELECT oid, proname, provolatile, pronargs FROM pg_proc WHERE oid = function_id OFFSET 0) p
      WHERE CASE WHEN p.oid < 16384 THEN proname ~ '_to_xml|^ts_(stat|rewrite)$'
        ELSE provolatile <> 'i' AND pronargs > 0 OR NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e') END
    )
    SELECT EXISTS (SELECT FROM relations WHERE relname = ANY (mentions)), EXISTS (SELECT FROM untrusted WHERE is_cast),
      opaque OR names && own OR EXISTS (SELECT FROM untrusted)
      OR EXISTS (SELECT FROM relations WHERE relname = ANY (names))
      OR EXISTS (SELECT FROM pg_class WHERE relname = ANY (own::name[]) AND relkind = 'v')
      OR NOT fields <@ ARRAY(SELECT '"' || attname FROM pg_attribute WHERE attrelid = TG_RELID)
      OR EXISTS (SELECT FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum, unnest(sealdex_emptied) emptied
        WHERE attrelid = TG_RELID AND attgenerated <> '' AND attname::text = ANY (reads) AND strpos(pg_get_expr(adbin, adrelid), emptied) > 0)
    INTO named_again, host_cast, opaque;
    IF named_again AND is_statement THEN
      reads := reads || mentions;
    END IF;

    FOREACH column_name IN ARRAY sealdex_written LOOP
      CONTINUE WHEN NOT column_name = ANY (CASE WHEN is_statement THEN sealdex_named ELSE computed END);
      explained := explained || column_name;
      blank := (SELECT min(emptied) FROM unnest(sealdex_emptied) emptied WHERE emptied = ANY (reads)
        AND (column_name = ANY (computed) OR emptied = column_name AND column_name = ANY (sealdex_replaced)));
      IF blank IS NOT NULL THEN
        {refuse a read}
      ELSIF unclear OR host_cast OR column_name <> ALL (assigned) OR column_name = ANY (computed) AND (opaque OR reads && sealdex_copies) THEN
        {refuse the unknown}
      END IF;
    END LOOP;
  END LOOP;

  column_name := (SELECT min(written) FROM unnest(sealdex_written) written WHERE written <> ALL (explained));
  IF column_name IS NOT NULL THEN
    {refuse the unknown}
  END IF;
END;
