package report

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// withoutTemporaryPaths gives the run with {base} and {candidate} in place of the folders
// that wiregauge made for the builds. Their names tell a reader nothing, and they may be
// gone by the time of reading. results.json keeps them.
func withoutTemporaryPaths(run *result.Run) *result.Run {
	var pairs []string
	for _, p := range run.Prefixes {
		if p.Temporary {
			pairs = append(pairs, p.Path, shownPath(p))
		}
	}
	if pairs == nil {
		return run
	}
	replace := strings.NewReplacer(pairs...).Replace
	all := func(lists ...*[]string) {
		for _, list := range lists {
			*list = mapped(*list, replace)
		}
	}
	shown := *run
	all(&shown.Differences, &shown.Warnings, &shown.Notes)
	shown.Programs = mapped(run.Programs, func(p result.Program) result.Program {
		p.Path, p.Libraries = replace(p.Path), slices.Clone(p.Libraries)
		for i := range p.Libraries {
			p.Libraries[i].Path = replace(p.Libraries[i].Path)
		}
		return p
	})
	shown.Cases = mapped(run.Cases, func(c result.Case) result.Case {
		c.Reason, c.Output = replace(c.Reason), replace(c.Output)
		all(&c.Evidence, &c.Warnings)
		if c.Explanation != nil {
			e := *c.Explanation
			all(&e.Lines, &e.Hints, &e.Differences, &e.Commands.Base, &e.Commands.Candidate)
			c.Explanation = &e
		}
		return c
	})
	return &shown
}

func shownPath(p result.Prefix) string {
	if p.Temporary {
		return "{" + p.Role + "}"
	}
	return p.Path
}

func namesTemporaryPath(text string) bool {
	return strings.Contains(text, "{base}") || strings.Contains(text, "{candidate}")
}
