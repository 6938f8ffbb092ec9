package suite

import (
	"strconv"

	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// ruleSetting is what a suite says that a rule does. The zero value is off.
type ruleSetting struct {
	Factor   float64
	Advisory bool
}

// String gives the setting as reports show it.
func (s ruleSetting) String() string {
	switch {
	case s.Advisory:
		return "advisory"
	case s.Factor == 0:
		return "off"
	}
	return "x" + strconv.FormatFloat(s.Factor, 'g', -1, 64)
}

// Relax holds a setting for each relaxation rule. On platforms that are known to be
// erratic, thresholds and limits widen, or stop being enforced.
type Relax map[string]ruleSetting

// DefaultRelax gives the settings of a suite that has none.
func DefaultRelax() Relax {
	return Relax{topo.RuleSandyBridge: {Factor: 2}, topo.RuleFarSocket: {Factor: 2}}
}

// Relaxation is what the rules that hold for a case do to it.
type Relaxation struct {
	Rules    []result.Rule // all that hold, even those turned off
	Relaxed  []string      // the names of those that are on
	Advisory []string      // if set, the rules for which a failure is not enforced
	factor   float64
}

// Apply combines the rules that hold.
func (r Relax) Apply(holding []topo.Rule) Relaxation {
	e := Relaxation{factor: 1, Relaxed: []string{}}
	for _, rule := range holding {
		setting := r[rule.Name]
		e.Rules = append(e.Rules, result.Rule{Name: rule.Name, Effect: setting.String(), Evidence: rule.Evidence})
		if setting == (ruleSetting{}) {
			continue
		}
		e.Relaxed = append(e.Relaxed, rule.Name)
		if setting.Advisory {
			e.Advisory = []string{rule.Name}
		} else {
			e.factor *= setting.Factor
		}
	}
	if len(e.Relaxed) > 1 {
		e.Advisory = e.Relaxed
	}
	return e
}

// Threshold relaxes a threshold.
func (e Relaxation) Threshold(threshold float64) float64 { return threshold * e.factor }

// Limits widens a range at both ends.
func (e Relaxation) Limits(l result.Limits) result.Limits {
	l.Min, l.Max = l.Min/e.factor, l.Max*e.factor
	return l
}
