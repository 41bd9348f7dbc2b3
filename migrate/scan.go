package migrate

import (
	"context"
	"io"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/store/postgres"
	"github.com/sealdex/sealdex/internal/tool/canary"
)

// Scanner looks for a canary: a made-up text that has been sent through the host. It finds the text
// in any case, its stems, its MD5 and SHA-256, and the instance's keys, each as it is, in hex or in
// base64. It never sends any of them to the server, and no finding or error holds one. It is safe
// for concurrent use.
type Scanner struct {
	matcher *canary.Matcher
}

// Finding is one form of the canary, or one key, in one place.
type Finding struct {
	// Place is a column, a file, or a table within a dump.
	Place string `json:"place"`
	// Form is such as "text", "stem", "SHA-256 in hex" or "data key ID in base64".
	Form string `json:"form"`
	// Count is how many rows, lines or mebibytes hold it, and First says which comes first.
	Count int64  `json:"count"`
	First string `json:"first"`
}

// NewScanner returns a Scanner for a canary of 8 to 4,096 bytes. With an engine it also looks for
// that instance's unwrapped keys, and for the stems of its corpora's languages. It looks too for
// the secret of any of the given KEKs that has one in this process. It keeps copies of those keys.
func NewScanner(ctx context.Context, text string, eng *engine.Engine, keks ...custody.KeyWrapper) (*Scanner, error) {
	matcher, languages := new(canary.Matcher), []string{""}
	if eng != nil {
		if err := instance.Of(eng).Keys().Secrets(ctx, matcher.AddSecret); err != nil {
			return nil, err
		}
		for _, corpus := range instance.Of(eng).Declared().Corpora {
			languages = append(languages, corpus.Language)
		}
	}
	for _, kek := range keks {
		if local, ok := kek.(interface {
			Secret(context.Context) ([]byte, error)
		}); ok {
			// A KEK that is listed for a move may not be set here, and then has nothing to leak.
			if secret, err := local.Secret(ctx); err == nil {
				matcher.AddSecret("KEK", secret)
				clear(secret)
			}
		}
	}
	var terms []string
	for _, language := range languages {
		analyser, err := analysis.New(language)
		if err != nil {
			return nil, err
		}
		terms, _ = analyser.NewTokenizer().Terms(terms, text)
	}
	if err := matcher.AddText(text, terms); err != nil {
		return nil, err
	}
	return &Scanner{matcher}, nil
}

// Database searches what SQL can read in the database that cfg names: every table and materialised
// view, the engine's too, large objects, and the planner's samples. A table that the role cannot
// read in full is an error. It needs no instance.
func (s *Scanner) Database(ctx context.Context, cfg engine.Config) ([]Finding, error) {
	return withPool(cfg, func(pool *pgxpool.Pool) ([]Finding, error) { return findings(s.matcher.Database(ctx, pool)) })
}

// Files searches the live files of that database on its server, with the dead rows and free space
// that SQL does not show. It needs a superuser, and cannot see into values that Postgres compressed.
func (s *Scanner) Files(ctx context.Context, cfg engine.Config) ([]Finding, error) {
	return withPool(cfg, func(pool *pgxpool.Pool) ([]Finding, error) { return findings(s.matcher.Files(ctx, pool)) })
}

// Stream searches a dump, a log or any other file, plain or gzipped, and calls it name in its
// findings. It refuses other compressed formats, pg_dump's custom one among them.
func (s *Scanner) Stream(ctx context.Context, name string, r io.Reader) ([]Finding, error) {
	return findings(s.matcher.Stream(ctx, name, r))
}

func findings(found []canary.Finding, err error) ([]Finding, error) {
	var all []Finding
	for _, f := range found {
		all = append(all, Finding(f))
	}
	return all, err
}

func withPool[T any](cfg engine.Config, work func(*pgxpool.Pool) (T, error)) (result T, err error) {
	settings, err := postgresOf(cfg)
	if err != nil {
		return result, err
	}
	pool, err := postgres.NewPool(settings)
	if err != nil {
		return result, err
	}
	defer pool.Close()
	return work(pool)
}
