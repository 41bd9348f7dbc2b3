package pg

import "github.com/sealdex/sealdex/engine/schema"

// Tenanted reports whether each row of a table is sealed under its tenant's key. That is so of a
// table that declares its tenant, and of one that is tracked, whose rows have a namespace.
func Tenanted(declared schema.Schema, t schema.Table) bool {
	return declared.Tenants.Enabled && (t.Tenant != "" || t.Index != nil)
}
