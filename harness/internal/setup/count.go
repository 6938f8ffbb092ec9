package setup

import (
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

const (
	// leastCount leaves something to time after a first message that only starts the clock.
	leastCount = 5
	mostCount  = 100_000_000
)

// span is how long a launch took.
type span struct {
	ran   bool
	whole time.Duration
	timed time.Duration // as its own figure has it, or 0
}

// work gives how long the launch was at work, if one with hardly any takes idle. The program's
// own clock is the steadier, since it leaves out starting and ending. But the count may not
// be of what the figure is about, so that clock is believed only so far.
func (s span) work(idle time.Duration) time.Duration {
	if s.timed > 0 && s.timed < s.whole {
		return max(s.timed, (s.whole-idle)/5)
	}
	return max(s.whole-idle, 1)
}

// timedPart works out how long a program's clock ran from its figure, or gives 0.
func timedPart(records []record.Record, count int, size record.Size, roundTrips bool) time.Duration {
	if len(records) != 1 || records[0].Status != record.Measured || records[0].Value <= 0 {
		return 0
	}
	var each float64
	switch r := records[0]; r.Kind().Unit {
	case record.PerSecond:
		each = 1 / r.Value
	case record.BytesPerSecond:
		each = float64(size.Int64()) / r.Value
	case record.Seconds:
		if each = r.Value; roundTrips {
			each *= 2
		}
	}
	return time.Duration(min(each*float64(count), longLimit.Seconds()) * float64(time.Second))
}

// fitCount finds the count whose work takes about goodLength. What a launch takes with
// hardly any work, as for a fixed sleep, is set aside.
func fitCount(launch func(count int) span) int {
	least, first := leastCount, launch(leastCount)
	for !first.ran && first.whole < time.Second && least < firstCount { // some refuse a count below that of their warm-up
		least *= 20
		first = launch(least)
	}
	if !first.ran {
		return leastCount
	}
	idle := min(first.whole, launch(least).whole)
	count := least
	for next := 4 * count; next < mostCount; {
		s := launch(next)
		if !s.ran {
			return count
		}
		work := s.work(idle)
		if work >= goodLength/2 { // something else may have held it up
			work = min(work, launch(next).work(idle))
		}
		fit := float64(next) * float64(goodLength) / float64(work)
		if work >= goodLength/2 {
			return max(rounded(fit), least)
		}
		count, next = next, rounded(min(fit, 10*float64(next)))
	}
	return count
}

// rounded gives the nearest of 1, 2, 5, 10, 20 and so on.
func rounded(count float64) int {
	for power := 1; ; power *= 10 {
		for _, step := range []struct {
			digit int
			upTo  float64
		}{{1, 1.4}, {2, 3.2}, {5, 7.1}} {
			if count < step.upTo*float64(power) {
				return step.digit * power
			}
		}
	}
}
