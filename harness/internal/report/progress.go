package report

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// heartbeat is the longest that a log stays silent while launches go on.
const heartbeat = 20 * time.Second

// Progress shows a run going on: a bar on a terminal, and plain lines in a log. It
// draws only when called, between launches, so that it never disturbs one.
type Progress struct {
	w           io.Writer
	bar         *progressbar.ProgressBar // nil in a log
	done, total int
	budget      time.Duration
	lastLine    time.Duration // when the log last got a line
}

// IsTerminal reports whether w is a terminal that can redraw a line.
func IsTerminal(w io.Writer) bool {
	f, ok := secret.Bare(w).(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// NewProgress starts the display for a number of cases, which may turn out to be more.
func NewProgress(w io.Writer, total int, budget time.Duration) *Progress {
	m := &Progress{w: w, total: total, budget: budget}
	if IsTerminal(w) && total > 0 {
		m.bar = progressbar.NewOptions(total,
			progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(24), progressbar.OptionShowCount(),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false), progressbar.OptionClearOnFinish(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true))
	}
	return m
}

// Count says how many cases are settled, and how many the outputs have shown so far.
func (m *Progress) Count(settled, total int) {
	m.done, m.total = settled, total
	if m.bar != nil && total > 0 {
		m.bar.ChangeMax(total)
		_ = m.bar.Set(min(settled, total-1)) // a full bar would never be drawn again
	}
}

// TooSlow warns that the budget allows few rounds, in each of which every test is
// launched once. Needed is a budget that would do.
func (m *Progress) TooSlow(round time.Duration, rounds int, paired bool, needed time.Duration) {
	advice := "That can confirm a large slowdown, but seldom a small one"
	if rounds < judge.FewestLaunches {
		advice = fmt.Sprintf("It takes %d to measure a test at all: use --budget %s or more, or shorter launches",
			judge.FewestLaunches, words.Duration(needed.Seconds()))
	}
	m.warn("launching every test once takes about %s, so the budget of %v allows about %s of each. %s",
		words.Duration(round.Seconds()), m.budget, steps(rounds, paired), advice)
}

// TooNoisy warns that some of the cases will end in doubt about a slowdown.
func (m *Progress) TooNoisy(some, cases int, slowdown float64) {
	m.warn("with this much noise, the budget will probably leave %d of %s inconclusive. In those it can rule out a slowdown of about %s",
		some, words.Count(cases, "case"), words.Percent(slowdown))
}

func (m *Progress) warn(format string, args ...any) {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
	fmt.Fprintf(m.w, "warning: "+format+"\n", args...)
}

// Launching says what is about to be launched.
func (m *Progress) Launching(name string, spent time.Duration) {
	used := fmt.Sprintf("%v of %v", spent.Round(time.Second), m.budget)
	switch {
	case m.bar != nil:
		m.bar.Describe(fmt.Sprintf("%s  %.22s", used, words.Printable(name)))
	case spent-m.lastLine >= heartbeat:
		m.line(fmt.Sprintf("%s still open after %s", words.Count(m.total-m.done, "case"), used), spent)
	}
}

// Finished says in a log how a test's cases ended, after so many launches or pairs.
func (m *Progress) Finished(name string, decisions []result.Decision, launches int, paired bool, spent time.Duration) {
	if m.bar != nil {
		return
	}
	// A line for every test that passed would bury the few that matter.
	if m.lastLine > 0 && spent-m.lastLine < heartbeat/4 && !slices.ContainsFunc(decisions, func(d result.Decision) bool { return d.Verdict != result.Pass }) {
		return
	}
	slices.SortStableFunc(decisions, func(a, b result.Decision) int {
		return slices.Index(result.WorstFirst, a.Verdict) - slices.Index(result.WorstFirst, b.Verdict)
	})
	ends := mapped(grouped(decisions, ending), func(same []result.Decision) string {
		if len(decisions) == 1 {
			return ending(same[0])
		}
		return fmt.Sprintf("%d %s", len(same), verdictNoun(result.Verdict(ending(same[0])), len(same)))
	})
	text := cmp.Or(strings.Join(ends, ", "), "no case matches the filter")
	if launches > 1 {
		text += " (" + steps(launches, paired) + ")"
	}
	m.line(name+": "+text, spent)
}

func ending(d result.Decision) string {
	if d.Cause.Is(cause.Sampled, cause.LimitsOnly) {
		return "measured"
	}
	return string(d.Verdict)
}

// Close clears the bar.
func (m *Progress) Close() {
	if m.bar != nil {
		_ = m.bar.Finish()
	}
}

func (m *Progress) line(text string, spent time.Duration) {
	m.lastLine = spent
	fmt.Fprintf(m.w, "[%d/%d] %s\n", m.done, m.total, words.Printable(text))
}
