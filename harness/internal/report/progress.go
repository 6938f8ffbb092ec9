package report

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/wiregauge/wiregauge/harness/internal/secret"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// heartbeat is the longest that a log stays silent while launches go on.
const heartbeat = 20 * time.Second

// Progress counts the cases of a run as they are settled. It draws only when called,
// between launches, so that it never disturbs one.
type Progress struct {
	w           io.Writer
	bar         *progressbar.ProgressBar // nil in a log
	done, total int
	budget      time.Duration
	spoke       time.Duration
}

// IsTerminal reports whether w is a terminal that can redraw a line.
func IsTerminal(w io.Writer) bool {
	f, ok := secret.Bare(w).(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// NewProgress starts a meter for a number of cases, which may turn out to be more.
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

// Say prints a line that the user should see before the run ends.
func (m *Progress) Say(text string) {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
	fmt.Fprintln(m.w, words.Printable(text))
}

// Launching says what is about to be launched.
func (m *Progress) Launching(name string, spent time.Duration) {
	used := fmt.Sprintf("%v of %v", spent.Round(time.Second), m.budget)
	switch {
	case m.bar != nil:
		m.bar.Describe(fmt.Sprintf("%s  %.22s", used, words.Printable(name)))
	case spent-m.spoke >= heartbeat:
		m.line(fmt.Sprintf("%s still open after %s", words.Count(m.total-m.done, "case"), used), spent)
	}
}

// Finished says in a log how a test ended.
func (m *Progress) Finished(name, outcome string, spent time.Duration) {
	if m.bar == nil {
		m.line(name+": "+outcome, spent)
	}
}

// Close clears the bar.
func (m *Progress) Close() {
	if m.bar != nil {
		_ = m.bar.Finish()
	}
}

func (m *Progress) line(text string, spent time.Duration) {
	m.spoke = spent
	fmt.Fprintf(m.w, "[%d/%d] %s\n", m.done, m.total, words.Printable(text))
}
