package measure

import (
	"testing"
	"time"
)

func TestOnlyAKnownServerIsCutShort(t *testing.T) {
	stays := map[string]int{"base": 2}
	for name, c := range map[string]struct {
		habit   Habit
		prefix  string
		figures int
		want    time.Duration
	}{
		"no figure yet":           {Habit{}, "base", 0, 0},
		"its first figure":        {Habit{}, "base", 1, firstSilence},
		"its usual figures":       {Habit{figures: stays}, "base", 2, serverLinger},
		"fewer than usual":        {Habit{figures: stays}, "base", 1, firstSilence},
		"another build":           {Habit{figures: stays}, "candidate", 2, firstSilence},
		"it has been seen to end": {Habit{figures: stays, ends: true}, "base", 2, 0},
		"it never prints":         {Habit{mute: true}, "base", 0, firstSilence},
		"it once hung":            {Habit{figures: stays, mute: true}, "base", 0, 0},
	} {
		if got := c.habit.silence(c.prefix, c.figures); got != c.want {
			t.Errorf("%s: waits %v, want %v", name, got, c.want)
		}
	}
}
