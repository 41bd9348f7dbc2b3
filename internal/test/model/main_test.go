package model

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestEverySubjectAgreesWithTheModel(t *testing.T) {
	first, histories, length := uint64(1), uint64(1), 450
	if os.Getenv("SEALDEX_SOAK") == "1" {
		histories, length = 12, 2000
	}
	if seed := os.Getenv("SEALDEX_SEED"); seed != "" {
		first, histories = enginetest.Must(strconv.ParseUint(seed, 10, 64))(t), 1
	}
	for seed := first; seed < first+histories; seed++ {
		var agreed []string
		for name, setUp := range settings {
			t.Run(fmt.Sprintf("seed %d/%s", seed, name), func(t *testing.T) {
				s := &subject{t: t}
				setUp(s)
				if seed%2 == 0 { // so that a long run has every setting with tenants and without
					s.tenanted = !s.tenanted
				}
				answers := playHistory(t, s, seed, length)
				if agreed == nil {
					agreed = answers
				}
				for i := range answers {
					if answers[i] != agreed[i] {
						t.Fatalf("this subject answers\n%s\nand another\n%s", answers[i], agreed[i])
					}
				}
			})
		}
	}
}

func playHistory(t *testing.T, s *subject, seed uint64, length int) []string {
	goroutines, files := goleak.IgnoreCurrent(), openFiles()
	defer func() {
		s.close()
		goleak.VerifyNone(t, goroutines)
		if left := slices.DeleteFunc(openFiles(), func(file string) bool { return slices.Contains(files, file) }); len(left) > 0 {
			t.Errorf("still open after Close: %v", left)
		}
	}()
	s.start()

	p := &play{subject: s, Rand: rand.New(rand.NewPCG(seed, 0)), ctx: t.Context(), models: map[place]model{}}
	p.tenants = []string{"acme", "zeta"}
	p.addModels()
	for n := range length {
		if name, err := p.step(); err != nil {
			t.Fatalf("step %d, %s: %v", n, name, err)
		}
	}
	for _, p.place = range p.places() {
		enginetest.Check(t, p.export())
	}
	enginetest.Check(t, p.verify())
	t.Logf("%d answers, %d erasures", len(p.answers), len(p.erased))
	return p.answers
}

// openFiles lists this process's files and sockets, where Linux's /proc tells.
func openFiles() (files []string) {
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		// The runtime's poller opens its own at first use.
		if target, err := os.Readlink(descriptor); err == nil && !strings.HasPrefix(target, "anon_inode:") {
			files = append(files, target)
		}
	}
	return files
}
