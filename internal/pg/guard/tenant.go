package guard

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// tenant is how a table's rows name their tenant. With neither value, they have none.
type tenant struct {
	table               *catalog.Table
	declared, namespace string // columns or expressions
	separator           string
	columns             []string // that those read
}

func tenantOf(t *catalog.Table, declared schema.Schema, name string) tenant {
	n, spec := tenant{table: t, separator: declared.Tenants.Separator}, declared.Tables[name]
	if !pg.Tenanted(declared, spec) {
		return n
	}
	n.declared = spec.Tenant
	if spec.Index != nil {
		n.namespace = spec.Index.Namespace
	}
	n.columns = t.ColumnsOf(n.declared, n.namespace)
	return n
}

// TenantSQL returns the tenant of the row of an alias, as text, which is empty when it has none.
// The alias may be "".
func TenantSQL(t *catalog.Table, declared schema.Schema, name, alias string) string {
	return tenantOf(t, declared, name).sql(alias)
}

func (n tenant) sql(alias string) string {
	switch {
	case n.declared != "":
		return "coalesce(" + n.text(alias, n.declared) + ", '')"
	case n.namespace != "":
		return "coalesce(" + n.ofNamespace(alias) + ", '')"
	}
	return "''::text"
}

// ofNamespace is schema.Schema.TenantOf in SQL.
func (n tenant) ofNamespace(alias string) string {
	namespace := n.text(alias, n.namespace)
	if n.separator == "" {
		return namespace
	}
	return fmt.Sprintf("coalesce(nullif(split_part(%s, %s, 1), ''), %[1]s)", namespace, pg.Literal(n.separator))
}

// differs is the condition that a tracked row's own tenant is not that of its namespace. Its index
// could not open such a row, and erasing either tenant would leave some of its text.
func (n tenant) differs(alias string) string {
	if n.declared == "" || n.namespace == "" {
		return "false"
	}
	return fmt.Sprintf("(nullif(%s, '') <> %s) IS TRUE", n.ofNamespace(alias), n.sql(alias))
}

// text spells a value as a namespace is spelt. An expression's type is not known here, so the
// server chooses.
func (n tenant) text(alias, value string) string {
	if c := n.table.Column(value); c != nil && c.HasText() {
		return c.TextSQL(alias)
	}
	return `(SELECT CASE pg_typeof(v)::text WHEN 'bytea' THEN substr(v::text, 3) WHEN 'json' THEN v::text::json #>> '{}' ` +
		`WHEN 'jsonb' THEN v::text::json #>> '{}' ELSE v::text END FROM (SELECT ` + n.table.Over(alias, n.table.Expression(value), value) + ` AS v) sealdex_value)`
}

// needsFunction is false when the tenant is one column. A WHEN clause may hold no subquery.
func (n tenant) needsFunction() bool {
	value := cmp.Or(n.declared, n.namespace)
	c := n.table.Column(value)
	return value != "" && (c == nil || !c.HasText() || n.differs("") != "false")
}

func (n tenant) inTrigger(home pg.Schema) string {
	if !n.needsFunction() {
		return n.sql("NEW")
	}
	return n.function(home) + "(" + pg.Each(n.columns, "NEW.%", ", ") + ")"
}

// function is named for its own text, so that a changed one does not alter the triggers in place.
func (n tenant) function(home pg.Schema) string {
	return home.Object("tenant_" + pg.Digest([]string{n.signature(), n.body()})[:12])
}

func (n tenant) signature() string {
	var types []string
	for _, name := range n.columns {
		types = append(types, n.table.Column(name).Type)
	}
	return "(" + strings.Join(types, ", ") + ")"
}

func (n tenant) body() string {
	var row []string
	for i, name := range n.columns {
		row = append(row, fmt.Sprintf("$%d AS %s", i+1, pg.Quote(name)))
	}
	return fmt.Sprintf(`#variable_conflict use_column
DECLARE
    sealdex_tenant text;
    sealdex_differs boolean;
BEGIN
    SELECT %s, %s INTO sealdex_tenant, sealdex_differs FROM (SELECT %s) sealdex_row;
    IF sealdex_differs AND current_query() IS NOT NULL THEN
        RAISE check_violation USING MESSAGE = %s;
    END IF;
    RETURN sealdex_tenant;
END`, n.sql("sealdex_row"), n.differs("sealdex_row"), strings.Join(row, ", "),
		pg.Literal(fmt.Sprintf("sealdex: a row of %s has one tenant and the namespace of another; give it a namespace of its own tenant's", n.table)))
}

// functionSQL makes the function. Every writer's role must be able to call it.
func (n tenant) functionSQL(home pg.Schema) string {
	if !n.needsFunction() {
		return ""
	}
	return fmt.Sprintf(`CREATE OR REPLACE FUNCTION %[1]s RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = %[2]s SET bytea_output = hex AS %[3]s;
GRANT EXECUTE ON FUNCTION %[1]s TO PUBLIC;
`, n.function(home)+n.signature(), pg.SafePath, pg.DollarQuoted(n.body()))
}
