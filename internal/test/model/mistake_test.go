package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sealdex/sealdex/internal/pg"
)

// Each of these would leave a row with an envelope that never opens.
var mistakes = []string{
	`id = id || ' again'`,
	`agent = 'stranger'`,
	`embedding = sealed`,
	`sealed = sealed || 'more'`,
	`sealed = 'plaintext, and long enough to be taken for an envelope by its size alone'`,
}

// mistake makes one on a row of a tracked table. The guard must refuse it, so the model stays as it is.
func (p *play) mistake() error {
	live := slices.Sorted(maps.Keys(p.model().records))
	if len(live) == 0 {
		return nil
	}
	// Every subject draws these, so that all go on to make the same choices.
	id, change := pick(p, live), mistakes[p.IntN(len(mistakes))]
	if !p.tracked {
		return nil
	}
	err := p.exec(p.ctx, `UPDATE `+p.corpus+` SET `+change+` WHERE agent = $1 AND id = $2`, p.namespace, id)
	if !pg.RefusedAs(err, "23514") {
		return errors.Join(err, fmt.Errorf("the guard did not refuse SET %s", change))
	}
	return nil
}
