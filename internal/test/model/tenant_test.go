package model

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

func tenantOf(namespace string) string {
	tenant, _, _ := strings.Cut(namespace, "/")
	return tenant
}

// addModels gives an empty model to each index that has none.
func (p *play) addModels() {
	for _, at := range p.places() {
		if _, ok := p.models[at]; !ok {
			p.models[at] = model{records: map[string]search.Record{}, threaded: at.corpus == "chat"}
		}
	}
}

func (p *play) rotateTenant() error {
	if !p.tenanted || len(p.model().records) == 0 { // it may have no key yet
		return nil
	}
	return p.persist(func() error { return p.engine().Tenant(tenantOf(p.namespace)).Rotate(p.ctx) })
}

// erase replaces a tenant by a new one. A subject without tenants just never looks at the old one again.
// The rows of a tracked table stay where they are, as they do until a host deletes them.
func (p *play) erase() error {
	i := p.IntN(len(p.tenants))
	tenant, wrote := p.tenants[i], false
	for _, at := range p.places() {
		wrote = wrote || tenantOf(at.namespace) == tenant && len(p.models[at].records) > 0
	}
	if !wrote || !p.oneIn(3) { // seldom, so that indexes have time to grow
		return nil
	}
	p.erased = append(p.erased, tenant)
	p.tenants[i] = fmt.Sprint("tenant", len(p.erased))
	p.addModels()
	if !p.tenanted {
		return nil
	}
	if err := p.persist(func() error { return failure(p.engine().Tenant(tenant).Erase(p.ctx)) }); err != nil {
		return err
	}
	return p.checkErased(tenant)
}

// checkErased is for a replica that has erased the tenants, or has started since. Another has a lease
// to run out first.
func (p *play) checkErased(tenants ...string) error {
	if !p.tenanted {
		return nil
	}
	for at, m := range p.models {
		if !slices.Contains(tenants, tenantOf(at.namespace)) {
			continue
		}
		write := func() error { return p.subject.put(p.ctx, p.engine(), at, []search.Record{{ID: "r0", Text: "otter"}}) }
		read := func() error {
			return failure(p.engine().Index(at.namespace, at.corpus).Search(p.ctx, search.Query{Text: "otter"}))
		}
		for _, call := range []func() error{write, read} {
			if err := p.persist(call); !errors.Is(err, engine.ErrErased) {
				return errors.Join(err, fmt.Errorf("%v, which had %d records, is not refused as erased", at, len(m.records)))
			}
		}
	}
	return nil
}
