package result

import (
	"math"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

// UsualWaiver is the slowdown that a waiver with no size covers.
const UsualWaiver = 0.25

// ReasonToFillIn ends the waiver that a report offers. It does not count as a reason.
const ReasonToFillIn = "THE REASON"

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

// Covers reports whether the waiver is large enough for some figures. Those in serious
// doubt must also be known not to be twice as slow as the waiver allows.
func (w Waiver) Covers(f *Figures, m record.Metric, seriousDoubt bool) bool {
	const rounding = 1e-9
	if seriousDoubt && f.Interval != nil && TimesAsLong(m, f.Interval.High) >= 2*TimesAsLong(m, w.Size()) {
		return false
	}
	return f.Loss(m) <= w.Size()+rounding
}

// WaiverSize gives a round size for the waiver of a case. It has room for the next
// run to read a little higher, and none for a second slowdown.
func (c *Case) WaiverSize() float64 {
	extra := TimesAsLong(c.Kind(), c.Loss(c.Kind())) - 1
	room := 1.1 * extra
	if c.Interval != nil {
		room = min(max(room, TimesAsLong(c.Kind(), c.Interval.High)-1), 1.5*extra)
	}
	percent, step := 100*room, 5.0
	if c.Kind().Higher() {
		if percent = 100 * (1 - 1/(1+room)); percent > 50 {
			step = 1
		}
	}
	return max(step*math.Ceil(percent/step-1e-6), step) / 100
}

// The kinds of Excuse.
const (
	Muted       = "muted"
	Waived      = "waived"
	AlreadySlow = "already slow"
	OnlyMoved   = "only moved"
)

// Excuse is a mute or a waiver that covers a case, a target branch that is as slow, or a
// second code layout in which the case passed.
type Excuse struct {
	Kind    string    `json:"kind"`
	Author  string    `json:"author"`
	Reason  string    `json:"reason"`
	Commit  string    `json:"commit,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}
