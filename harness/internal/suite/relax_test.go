package suite

import (
	"testing"

	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestRules(t *testing.T) {
	snb, far := topo.Rule{Name: topo.RuleSandyBridge}, topo.Rule{Name: topo.RuleFarSocket}
	for name, c := range map[string]struct {
		relax   Relax
		holding []topo.Rule
		factor  float64
		verdict result.Verdict
	}{
		"none":     {DefaultRelax(), nil, 1, result.Regression},
		"one":      {DefaultRelax(), []topo.Rule{far}, 2, result.Regression},
		"both":     {DefaultRelax(), []topo.Rule{snb, far}, 4, result.Advisory},
		"one off":  {Relax{snb.Name: {}, far.Name: {Factor: 3}}, []topo.Rule{snb, far}, 3, result.Regression},
		"advisory": {Relax{snb.Name: {Advisory: true}}, []topo.Rule{snb}, 1, result.Advisory},
	} {
		e := c.relax.Apply(c.holding)
		slow, corrupt := result.Case{Verdict: result.Regression}, result.Case{Verdict: result.Corrupt, Excuse: &result.Excuse{}}
		e.Enforce(&slow)
		e.Enforce(&corrupt)
		limits := e.Limits(result.Limits{Min: 12, Max: 20})
		if e.Threshold(1) != c.factor || limits != (result.Limits{Min: 12 / c.factor, Max: 20 * c.factor}) ||
			slow.Verdict != c.verdict || corrupt.Verdict != result.Corrupt {
			t.Errorf("%s: %+v gives limits %v, and verdicts %s and %s", name, e, limits, slow.Verdict, corrupt.Verdict)
		}
	}
}
