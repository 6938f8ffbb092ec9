package report

import (
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

// View is a run as every writer sees it: without secrets, and sorted and summed up once.
type View struct {
	*result.Run
	exact              *result.Run    // the same for results.json, with every path as it was
	cases              []*result.Case // in the order that they were planned
	worstFirst         []*result.Case
	findings           []finding
	smallLosses, gains []finding
	notes              []fact
	waiver             string // the commit trailer that would let the run through, if any would
	exit               int

	// How many cases are of each kind.
	count                                   map[result.Verdict]int
	judged, inSeriousDoubt, missing, waived int
}

// NewView leaves the run as it is.
func NewView(run *result.Run) *View {
	for i := range run.Cases {
		secret.Exempt(run.Cases[i].ID)
	}
	exact := secret.MaskAll(run)
	dropMisleadingLayout(exact)
	v := &View{Run: withoutTemporaryPaths(exact), exact: exact, count: run.Count(), exit: run.ExitCode()}
	for i := range v.Cases {
		v.cases = append(v.cases, &v.Cases[i])
	}
	v.judged = v.countIf(func(c *result.Case) bool { return c.Verdict.Judged() })
	v.inSeriousDoubt = v.countIf(func(c *result.Case) bool { return c.SeriousDoubt })
	v.missing = v.countIf(func(c *result.Case) bool { return c.Missing })
	v.waived = v.countIf(waived)
	v.worstFirst = slices.SortedStableFunc(slices.Values(v.cases), worse)
	v.findings, v.smallLosses, v.gains = findingsOf(v), asidesOf(v, smallLoss), asidesOf(v, gain)
	v.notes, v.waiver = notesOf(v), waiverLine(v)
	return v
}

func (run *View) countIf(counts func(*result.Case) bool) (n int) {
	for _, c := range run.cases {
		if counts(c) {
			n++
		}
	}
	return n
}
