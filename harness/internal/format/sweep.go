package format

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// No list of launchers' messages is whole. These patterns are too loose to fail
// a log by themselves, but not where they follow a sweep that ends early.
var (
	deathWords = lazy.Compile(`(?i)^\^C|[a-z] terminated|terminating|` +
		`\b(?:kill(?:ed|ing)|abort(?:ed|ing)?|died|crashed|fatal|segfault|revoked|cancell?ed|preempted|evicted|interrupt(?:ed)?|exceeded|` +
		`timed out|took longer|out of memory|signal:? \d+|closed by remote|broken pipe|invalid pointer|` +
		`(?:exit(?:ed with)? (?:code|status)|rc)[:= ]+[1-9]\d*|non-zero status)\b`)
	runtimeError = lazy.Compile(`UCX  ERROR|(?i)(?:\b(?:pml|btl|mtl|osc|coll)_\w+\.c|mlx5|libfabric|pmix).*\berror\b|completion with error`)
	allIsWell    = lazy.Compile(`(?i)normally|successfully|\b(?:0|no|not|false)\b\W*$|\b(?:0|no|not) (?:\w+ )?(?:kill|abort|process|task)`)
)

// openEnded is eachRun for a program that prints nothing after its last row. The
// user may have asked for fewer sizes, so a short sweep fails only if what comes
// next says that something died.
func openEnded(read func(*document, run) error) func(*document, []run) error {
	return eachRun(func(d *document, r run) error {
		if err := read(d, r); err != nil || d.gaveNothing() {
			return err
		}
		last, after := d.out.Records[len(d.out.Records)-1], linesAfter(r, d.lastRow)
		if !last.Size.Known() || last.Size.Int64() >= usualEnd(last.Test) {
			return nil
		}
		if i := slices.IndexFunc(after, saysDeath); i >= 0 {
			return d.runError(after[i], "the sweep stopped at "+last.Size.String()+": "+quote(after[i].text))
		}
		if l := complaint(after); l != nil && !isWarning(*l) {
			d.warn("line %d: a sweep ends at %s and may have been stopped: %s", l.number, last.Size, quote(l.text))
		}
		return nil
	})
}

// usualEnd gives the size at which a test's sweep ends unless told otherwise.
func usualEnd(test string) int64 {
	switch {
	case strings.HasPrefix(test, "osu_") && !strings.Contains(test, "openshmem") && containsAny(test, []string{"_lat", "bw"}), test == "imb":
		return 4 << 20
	case test == "nixlbench":
		return 64 << 20
	}
	return 1 << 20
}

// linesAfter gives the few lines after a row that may be about its run: those
// before the next command or comment.
func linesAfter(r run, row int32) []line {
	from, _ := slices.BinarySearchFunc(r.lines, row+1, byNumber)
	after := r.lines[from:min(len(r.lines), from+answerReach)]
	if i := slices.IndexFunc(after, func(l line) bool { return strings.HasPrefix(l.text, "# ") || echoed(l.text) != nil }); i >= 0 {
		return after[:i]
	}
	return after
}

func saysDeath(l line) bool {
	return !onlyQuotes(l.text) && !isWarning(l) && !allIsWell().MatchString(l.text) &&
		(deathWords().MatchString(l.text) || runtimeError().MatchString(l.text))
}
