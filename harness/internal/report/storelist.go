package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// BaselineList gives a row for each baseline, and then the mutes.
func BaselineList(l *store.Ledger, standing []baselines.Summary) string {
	p := new(sheet)
	for _, s := range standing {
		e := s.Entry
		p.under(classHeading(s.Class, e.Branch), "CASE", "METRIC", "MEDIAN", "LAUNCHES", "PLACEMENT", "VERSION", "DATE", "AUTHOR", "REASON")
		name := s.ID
		if m := l.Mute(result.Name{Label: s.ID}, result.Aliases{}); m != nil && m.Expires.After(time.Now()) {
			name += " (muted)"
		}
		p.row(name, s.Metric, record.FormatValue(s.Median, s.Unit), strconv.Itoa(s.Launches), s.Placement, versionText(e), day(e.Time), e.Author, e.Reason)
	}
	for _, m := range l.Mutes() {
		p.under("mutes", "CASES", "UNTIL", "VERSION", "AUTHOR", "REASON")
		p.row(m.Pattern, expiry(m), versionText(m), m.Author, m.Reason)
	}
	return p.String()
}

func expiry(mute *baselines.Entry) string {
	if mute.Expires.After(time.Now()) {
		return day(mute.Expires)
	}
	return day(mute.Expires) + " (expired)"
}

// BaselineDetail gives all that is known of one baseline, with or without a row for
// each launch.
func BaselineDetail(l *store.Ledger, s baselines.Summary, samples []record.Sample, launches bool) string {
	p, e := new(sheet), s.Entry
	values := judge.Values(samples)
	at := func(q float64) string { return record.FormatValue(stats.Quantile(values, q), s.Unit) }
	p.line("%s %s", s.ID, s.Metric)
	p.row("  median", fmt.Sprintf("%s of %s", at(0.5), words.Count(len(samples), "launch")))
	if len(samples) > 1 {
		p.row("  spread", fmt.Sprintf("middle half %s to %s; all %s to %s", at(0.25), at(0.75), at(0), at(1)))
	}
	p.row("  better", string(s.Kind().Better))
	if s.Experiment != "" {
		p.row("  experiment", s.Experiment)
	}
	p.row("  build", cmp.Or(words.ShortID(s.Build), "not kept"))
	p.row("  probe", probeRange(samples))
	p.row("  class", s.Class)
	p.row("  placement", s.Placement)
	p.row("  parameters", fmt.Sprintf("%s, method %d, probe version %d", cmp.Or(s.Params, "-"), s.Method, s.ProbeVersion))
	p.origin(l, e)
	if m := l.Mute(result.Name{Label: s.ID}, result.Aliases{}); m != nil {
		p.row("  muted", fmt.Sprintf("until %s by %s: %s", expiry(m), m.Author, m.Reason))
	}
	if launches {
		p.under(" ", "  AT", "VALUE", "PING-PONG BEFORE", "AFTER", "SWITCHES", "STEAL", "LOAD")
		for _, l := range samples {
			p.row(fmt.Sprintf("  %.2f s", l.At), record.FormatValue(l.Value, s.Unit), secondsText(l.Before.PingPong), secondsText(l.After.PingPong),
				strconv.FormatInt(l.ContextSwitches, 10), secondsText(l.Steal), words.Percent(l.Load))
		}
	}
	return p.String()
}

func secondsText(v float64) string {
	if v == 0 {
		return "-"
	}
	return record.FormatValue(v, record.Seconds)
}

func probeRange(samples []record.Sample) string {
	var probes []float64
	for _, s := range samples {
		if s.Before.PingPong > 0 {
			probes = append(probes, s.Before.PingPong)
		}
	}
	if len(probes) == 0 {
		return "not taken"
	}
	return fmt.Sprintf("ping-pong %s (%s to %s)", secondsText(stats.Median(probes)), secondsText(slices.Min(probes)), secondsText(slices.Max(probes)))
}

func (p *sheet) origin(l *store.Ledger, e *baselines.Entry) {
	for _, field := range [][2]string{
		{"version", versionText(e) + " (" + kindText(l, e) + ")"}, {"time", minute(e.Time) + " UTC"},
		{"branch", e.Branch}, {"commit", e.Commit}, {"host", e.Host}, {"author", e.Author}, {"reason", e.Reason},
	} {
		if field[1] != "" {
			p.row("  "+field[0], field[1])
		}
	}
}

// VersionDetail gives all that is known of one version.
func VersionDetail(l *store.Ledger, e *baselines.Entry, contents []baselines.Summary) string {
	p := new(sheet)
	p.line("%s %s", e.Kind, cmp.Or(entrySubject(e, l), "of "+words.Count(len(contents), "case")))
	p.origin(l, e)
	for _, s := range contents {
		p.under(classHeading(s.Class, e.Branch), "CASE", "METRIC", "MEDIAN", "LAUNCHES", "PLACEMENT")
		p.row(s.ID, s.Metric, record.FormatValue(s.Median, s.Unit), strconv.Itoa(s.Launches), s.Placement)
	}
	return p.String()
}

// StoreLog gives a row for each entry.
func StoreLog(l *store.Ledger, entries []store.Logged) string {
	p := new(sheet)
	p.row("VERSION", "TIME (UTC)", "KIND", "OF", "BRANCH", "COMMIT", "AUTHOR", "REASON")
	for _, e := range entries {
		number, what := versionText(e.Entry), cmp.Or(entrySubject(e.Entry, l), words.Count(len(e.Contents), "case"))
		if e.Kind == baselines.Record {
			number = "-"
		}
		if len(e.Contents) == 1 {
			what = e.Contents[0].ID
		}
		p.row(number, minute(e.Time), kindText(l, e.Entry), what, cmp.Or(e.Branch, "-"), commitText(e.Commit), e.Author, e.Reason)
	}
	return p.String()
}

func kindText(l *store.Ledger, e *baselines.Entry) string {
	if l.Undone(e) {
		return string(e.Kind) + ", undone"
	}
	return string(e.Kind)
}

// entrySubject says what an entry with no series is about. Only a rollback needs
// the ledger.
func entrySubject(e *baselines.Entry, l *store.Ledger) string {
	switch e.Kind {
	case baselines.Rollback:
		var numbers []string
		for _, n := range l.Numbers(e.Undoes) {
			numbers = append(numbers, fmt.Sprint("v", n))
		}
		return strings.Join(numbers, ", ")
	case baselines.Rename:
		return e.Pattern + " to " + e.NewName
	case baselines.Mute:
		return e.Pattern + " until " + day(e.Expires)
	}
	return e.Pattern
}
