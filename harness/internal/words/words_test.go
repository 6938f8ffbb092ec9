package words_test

import (
	"testing"

	"github.com/wiregauge/wiregauge/harness/internal/words"
)

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{words.Printable("a\x1b[2J\n\xffµ"), `a\x1b[2J\n\xffµ`},
		{words.NoColour("\x1b[1;31mFAIL\x1b[0m"), "FAIL"},
		{words.Count(1, "launch"), "1 launch"},
		{words.Count(0, "launch"), "0 launches"},
		{words.Count(2, "library"), "2 libraries"},
		{words.Count(2, "day"), "2 days"},
		{words.List([]string{"a"}, 2), "a"},
		{words.List([]string{"a", "b", "c"}, 2), "a, b and c"},
		{words.List([]string{"a", "b", "c", "d"}, 2), "a, b and 2 more"},
		{words.SignedPercent(-0.0001), "+0.0%"},
		{words.SignedPercent(-0.123), "-12%"},
		{words.ExactPercent(0.025), "2.5%"},
		{words.Duration(121), "3m"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
