package suite

import (
	"testing"

	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestRules(t *testing.T) {
	snb, far := topo.Rule{Name: topo.RuleSandyBridge}, topo.Rule{Name: topo.RuleFarSocket}
	for name, c := range map[string]struct {
		relax    Relax
		holding  []topo.Rule
		factor   float64
		advisory bool
	}{
		"none":     {DefaultRelax(), nil, 1, false},
		"one":      {DefaultRelax(), []topo.Rule{far}, 2, false},
		"both":     {DefaultRelax(), []topo.Rule{snb, far}, 4, true},
		"one off":  {Relax{snb.Name: {}, far.Name: {Factor: 3}}, []topo.Rule{snb, far}, 3, false},
		"advisory": {Relax{snb.Name: {Advisory: true}}, []topo.Rule{snb}, 1, true},
	} {
		e := c.relax.Apply(c.holding)
		limits := e.Limits(result.Limits{Min: 12, Max: 20})
		if e.Threshold(1) != c.factor || limits != (result.Limits{Min: 12 / c.factor, Max: 20 * c.factor}) || (e.Advisory != nil) != c.advisory {
			t.Errorf("%s: %+v gives limits %v", name, e, limits)
		}
	}
}
