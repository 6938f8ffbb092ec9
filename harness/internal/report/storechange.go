package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

var findingNotes = map[judge.Finding]string{
	judge.Worse:   "confirmed",
	judge.Better:  "confirmed",
	judge.Unclear: "not confirmed",
	judge.Same:    "within the threshold",
}

// StoreUpdate sets a run's cases beside their baselines, and lists those that gave
// nothing to store.
func StoreUpdate(u *store.Update) string {
	p := new(sheet)
	for _, m := range u.Cases {
		p.under(classHeading(m.Class, u.Entry.Branch), "CASE", "METRIC", "BASELINE", "THIS RUN", "LAUNCHES", "CHANGE")
		old, note := "-", "new"
		if m.From != nil {
			old, note = record.FormatValue(m.Old, m.Unit), moveText(m)
		}
		p.row(m.ID, m.Metric, old, record.FormatValue(m.Median(), m.Unit), strconv.Itoa(len(m.Samples)), note)
	}
	for _, c := range u.Left {
		p.under("not measured")
		p.row(caseName(&c), string(c.Verdict), c.Reason)
	}
	return p.String()
}

func moveText(m store.Move) string {
	const noticeable = 0.03
	text := worded(m.Kind(), m.Change)
	if m.Paired {
		text += " in pairs"
	} else if math.Abs(m.Change-store.Change(m.Kind(), m.Old, m.Median())) > noticeable {
		text += " in like machine states"
	}
	if !negligible(m.Change) {
		text += " (" + findingNotes[m.Finding] + ")"
	}
	return text
}

// UpdateStored says what became of an update.
func UpdateStored(u *store.Update, w store.Writer) string {
	cases := words.Count(len(u.Cases), "case")
	switch {
	case w.DryRun:
		return followed(u) + DryRun(w.Path)
	case u.Known:
		return fmt.Sprintf("%s has these figures already; nothing was written\n", w.Path)
	case u.Entry.Kind == baselines.Record && u.Versions == nil:
		return fmt.Sprintf("recorded %s in the history of %s; no baseline moved\n", cases, w.Path)
	case u.Entry.Kind == baselines.Record:
		return followed(u) + fmt.Sprintf("recorded %s in the history of %s\n", cases, w.Path)
	}
	return keptText(u) + fmt.Sprintf("stored the baselines of %s as version %d of %s\n", cases, u.Entry.Version, w.Path)
}

// keptText says how many of the new baselines have the build beside their figures.
func keptText(u *store.Update) string {
	with := 0
	for _, s := range u.Entry.Series {
		if s.Build != "" {
			with++
		}
	}
	if with == 0 {
		return ""
	}
	return fmt.Sprintf("kept the build (%s) for %s%s\n", record.FormatValue(float64(u.BuildSize), record.Byte), words.Count(with, "case"),
		optional("; %s", counted(len(u.Cases)-with, "with figures only")))
}

var followTexts = map[baselines.Kind]string{
	baselines.Accept:    "sets the baseline of %s: %s",
	baselines.Slow:      "stops blaming pull requests for %s: %s",
	baselines.Recovered: "holds pull requests to the baseline of %s again: %s",
	baselines.Retire:    "retires %s: %s",
}

// followed lists the versions that a recorded run has brought about.
func followed(u *store.Update) string {
	p := new(sheet)
	for _, v := range u.Versions {
		var ids []string
		for _, s := range v.Series {
			ids = append(ids, s.ID)
		}
		version := "a new version"
		if v.Version > 0 {
			version = fmt.Sprint("version ", v.Version)
		}
		p.line("%s "+followTexts[v.Kind], version, cmp.Or(v.Pattern, words.List(slices.Compact(ids), 3)), v.Reason)
	}
	return p.String()
}

// DryRun is the last line of a command that did not write.
func DryRun(path string) string { return "dry run: nothing was written to " + path + "\n" }

// Merged says what an import found.
func Merged(m baselines.Merged, builds int, w store.Writer) string {
	added := fmt.Sprintf("%s and %s", words.Count(m.Versions, "version"), words.Count(m.Runs, "recorded run")) + optional(" with %s", countedBuilds(builds))
	switch {
	case m.Versions+m.Runs+builds == 0:
		return w.Path + " has all of it already; nothing was written\n"
	case w.DryRun:
		return "would add " + added + "\n" + DryRun(w.Path)
	}
	return fmt.Sprintf("added %s to %s\n", added, w.Path)
}

