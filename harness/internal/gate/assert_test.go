package gate_test

import (
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// asserter has the checks that the tests on the fake and on the real program share.
type asserter struct{ *testing.T }

// want checks a case's verdict and reason. The name is its id, without the
// word Benchmark, then any instance.
func (a asserter) want(run *result.Run, name string, verdict result.Verdict, says string) result.Case {
	a.Helper()
	var names []string
	for _, c := range run.Cases {
		if names = append(names, strings.TrimSpace(strings.Replace(c.ID, "Benchmark", "", 1)+" "+c.Instance)); names[len(names)-1] != name {
			continue
		}
		if said := c.Reason + " " + strings.Join(c.Evidence, " "); c.Verdict != verdict || !strings.Contains(said, says) {
			a.Errorf("%s: got %s (%s), want %s saying %q", name, c.Verdict, said, verdict, says)
		}
		return c
	}
	a.Fatalf("no case %q among %q", name, names)
	return result.Case{}
}

func (a asserter) contains(what, text string, parts ...string) {
	a.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			a.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}
