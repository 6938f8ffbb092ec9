package judge

import (
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Stored is Compare for a standard metric.
func Stored(baseline result.Stored, samples []record.Sample, unit string, threshold float64, cases int) result.Case {
	return Compare(baseline, samples, record.NewMetric("", unit, ""), threshold, cases)
}

// SteadinessOf is Survey for a standard metric.
func SteadinessOf(samples []record.Sample, unit string) Steadiness {
	return Survey(samples, record.NewMetric("", unit, ""))
}

// Percent is words.Percent with a minus, and with no decimals in a whole number.
func Percent(fraction float64) string {
	text := words.Percent(fraction)
	if whole, ok := strings.CutSuffix(text, ".0%"); ok {
		text = whole + "%"
	}
	if fraction < 0 {
		return "-" + text
	}
	return text
}
