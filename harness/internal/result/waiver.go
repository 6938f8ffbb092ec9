package result

import "math"

// UsualWaiver is the slowdown that a waiver with no size covers.
const UsualWaiver = 0.25

// Waiver is a commit trailer that accepts a slowdown for one pull request.
type Waiver struct {
	Cases []string `json:"cases"` // patterns, as Matches reads them
	// UpTo is the largest change that it covers. If it is 0, that is UsualWaiver,
	// and the waiver covers a removal too.
	UpTo   float64 `json:"up_to,omitempty"`
	Reason string  `json:"reason"`
	Author string  `json:"author"`
	Commit string  `json:"commit"`
}

// Size gives the largest change that the waiver covers.
func (w Waiver) Size() float64 {
	if w.UpTo == 0 {
		return UsualWaiver
	}
	return w.UpTo
}

// Covers reports whether the waiver is large enough for a case. One in serious
// doubt must also be known not to be twice as slow as the waiver allows.
func (w Waiver) Covers(c *Case) bool {
	const rounding = 1e-9
	if c.SeriousDoubt && c.Interval != nil && c.timesAsLong(c.Interval.High) >= 2*c.timesAsLong(w.Size()) {
		return false
	}
	return c.Loss() <= w.Size()+rounding
}

// Loss gives how much worse a case is than its reference or its limit, whichever
// is more. No fraction describes a rise from zero, so that counts as 100% a unit.
func (c *Case) Loss() (loss float64) {
	worseThan := func(reference float64) float64 {
		change, ok := Change(c.Kind(), reference, c.Value)
		if !ok && !c.Kind().Higher() {
			return max(1, c.Value)
		}
		return change
	}
	if c.Change != nil {
		loss = *c.Change
	} else if len(c.ReferenceSamples) > 0 {
		loss = worseThan(c.Reference)
	}
	if limit, ok := c.Limits.Worst(c.Kind()); ok {
		loss = max(loss, worseThan(limit))
	}
	return loss
}

// WaiverSize gives a round size for the waiver of a case. It has room for the next
// run to read a little higher, and none for a second slowdown.
func (c *Case) WaiverSize() float64 {
	extra := c.timesAsLong(c.Loss()) - 1
	room := 1.1 * extra
	if c.Interval != nil {
		room = min(max(room, c.timesAsLong(c.Interval.High)-1), 1.5*extra)
	}
	percent, step := 100*room, 5.0
	if c.Kind().Higher() {
		if percent = 100 * (1 - 1/(1+room)); percent > 50 {
			step = 1
		}
	}
	return max(step*math.Ceil(percent/step-1e-6), step) / 100
}

// timesAsLong turns a change into the factor by which the same work takes longer.
func (c *Case) timesAsLong(change float64) float64 {
	if c.Kind().Higher() {
		return 1 / max(1-change, 1e-9)
	}
	return 1 + change
}
