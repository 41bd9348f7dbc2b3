package keyring

import "context"

// Usable fails while the ring is locked. What answers from memory asks it first.
func (r *Ring) Usable(context.Context) error { return r.Locked() }
