package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/jackc/pgx/v5"
	"go.opentelemetry.io/otel/codes"

	"github.com/sealdex/sealdex/engine"
)

// A route is served for a token that meets its need.
type route struct {
	pattern string
	need    need
	serve   func(context.Context, *call, http.ResponseWriter, io.Reader) error
}

// Searches are POSTs, since a URL ends up in the log of every proxy.
var routes = []route{
	{"GET /agents/{agent}/counts", wholeAgent, endpoint(countRecords)},
	{"POST /agents/{agent}/purge", management, endpoint(purge)},
	{"PUT /agents/{agent}/persona", wholeAgent, endpoint(setPersona)},
	{"GET /agents/{agent}/persona", wholeAgent, endpoint(getPersona)},

	{"POST /agents/{agent}/conversations", wholeAgent, endpoint(addConversation)},
	{"GET /agents/{agent}/conversations", anyGrant, endpoint(listConversations)},
	{"DELETE /agents/{agent}/conversations/{conversation}", wholeAgent, endpoint(deleteConversation)},
	{"POST /agents/{agent}/conversations/{conversation}/messages", wholeAgent, endpoint(postMessage)},
	{"GET /agents/{agent}/conversations/{conversation}/messages", anyGrant, endpoint(listMessages)},
	{"GET /agents/{agent}/messages/{message}", anyGrant, endpoint(getMessage)},
	{"POST /agents/{agent}/messages/search", anyGrant, endpoint(searchMessages)},

	// These quote the persona and memories, which a support visit does not cover.
	{"GET /agents/{agent}/conversations/{conversation}/calls", wholeAgent, endpoint(listCalls)},
	{"GET /agents/{agent}/conversations/{conversation}/tools", wholeAgent, endpoint(listToolResults)},
	{"GET /agents/{agent}/conversations/{conversation}/checkpoint", wholeAgent, endpoint(getCheckpoint)},

	{"POST /agents/{agent}/conversations/{conversation}/schedules", wholeAgent, endpoint(addSchedule)},
	{"GET /agents/{agent}/conversations/{conversation}/schedules", wholeAgent, endpoint(listSchedules)},
	{"POST /agents/{agent}/commitments", wholeAgent, endpoint(addCommitment)},
	{"GET /agents/{agent}/commitments", wholeAgent, endpoint(listCommitments)},

	{"POST /agents/{agent}/memories", wholeAgent, endpoint(addMemory)},
	{"PUT /agents/{agent}/memories/{memory}", wholeAgent, endpoint(reviseMemory)},
	{"GET /agents/{agent}/memories/{memory}", wholeAgent, endpoint(listRevisions)},
	{"DELETE /agents/{agent}/memories/{memory}", wholeAgent, endpoint(forgetMemory)},
	{"POST /agents/{agent}/memories/search", wholeAgent, endpoint(searchMemories)},
}

const maxBody = 1 << 20

func (a *app) handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			ctx, span := a.tracer.Start(r.Context(), route.pattern)
			defer span.End()
			c, err := a.authorize(ctx, r, route.need)
			if err == nil {
				err = route.serve(ctx, c, w, http.MaxBytesReader(w, r.Body, maxBody))
			}
			if err == nil {
				return
			}
			// An error of the host's own may quote anything, so only its redacted form goes on.
			code, redacted := statusOf(err), a.eng.Redact(err)
			a.log.WarnContext(ctx, "request failed", "route", route.pattern, "status", code, "error", redacted)
			span.SetStatus(codes.Error, redacted.Error())
			http.Error(w, http.StatusText(code), code)
		})
	}
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, r *http.Request) {
		if a.eng.Health(r.Context()) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	return mux
}

// none is the body of a request or response that has nothing to say.
type none struct{}

// endpoint reads a function's argument from JSON and writes its result as JSON.
func endpoint[In, Out any](f func(context.Context, *call, In) (Out, error)) func(context.Context, *call, http.ResponseWriter, io.Reader) error {
	return func(ctx context.Context, c *call, w http.ResponseWriter, body io.Reader) error {
		var in In
		if err := json.NewDecoder(body).Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			return errBadRequest
		}
		out, err := f(ctx, c, in)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(out)
	}
}

// A status is an error that is already an HTTP answer.
type status int

const (
	errBadRequest = status(http.StatusBadRequest)
	errNotFound   = status(http.StatusNotFound)
)

func (s status) Error() string { return http.StatusText(int(s)) }

func statusOf(err error) int {
	switch s, ok := errors.AsType[status](err); {
	case ok:
		return int(s)
	case errors.Is(err, engine.ErrNotFound), errors.Is(err, pgx.ErrNoRows):
		return http.StatusNotFound
	case errors.Is(err, engine.ErrErased):
		return http.StatusGone
	case errors.Is(err, engine.ErrLocked):
		return http.StatusLocked
	case errors.Is(err, engine.ErrDenied):
		return http.StatusForbidden
	case errors.Is(err, engine.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, engine.ErrUnavailable):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
