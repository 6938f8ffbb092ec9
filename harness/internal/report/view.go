package report

import (
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

// View is a run as every writer sees it: without secrets, and sorted and summed up once.
type View struct {
	*result.Run
	cases      []*result.Case // in the order that they were planned
	worstFirst []*result.Case
	findings   []finding
	notes      []fact
	count      map[result.Verdict]int
	exit       int
}

// NewView leaves the run as it is.
func NewView(run *result.Run) *View {
	for i := range run.Cases {
		secret.Exempt(run.Cases[i].ID)
	}
	v := &View{Run: secret.MaskAll(run), count: run.Count(), exit: run.ExitCode()}
	for i := range v.Cases {
		v.cases = append(v.cases, &v.Cases[i])
	}
	v.worstFirst = slices.SortedStableFunc(slices.Values(v.cases), worse)
	v.findings, v.notes = findingsOf(v), notesOf(v)
	return v
}
