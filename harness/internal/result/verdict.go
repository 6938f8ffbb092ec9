package result

// Verdict is the judgement of one case.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Improved     Verdict = "improved"
	Regression   Verdict = "regression"
	Corrupt      Verdict = "corrupt"
	Inconclusive Verdict = "inconclusive"
	NoBaseline   Verdict = "no-baseline"
	Advisory     Verdict = "advisory"
	Skipped      Verdict = "skipped"
	Error        Verdict = "error"
)

// WorstFirst lists the verdicts in the order that reports show them.
var WorstFirst = []Verdict{Corrupt, Regression, Error, Advisory, Inconclusive, NoBaseline, Skipped, Improved, Pass}

// Failed reports whether the verdict turns a build red.
func (v Verdict) Failed() bool { return v == Regression || v == Corrupt }

// Judged reports whether the run reached an answer for the case.
func (v Verdict) Judged() bool {
	return v == Pass || v == Improved || v == Advisory || v.Failed()
}

// The exit codes.
const (
	ExitOK         = 0
	ExitFailed     = 1
	ExitUsage      = 2
	ExitUnmeasured = 3
)

// Count gives the number of cases with each verdict.
func (r *Run) Count() map[Verdict]int {
	count := make(map[Verdict]int)
	for i := range r.Cases {
		count[r.Cases[i].Verdict]++
	}
	return count
}

// ExitCode gives the status that the run ends the program with.
func (r *Run) ExitCode() int {
	count := r.Count()
	switch {
	case count[Regression]+count[Corrupt] > 0:
		return ExitFailed
	case count[Error] > 0, r.Stopped != "",
		count[Skipped]+count[NoBaseline] == len(r.Cases),
		r.Strict && count[Inconclusive] > 0:
		return ExitUnmeasured
	}
	return ExitOK
}