// Pruned says what a prune deleted.
func Pruned(p store.Pruned, w store.Writer) string {
	runs := join(" and ", words.Count(p.Runs, "recorded run"), optional("%s no longer in force", countedBuilds(p.Builds)))
	if w.DryRun {
		return fmt.Sprintf("would delete %s, and keep %s and every version\n", runs, words.Count(p.Kept, "run")) + DryRun(w.Path)
	}
	return fmt.Sprintf("deleted %s from %s, and kept %s and every version\n", runs, w.Path, words.Count(p.Kept, "run"))
}

// Amendment shows a version that holds no measurement, and its effect.
func Amendment(a *store.Amendment, w store.Writer) string {
	p := new(sheet)
	for _, v := range a.Undone {
		p.line("undo version %d: %s by %s on %s: %s", v.Version, v.Kind, v.Author, day(v.Time), cmp.Or(v.Reason, "no reason given"))
	}
	if len(a.Undone) == 0 {
		p.line("%s %s", a.Entry.Kind, entrySubject(a.Entry, nil))
	}
	p.differences(a.Diff)
	if w.DryRun {
		return p.String() + DryRun(w.Path)
	}
	p.line("stored as version %d of %s", a.Entry.Version, w.Path)
	return p.String()
}

// StoreDiff shows how the baselines and mutes of two states of a store differ.
func StoreDiff(diffs []store.Difference, from, to *store.Ledger) string {
	p := new(sheet)
	p.line("from %s to %s", stateText(from), stateText(to))
	p.differences(diffs)
	for _, side := range []struct {
		heading  string
		in, lack *store.Ledger
	}{{"mutes ended", from, to}, {"mutes added", to, from}} {
		for _, m := range side.in.Mutes() {
			if !slices.Contains(side.lack.Mutes(), m) {
				p.under(side.heading)
				p.row(entrySubject(m, nil), m.Author, m.Reason)
			}
		}
	}
	if p.group == "" {
		p.line("no baseline differs")
	}
	return p.String()
}

func stateText(l *store.Ledger) string {
	if len(l.Versions) == 0 {
		return "the empty store"
	}
	return "version " + versionText(l.Versions[len(l.Versions)-1])
}

func (p *sheet) differences(diffs []store.Difference) {
	figure := func(s *baselines.Summary) string {
		if s == nil {
			return "-"
		}
		return fmt.Sprintf("%s (v%d)", record.FormatValue(s.Median, s.Unit), s.Entry.Version)
	}
	for _, d := range diffs {
		s := d.Either()
		p.under(classHeading(s.Class, s.Entry.Branch), "CASE", "METRIC", "PLACEMENT", "BEFORE", "AFTER", "CHANGE")
		p.row(s.ID, s.Metric, s.Placement, figure(d.Before), figure(d.After), difference(d))
	}
}

func difference(d store.Difference) string {
	switch {
	case d.Before == nil:
		return "new"
	case d.After == nil:
		return "removed"
	}
	text := worded(d.After.Kind(), store.Change(d.After.Kind(), d.Before.Median, d.After.Median))
	if changed := keyChange(d.Before.Key, d.After.Key); changed != "" {
		text = "not comparable: " + changed + " changed"
	} else if d.Before.Kind() != d.After.Kind() {
		text = "not comparable: the unit or the direction changed"
	}
	if d.Before.ID != d.After.ID {
		text += "; was " + d.Before.ID
	}
	return text
}

// keyChange names what makes two keys of one case incomparable, or gives "".
func keyChange(old, now record.Key) string {
	var changed []string
	if old.Params != now.Params {
		changed = append(changed, "the test's parameters")
	}
	if old.Method != now.Method {
		changed = append(changed, fmt.Sprintf("the engine's method (version %d to %d)", old.Method, now.Method))
	}
	if old.ProbeVersion != now.ProbeVersion {
		changed = append(changed, fmt.Sprintf("the reference probe (version %d to %d)", old.ProbeVersion, now.ProbeVersion))
	}
	return strings.Join(changed, " and ")
}

func countedBuilds(n int) string {
	if n == 0 {
		return ""
	}
	return words.Count(n, "build")
}
