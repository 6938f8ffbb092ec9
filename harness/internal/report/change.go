package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// A change is always told in words and never by its sign, since a plus would be bad
// news for a latency and good news for a rate.

// way gives one word for the direction of a change, which is positive when worse.
func way(m record.Metric, change float64) string {
	rose, fell := "higher", "lower"
	switch {
	case !m.Standard():
	case m.Unit == record.Seconds:
		rose, fell = "slower", "faster"
	case m.Unit == record.BytesPerSecond:
		rose, fell = "more", "less"
	}
	if (change > 0) != m.Higher() {
		return rose
	}
	return fell
}

// comparative completes "12% ...": "slower", "less bandwidth" or "lower rate".
func comparative(m record.Metric, change float64) string {
	switch {
	case !m.Standard() || m.Unit == record.Seconds:
		return way(m, change)
	case m.Unit == record.BytesPerSecond:
		return way(m, change) + " bandwidth"
	}
	return way(m, change) + " rate"
}

// worded gives a change with its size. A move away from zero is infinite.
func worded(m record.Metric, change float64) string {
	switch {
	case math.IsInf(change, 0):
		return "up from zero"
	case negligible(change):
		return "no change"
	}
	return words.Percent(change) + " " + comparative(m, change)
}

// negligible reports whether a change is too small to print.
func negligible(fraction float64) bool { return math.Abs(fraction) < 0.0005 }

func changeText(c *result.Case) string {
	switch {
	case fromZero(c):
		return worded(c.Kind(), math.Inf(1))
	case c.Change == nil:
		return ""
	}
	return worded(c.Kind(), *c.Change)
}

// direction says whether a change is for the worse, where it is more than noise.
func direction(c *result.Case) string {
	switch {
	case !c.Verdict.Judged() || c.Verdict == result.Pass || c.Change == nil && !fromZero(c):
		return ""
	case c.Change == nil && c.Kind().Higher():
		return "better"
	case c.Change == nil:
		return "worse"
	case *c.Change > 0:
		return "worse"
	case *c.Change < 0:
		return "better"
	}
	return ""
}

// intervalText goes beside the change: "64% to 78%", or where the direction is in
// doubt, "2.0% faster to 3.0% slower".
func intervalText(c *result.Case) string {
	// A figure that never varies has an interval of no width.
	if c.Change == nil || c.Interval == nil || c.Interval.Low == c.Interval.High {
		return ""
	}
	low, high := c.Interval.Low, c.Interval.High
	if low*high < 0 || negligible(*c.Change) {
		return fmt.Sprintf("%s %s to %s %s", words.Percent(low), way(c.Kind(), -1), words.Percent(high), way(c.Kind(), 1))
	}
	if span := sizeSpan(low, high); span != words.Percent(*c.Change) {
		return span
	}
	return ""
}

// sizeSpan gives two changes in the same direction, the smaller first.
func sizeSpan(a, b float64) string {
	a, b = math.Abs(a), math.Abs(b)
	return strings.Join(slices.Compact([]string{words.Percent(min(a, b)), words.Percent(max(a, b))}), " to ")
}

// farFromMedian is the distance at which the reference that is shown is marked as an estimate.
const farFromMedian = 0.03

func estimated(c *result.Case) bool {
	return math.Abs(c.LikeForLike(c.Kind())-c.Reference) > farFromMedian*c.Reference
}

// comparedText gives the figure that the case was set against, so that it agrees with the change.
func comparedText(c *result.Case) string {
	like := c.LikeForLike(c.Kind())
	if estimated(c) {
		return "about " + figure(like, c.Unit)
	}
	return figureIf(hasReference(c), like, c.Unit)
}

// medianText gives the reference as it was measured, where an estimate is shown for it.
func medianText(c *result.Case) string {
	if !estimated(c) {
		return ""
	}
	reference, _ := sides(c)
	return fmt.Sprintf("the median of the %s is %s; allowing for how the machine varied between launches, it is %s",
		reference, figure(c.Reference, c.Unit), comparedText(c))
}

// Movement says what changed and by how much: "187 ns -> 321 ns  71% slower (64% to 78%)".
func Movement(c *result.Case) string {
	if !measured(c) {
		return ""
	}
	return join("  ", join(" -> ", comparedText(c), valueText(c)), join(" ", changeText(c), optional("(%s)", intervalText(c))))
}
