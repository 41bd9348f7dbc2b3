package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

// A grant is a row of the table grants.
type grant struct {
	Agent        uuid.UUID
	Conversation *uuid.UUID
	Expires      *time.Time
}

// A heldGrant is a grant with its agent's tenant.
type heldGrant struct {
	grant
	Tenant uuid.UUID
}

// addToken returns the secret of a new token.
func (a *app) addToken(ctx context.Context, actor string, management bool, grants ...grant) (string, error) {
	id, secret := uuid.New(), rand.Text()
	hash := sha256.Sum256([]byte(secret))
	var batch pgx.Batch
	batch.Queue(`INSERT INTO tokens VALUES ($1, $2, $3, $4)`, id, hash[:], actor, management)
	for _, g := range grants {
		batch.Queue(`INSERT INTO grants VALUES ($1, $2, $3, $4)`, id, g.Agent, g.Conversation, g.Expires)
	}
	return secret, a.db.SendBatch(ctx, &batch).Close()
}

// A call is one request whose token and IDs have been checked. It has no way to the engine but the
// view, so whatever it reads is audited.
type call struct {
	db    querier
	view  *engine.View
	actor string
	// fields has the agent's tenant.
	fields

	agent, conversation, memory, message uuid.UUID
	// visible are the conversations whose audience the caller is in.
	visible []string
}

// What a route asks of a token.
type need int

const (
	anyGrant   need = iota // a support visit will do
	wholeAgent             // a grant without a conversation
	management             // that, on a management token
)

// authorize makes the host's own decisions. The engine's grants then back them up.
func (a *app) authorize(ctx context.Context, r *http.Request, need need) (*call, error) {
	reader, grants, err := a.authenticate(ctx, r)
	if err != nil {
		return nil, err
	}
	c := &call{db: a.db, view: a.eng.As(reader), actor: reader.Actor}
	for name, id := range map[string]*uuid.UUID{"agent": &c.agent, "conversation": &c.conversation, "memory": &c.memory, "message": &c.message} {
		if text := r.PathValue(name); text != "" {
			*id, err = uuid.Parse(text)
			if err != nil || *id == uuid.Nil {
				return nil, errNotFound
			}
		}
	}
	i := slices.IndexFunc(grants, func(g heldGrant) bool {
		return g.Agent == c.agent && (need == anyGrant || g.Conversation == nil)
	})
	if i < 0 {
		return nil, errNotFound
	}
	c.fields = fields{c.view, grants[i].Tenant}
	if need == management && !reader.Management {
		return nil, status(http.StatusForbidden)
	}

	var found bool
	if err := a.db.QueryRow(ctx, `
		WITH visible AS (SELECT conversation_id FROM audiences WHERE token_id = $1 AND agent_id = $2)
		SELECT ARRAY(SELECT conversation_id::text FROM visible),
		       ($3 = $6::uuid OR $3 IN (TABLE visible))
		   AND ($4 = $6 OR EXISTS (SELECT FROM memories WHERE id = $4 AND agent_id = $2))
		   AND ($5 = $6 OR EXISTS (SELECT FROM messages JOIN visible USING (conversation_id) WHERE id = $5))`,
		reader.TokenID, c.agent, c.conversation, c.memory, c.message, uuid.Nil).Scan(&c.visible, &found); err != nil {
		return nil, err
	}
	if !found {
		return nil, errNotFound
	}
	return c, nil
}

func (a *app) authenticate(ctx context.Context, r *http.Request) (engine.Reader, []heldGrant, error) {
	hash := sha256.Sum256([]byte(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")))
	reader := engine.Reader{Route: r.Pattern}
	err := a.db.QueryRow(ctx, `SELECT id::text, actor, management FROM tokens WHERE secret_hash = $1`, hash[:]).
		Scan(&reader.TokenID, &reader.Actor, &reader.Management)
	if errors.Is(err, pgx.ErrNoRows) {
		err = status(http.StatusUnauthorized)
	}
	if err != nil {
		return reader, nil, err
	}

	rows, _ := a.db.Query(ctx, `
		SELECT agent_id, conversation_id, expires_at, tenant_id FROM grants JOIN agents ON id = agent_id
		WHERE token_id = $1 AND (expires_at IS NULL OR expires_at > now())`, reader.TokenID)
	grants, err := pgx.CollectRows(rows, pgx.RowToStructByPos[heldGrant])
	for _, g := range grants {
		scoped := engine.Grant{Namespaces: []string{namespace(g.Tenant, g.Agent)}}
		if g.Conversation != nil {
			scoped.Filter, scoped.ReadOnly = search.Tag("conversation_id", g.Conversation.String()), true
		}
		if g.Expires != nil {
			scoped.Expires = *g.Expires
		}
		reader.Grants = append(reader.Grants, scoped)
	}
	return reader, grants, err
}

func (c *call) index(corpus string) *engine.Index {
	return c.view.Index(namespace(c.tenant, c.agent), corpus)
}
