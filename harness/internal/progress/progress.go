// Package progress shows a run going on: a bar on a terminal, and plain lines
// in a log.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// heartbeat is the longest that a log stays silent while launches go on.
const heartbeat = 20 * time.Second

// Meter counts the jobs of a run as they finish. It draws only when called,
// between launches, so that it never disturbs one.
type Meter struct {
	w           io.Writer
	bar         *progressbar.ProgressBar // nil in a log
	done, total int
	budget      time.Duration
	spoke       time.Duration
}

// IsTerminal reports whether w is a terminal that can redraw a line.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// New starts a meter for a number of jobs.
func New(w io.Writer, total int, budget time.Duration) *Meter {
	m := &Meter{w: w, total: total, budget: budget}
	if IsTerminal(w) && total > 0 {
		m.bar = progressbar.NewOptions(total,
			progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(24), progressbar.OptionShowCount(),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false), progressbar.OptionClearOnFinish(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true))
	}
	return m
}

// Launching says what is about to be launched.
func (m *Meter) Launching(name string, spent time.Duration) {
	used := fmt.Sprintf("%v of %v", spent.Round(time.Second), m.budget)
	switch {
	case m.bar != nil:
		m.bar.Describe(fmt.Sprintf("%s  %.22s", used, printable(name)))
	case spent-m.spoke >= heartbeat:
		m.line(fmt.Sprintf("%d still open after %s", m.total-m.done, used), spent)
	}
}

// Finished counts one job, and says how it ended.
func (m *Meter) Finished(name, outcome string, spent time.Duration) {
	m.done++
	if m.bar != nil {
		_ = m.bar.Add(1)
		return
	}
	m.line(name+": "+outcome, spent)
}

// Close clears the bar.
func (m *Meter) Close() {
	if m.bar != nil {
		_ = m.bar.Finish()
	}
}

func (m *Meter) line(text string, spent time.Duration) {
	m.spoke = spent
	fmt.Fprintf(m.w, "[%d/%d] %s\n", m.done, m.total, printable(text))
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}
