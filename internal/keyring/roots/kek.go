package roots

import (
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/retry"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
)

// Custody says where tenants' own KEKs come from. All of it is the host's: the one URL that comes
// from the store is sealed.
type Custody struct {
	// URLs names a KEK for some tenants, and Open opens those and the ones that rows name.
	URLs map[string]string
	Open custody.Opener
	// Callback lists the KEKs that a tenant may use. The first is for new roots.
	Callback func(ctx context.Context, tenant string) ([]custody.KeyWrapper, error)
}

// Source is a KEK, given in one of two ways.
type Source struct {
	URL     string
	Wrapper custody.KeyWrapper
}

// kek is a tenant's own KEK, which has given its ID. A nil one wraps nothing.
type kek struct {
	Source
	id, instance, tenant string
}

func (k *kek) describe() ownKEK {
	if k == nil {
		return ownKEK{}
	}
	return ownKEK{ID: k.id, URL: k.URL, Since: now()}
}

func (k *kek) binding(id uuid.UUID) custody.Binding {
	return custody.Binding{Instance: k.instance, KeyID: id.String(), Class: "tenant:" + k.tenant}
}

// wrap returns a wrap only after seeing it open: a grant to encrypt is not a grant to decrypt.
func (k *kek) wrap(ctx context.Context, id uuid.UUID, secret []byte) ([]byte, error) {
	if k == nil {
		return bytes.Clone(secret), nil
	}
	wrapped, err := retry.Call(ctx, func(ctx context.Context) ([]byte, error) { return k.Wrapper.Wrap(ctx, secret, k.binding(id)) })
	if err != nil {
		return nil, failure(k.tenant, err)
	}
	opened, err := k.unwrap(ctx, root{ID: id, Key: wrapped})
	defer clear(opened)
	if err == nil && subtle.ConstantTimeCompare(opened, secret) != 1 {
		err = failure(k.tenant, errors.New("it unwraps something other than it wrapped"))
	}
	return wrapped, err
}

func (k *kek) unwrap(ctx context.Context, r root) ([]byte, error) {
	if k == nil {
		return bytes.Clone(r.Key), nil
	}
	secret, err := retry.Call(ctx, func(ctx context.Context) ([]byte, error) { return k.Wrapper.Unwrap(ctx, r.Key, k.binding(r.ID)) })
	return secret, failure(k.tenant, err)
}

// failure sorts a custodian's error into an outage or a refusal. It keeps only the text, since the
// custodian's own kinds would speak of the whole instance.
func failure(tenant string, err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, base.ErrUnavailable):
		return fmt.Errorf("%w, that of %q (%s)", base.ErrTenantOutage, tenant, err.Error())
	}
	return base.Errorf(base.ErrLocked, "the tenant %q is locked until its KEK can be used (%s)", tenant, err.Error())
}

// sources lists what the host has configured for a tenant.
func (m *Manager) sources(ctx context.Context, tenant string) (sources []Source, err error) {
	if url := m.Custody.URLs[tenant]; url != "" {
		sources = append(sources, Source{URL: url})
	}
	if m.Custody.Callback == nil {
		return sources, nil
	}
	wrappers, err := m.Custody.Callback(ctx, tenant)
	if err != nil {
		// The host's error may hold anything.
		return nil, fmt.Errorf("%w: the callback failed for %q (%s); try again", base.ErrTenantOutage, tenant, base.ErrorClass(err))
	}
	for _, wrapper := range wrappers {
		if wrapper != nil {
			sources = append(sources, Source{Wrapper: wrapper})
		}
	}
	return sources, nil
}

func (m *Manager) identify(ctx context.Context, tenant string, s Source) (k *kek, err error) {
	if s.Wrapper == nil {
		if s.Wrapper, err = m.openURL(ctx, s.URL); err != nil {
			return nil, failure(tenant, err)
		}
	}
	k = &kek{Source: s, instance: m.Instance, tenant: tenant}
	if k.id, err = retry.Call(ctx, s.Wrapper.ID); err != nil {
		return nil, failure(tenant, err)
	}
	return k, nil
}

func (m *Manager) openURL(ctx context.Context, url string) (custody.KeyWrapper, error) {
	if m.Custody.Open == nil {
		return nil, errors.New("it is named by a URL; set TenantOptions.Open")
	}
	m.mu.RLock()
	wrapper := m.opened[url]
	m.mu.RUnlock()
	if wrapper != nil {
		return wrapper, nil
	}
	wrapper, err := m.Custody.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	first := cmp.Or(m.opened[url], wrapper)
	_, lost := m.opened[url]
	m.opened[url] = first
	m.mu.Unlock()
	if lost {
		_ = custody.Close(wrapper) // it has not been used
	}
	return first, nil
}

