package schema

import "strings"

// Tenants says whose each namespace is. The zero value has no tenants.
type Tenants struct {
	// Enabled gives each tenant a key of its own. Once an instance has tenants it keeps them.
	Enabled bool
	// Separator, when set, ends the tenant's name within a namespace: with "/", the namespace
	// "acme/agent-7" is acme's. Without it each namespace is a tenant. It can never change.
	Separator string
}

// TenantOf returns the tenant of a namespace, or "" when there are no tenants. It is the name to
// give Field.For for a row of a tracked table.
func (s Schema) TenantOf(namespace string) string {
	if !s.Tenants.Enabled {
		return ""
	}
	if tenant, _, _ := strings.Cut(namespace, s.Tenants.Separator); tenant != "" {
		return tenant
	}
	return namespace
}
