package display

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store/ledger"
	"github.com/wiregauge/wiregauge/harness/internal/store/update"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

var verdictNotes = map[result.Verdict]string{
	result.Regression:   "confirmed",
	result.Improved:     "confirmed",
	result.Inconclusive: "not confirmed",
	result.Pass:         "within the threshold",
}

// Update sets a run's cases beside their baselines, and lists those that gave
// nothing to store.
func Update(u *update.Update) string {
	p := newPage()
	for _, m := range u.Cases {
		p.under(heading(m.Class, u.Entry.Branch), "CASE", "METRIC", "BASELINE", "THIS RUN", "LAUNCHES", "CHANGE")
		old, note := "-", "new"
		if m.From != nil {
			old, note = record.FormatValue(m.Old, m.Unit), moved(m)
		}
		p.row(m.ID, m.Metric, old, record.FormatValue(m.Median(), m.Unit), strconv.Itoa(len(m.Samples)), note)
	}
	for _, c := range u.Left {
		p.under("not measured")
		name := c.ID
		if c.Instance != "" {
			name += " [" + c.Instance + "]"
		}
		p.row(name, string(c.Verdict), c.Reason)
	}
	return p.String()
}

func moved(m update.Move) string {
	const noticeable = 0.03
	text := Change(m.Change)
	judged := text != Change(0)
	if math.Abs(m.Change-ledger.Change(m.Kind(), m.Old, m.Median())) > noticeable {
		text += " in like machine states"
	}
	if judged {
		text += " (" + verdictNotes[m.Verdict] + ")"
	}
	return text
}

// Stored says what became of an update.
func Stored(u *update.Update, w update.Writer) string {
	cases := words.Count(len(u.Cases), "case")
	switch {
	case w.DryRun:
		return DryRun(w.Path)
	case u.Known:
		return fmt.Sprintf("%s has these figures already; nothing was written\n", w.Path)
	case u.Entry.Kind == baselines.Record:
		return fmt.Sprintf("recorded %s in the history of %s; no baseline moved\n", cases, w.Path)
	}
	return fmt.Sprintf("stored the baselines of %s as version %d of %s\n", cases, u.Entry.Version, w.Path)
}

// DryRun is the last line of a command that did not write.
func DryRun(path string) string { return "dry run: nothing was written to " + path + "\n" }

// Merged says what an import found.
func Merged(m baselines.Merged, w update.Writer) string {
	added := fmt.Sprintf("%s and %s", words.Count(m.Versions, "version"), words.Count(m.Runs, "recorded run"))
	switch {
	case m.Versions+m.Runs == 0:
		return w.Path + " has all of it already; nothing was written\n"
	case w.DryRun:
		return "would add " + added + "\n" + DryRun(w.Path)
	}
	return fmt.Sprintf("added %s to %s\n", added, w.Path)
}

// Pruned says what a prune deleted.
func Pruned(p update.Pruned, w update.Writer) string {
	runs := words.Count(p.Runs, "recorded run")
	if w.DryRun {
		return fmt.Sprintf("would delete %s, and keep %d and every version\n", runs, p.Kept) + DryRun(w.Path)
	}
	return fmt.Sprintf("deleted %s from %s, and kept %d and every version\n", runs, w.Path, p.Kept)
}

// Amendment shows a version that holds no measurement, and its effect.
func Amendment(a *update.Amendment, w update.Writer) string {
	p := newPage()
	for _, v := range a.Undone {
		p.line("undo version %d: %s by %s on %s: %s", v.Version, v.Kind, v.Author, day(v.Time), cmp.Or(v.Reason, "no reason given"))
	}
	if len(a.Undone) == 0 {
		p.line("%s %s", a.Entry.Kind, subject(a.Entry, nil))
	}
	p.differences(a.Diff)
	if w.DryRun {
		return p.String() + DryRun(w.Path)
	}
	p.line("stored the %s as version %d of %s", a.Entry.Kind, a.Entry.Version, w.Path)
	return p.String()
}

// Diff shows how the baselines and mutes of two states of a store differ.
func Diff(diffs []ledger.Difference, from, to *ledger.Ledger) string {
	p := newPage()
	p.line("from %s to %s", state(from), state(to))
	p.differences(diffs)
	for _, side := range []struct {
		heading  string
		in, lack *ledger.Ledger
	}{{"mutes ended", from, to}, {"mutes added", to, from}} {
		for _, m := range side.in.Mutes() {
			if !slices.Contains(side.lack.Mutes(), m) {
				p.under(side.heading)
				p.row(subject(m, nil), m.Author, m.Reason)
			}
		}
	}
	if p.group == "" {
		p.line("no baseline differs")
	}
	return p.String()
}

func state(l *ledger.Ledger) string {
	if len(l.Versions) == 0 {
		return "the empty store"
	}
	return "version " + version(l.Versions[len(l.Versions)-1])
}

func (p *page) differences(diffs []ledger.Difference) {
	figure := func(s *baselines.Summary) string {
		if s == nil {
			return "-"
		}
		return fmt.Sprintf("%s (v%d)", record.FormatValue(s.Median, s.Unit), s.Entry.Version)
	}
	for _, d := range diffs {
		s := d.Either()
		p.under(heading(s.Class, s.Entry.Branch), "CASE", "METRIC", "PLACEMENT", "BEFORE", "AFTER", "CHANGE")
		p.row(s.ID, s.Metric, s.Placement, figure(d.Before), figure(d.After), difference(d))
	}
}

func difference(d ledger.Difference) string {
	switch {
	case d.Before == nil:
		return "new"
	case d.After == nil:
		return "removed"
	}
	text := Change(ledger.Change(d.After.Kind(), d.Before.Median, d.After.Median))
	if changed := ledger.Changed(d.Before.Key, d.After.Key); changed != "" {
		text = "not comparable: " + changed + " changed"
	} else if d.Before.Kind() != d.After.Kind() {
		text = "not comparable: the unit or the direction changed"
	}
	if d.Before.ID != d.After.ID {
		text += "; was " + d.Before.ID
	}
	return text
}
