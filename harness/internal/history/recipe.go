package history

import (
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Recipe is how the runs were built and judged. A store holds neither the suite
// nor the build command, so these come from the user.
type Recipe struct {
	Suite *suite.Suite
	Build string

	tests map[string]*suite.Test
}

// NewRecipe takes a build command, which may be empty.
func NewRecipe(s *suite.Suite, build string) Recipe {
	r := Recipe{Suite: s, Build: build, tests: make(map[string]*suite.Test)}
	for _, t := range s.Tests {
		r.tests[t.Name] = t
	}
	return r
}

// testOf finds the test with the longest name that a case's id starts with. Same
// reports whether it still has the parameters that the case was measured with.
func (r Recipe) testOf(c *Case) (t *suite.Test, same bool) {
	for name := c.ID; name != ""; name = name[:max(0, strings.LastIndexByte(name, '/'))] {
		if t := r.tests[name]; t != nil {
			return t, t.Digest() == c.Params
		}
	}
	return nil, false
}

// Threshold gives a case's threshold before any relaxation, or 0 if the suite lacks the case.
func (r Recipe) Threshold(c *Case) float64 {
	switch t, same := r.testOf(c); {
	case same, t != nil && r.Suite.Path != "":
		return t.Threshold
	case c.Params == "" && r.Suite.Path != "":
		return r.Suite.Threshold // saved output needs no test
	}
	return 0
}

// Bisect gives the command that finds the commit behind a group's worst open slowdown.
// Where that would not run, it gives instead the flags that history lacks. It gives
// neither for a drift, for runs of one commit, and for saved output, which cannot be launched.
func (r Recipe) Bisect(g *Group) (command, lacking []string) {
	for _, e := range g.Effects {
		if e.State != Open || e.Shape != Step || e.Case.Params == "" || e.FromCommit == "" || e.ToCommit == "" || e.FromCommit == e.ToCommit {
			continue
		}
		var lacks []string
		if _, same := r.testOf(e.Case); !same {
			lacks = append(lacks, "--suite")
		}
		if r.Build == "" {
			lacks = append(lacks, "--build")
		}
		if lacks == nil {
			command = []string{"wiregauge", "bisect", "--good", words.ShortID(e.FromCommit), "--bad", words.ShortID(e.ToCommit)}
			if r.Suite.Path != "" {
				command = append(command, "--suite", r.Suite.Path)
			}
			return append(command, "--build", r.Build, "--filter", suite.Exactly(e.Case.ID)), nil
		}
		if lacking == nil || len(lacks) < len(lacking) {
			lacking = lacks
		}
	}
	return nil, lacking
}