// configured returns the KEK that the host wants a tenant's roots under, or nil.
func (m *Manager) configured(ctx context.Context, tenant string) (*kek, error) {
	sources, err := m.sources(ctx, tenant)
	if len(sources) == 0 {
		return nil, err
	}
	return m.identify(ctx, tenant, sources[0])
}

// find returns the KEK that a row names, or nil if it names none.
func (m *Manager) find(ctx context.Context, tenant string, want ownKEK) (*kek, error) {
	if want.ID == "" {
		return nil, nil
	}
	sources, err := m.sources(ctx, tenant)
	if want.URL != "" && m.Custody.URLs[tenant] != want.URL {
		sources = append(sources, Source{URL: want.URL})
	}
	for _, source := range sources {
		k, failed := m.identify(ctx, tenant, source)
		if failed == nil && k.id == want.ID {
			return k, nil
		}
		// A custodian that is down may be the one, so an outage outranks a refusal.
		if err == nil || errors.Is(failed, base.ErrUnavailable) {
			err = failed
		}
	}
	return nil, cmp.Or(err, failure(tenant, fmt.Errorf("this process is not given %s", want.ID)))
}

// target returns the KEK to rewrap to, once it is sure that it works and that the next process will find it.
func (m *Manager) target(ctx context.Context, tenant string, to Source) (*kek, error) {
	if to.URL == "" && to.Wrapper == nil {
		return nil, nil
	}
	k, err := m.identify(ctx, tenant, to)
	if err == nil && to.URL == "" {
		k, err = m.find(ctx, tenant, ownKEK{ID: k.id})
	}
	if err == nil {
		// A custodian may give an ID for a key that it lacks or refuses.
		_, err = k.wrap(ctx, uuid.New(), make([]byte, envelope.KeySize))
	}
	if errors.Is(err, base.ErrLocked) {
		_, cause, _ := strings.Cut(err.Error(), "(")
		err = base.Errorf(base.ErrInvalid, "the new KEK cannot be used, so nothing was changed (%s", cause)
	}
	return k, err
}

// prove returns a tenant's KEK once it has unwrapped the newest root. An ID alone proves nothing,
// since a key can be made again under its old name.
func (m *Manager) prove(ctx context.Context, tenant string, s state) (*kek, error) {
	k, err := m.find(ctx, tenant, s.KEK)
	if err != nil {
		return nil, err
	}
	secret, err := m.secretOf(ctx, tenant, k, s.Roots[len(s.Roots)-1])
	clear(secret)
	return k, err
}

// recheckWait is how long a call waits for a tenant's custodian to say that its roots may still be
// used. Past it the custodian counts as down, and an outage locks nobody.
const recheckWait = 2 * time.Second

// granted returns k, having asked the tenant's own KEK if its last answer is too old.
func (m *Manager) granted(ctx context.Context, tenant string, k *Keys, at int64) (*Keys, error) {
	if at-k.used.Load() > int64(time.Second) { // so that callers seldom share a write
		k.used.Store(at)
	}
	if k.err != nil {
		return nil, k.err
	}
	if k.secrets == nil || k.state.KEK.ID == "" || at-k.proved.Load() < int64(m.Recheck) && !k.refused.Load() {
		return k, nil
	}
	flight := m.fly("prove "+tenant, func(ctx context.Context) (*Keys, error) {
		asked := time.Now().UnixNano()
		if _, err := m.prove(ctx, tenant, k.state); !errors.Is(err, base.ErrLocked) && !k.refused.Load() {
			k.proved.Store(max(asked, k.proved.Load()))
			return k, nil
		}
		// The row is read again, since a rewrap may have made the refusal moot.
		k.refused.Store(true)
		return m.load(ctx, tenant, ToOpen)
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(recheckWait):
		if k.refused.Load() {
			return nil, failure(tenant, errors.New("it has just been refused"))
		}
		k.proved.Store(time.Now().UnixNano())
		return k, nil
	case result := <-flight:
		if result.Err != nil {
			return nil, result.Err
		}
		latest := result.Val.(*Keys)
		if latest.err != nil || latest.secrets == nil {
			return nil, cmp.Or(latest.err, errLost(tenant))
		}
		return latest, nil
	}
}
