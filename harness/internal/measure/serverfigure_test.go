package measure

import (
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

func TestOnlyAKnownServerIsCutShort(t *testing.T) {
	base, candidate := buildAtSize{prefix: "base"}, buildAtSize{prefix: "candidate"}
	seen := func(h Habit, gave ...int) Habit {
		for i, figures := range gave {
			h.serverGave([]buildAtSize{base, candidate}[i], figures, false)
		}
		return h
	}
	for name, c := range map[string]struct {
		habit   Habit
		at      buildAtSize
		figures int
		want    time.Duration
	}{
		"no figure yet":            {Habit{}, base, 0, 0},
		"its first figure":         {Habit{}, base, 1, firstSilence},
		"its usual figures":        {seen(Habit{}, 2), base, 2, serverLinger},
		"fewer than usual":         {seen(Habit{}, 2), base, 1, 0},
		"another build":            {seen(Habit{}, 2), candidate, 2, firstSilence},
		"fewer than another build": {seen(Habit{}, 3), candidate, 1, 0},
		"fewer than a later build": {seen(Habit{}, 1, 3), base, 1, 0},
		"another setting":          {seen(Habit{}, 2), buildAtSize{prefix: "base", env: "A=1"}, 2, firstSilence},
		"fewer at another size":    {seen(Habit{}, 3), buildAtSize{prefix: "base", size: record.Bytes(8)}, 1, firstSilence},
		"it has been seen to end":  {seen(Habit{ends: true}, 2), base, 2, 0},
		"it never prints":          {Habit{mute: true}, base, 0, firstSilence},
		"it once hung":             {seen(Habit{mute: true}, 2), base, 0, 0},
	} {
		if got := c.habit.silence(c.at, c.figures); got != c.want {
			t.Errorf("%s: waits %v, want %v", name, got, c.want)
		}
	}
}
