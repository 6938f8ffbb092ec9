package explain

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// wording writes figures for one kind of operation.
type wording struct {
	per      string
	slowdown float64
}

// Parts are rounded down, so that they do not add up to too much. This keeps one
// that is exact, but for the arithmetic, from losing a step.
const exact = 1 + 1e-9

// percent gives a part of the slowdown in steps of 5%.
func (w wording) percent(seconds float64) int { return 5 * int(20*exact*seconds/w.slowdown) }

// roughly gives a time to two digits.
func roughly(seconds float64) string {
	step := math.Pow(10, math.Floor(math.Log10(seconds))-1)
	number, unit, _ := strings.Cut(record.FormatValue(step*math.Floor(exact*seconds/step), record.Seconds), " ")
	if strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return number + " " + unit
}

// part words a rise in time: "about 70 ns more a message, 85% of the slowdown".
func (w wording) part(p result.Part, rise float64) string {
	switch {
	case w.slowdown == 0 && w.per == "a "+perLaunch:
		return fmt.Sprintf("about %s more %s, an unknown part of the slowdown", roughly(rise), w.per)
	case w.slowdown == 0:
		return fmt.Sprintf("about %s more %s, though the case measured no slower", roughly(rise), w.per)
	case p.Accounts == 0:
		return "none of the slowdown"
	}
	qualifier, share := "about", "under 5"
	if p.AtMost {
		qualifier = "up to"
	}
	if percent := w.percent(p.Accounts); percent > 0 {
		share = strconv.Itoa(percent)
	}
	return fmt.Sprintf("%s %s more %s, %s%% of the slowdown", qualifier, roughly(p.Accounts), w.per, share)
}

// counts rounds as far as is honest: the number of operations is an estimate.
func (w wording) counts(was, now float64, qualifier string) string {
	show := func(v float64) string {
		if whole := math.Round(v); v < now/50 || v >= 10 || whole > 0 && math.Abs(v-whole) < 0.1*whole {
			return strconv.FormatFloat(whole, 'f', 0, 64)
		}
		return strconv.FormatFloat(v, 'g', 2, 64)
	}
	return fmt.Sprintf("%s -> %s%s %s", show(was), qualifier, show(now), w.per)
}
