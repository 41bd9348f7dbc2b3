package keyring

import "context"

// Usable is [Scope.Usable] for the instance.
func (r *Ring) Usable(ctx context.Context) error { return r.Use(ctx) }
