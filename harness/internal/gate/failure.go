package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// take absorbs one step. Base is nil where no base was launched. A launch that
// failed is never tried again until it works.
func (j *job) take(ctx context.Context, candidate, base *measure.Outcome) {
	ours, theirs := failureOf(candidate), failureOf(base)
	switch {
	case (ours != nil || theirs != nil) && aborted(ctx, ours, theirs):
		return
	case j.endUnbuilt(ours, theirs):
		return
	case ours != nil:
		j.end(result.Error, j.failed(measure.Candidate, ours), ours.Output)
		return
	case theirs != nil && theirs.Kind == proc.WrongLibrary:
		j.end(result.Error, j.failed(measure.Base, theirs), theirs.Output)
		return
	case theirs != nil:
		j.baseLacks = j.absentProgram(j.session.Base, theirs) != ""
		j.loseBase(j.failed(measure.Base, theirs))
	}
	if j.steps++; j.names == nil && j.paired() {
		j.nameCases(candidate.Records, base.Records)
	} else if j.names == nil {
		j.nameCases(candidate.Records)
	}
	var reference *table
	if j.paired() {
		reference = j.tabulate(base.Reading)
	}
	j.absorb(j.tabulate(candidate.Reading), reference)
}

func failureOf(o *measure.Outcome) *proc.Failure {
	if o == nil {
		return nil
	}
	return o.Err
}

// aborted reports whether the run is ending. An abort reaches children before
// the harness, and is not their fault.
func aborted(ctx context.Context, failures ...*proc.Failure) bool {
	for _, f := range failures {
		if f != nil && f.Kind == proc.Signalled {
			select {
			case <-ctx.Done():
			case <-time.After(300 * time.Millisecond):
			}
			break
		}
	}
	return ctx.Err() != nil
}

// failed says in which build and launch something went wrong.
func (j *job) failed(role string, f *proc.Failure) string {
	reason := f.Reason
	if j.session.paired && f.Kind != proc.WrongLibrary {
		reason = fmt.Sprintf("in the %s build, %s", role, reason)
	}
	if j.steps > 0 {
		reason = fmt.Sprintf("%s (launch %d)", reason, j.steps+1)
	}
	return reason
}

// loseBase goes on without the base build, whose failure is not the candidate's
// fault. Cases that are still open have only their limits from here on.
func (j *job) loseBase(why string) {
	j.noBase = why
	for _, c := range j.cases {
		if c.paired && c.state() != judge.Settled {
			j.unpair(c, why)
		}
	}
}

// unpair starts a case again with nothing to compare it with, unless its pairs
// so far have already shown it to be worse, or leave it in serious doubt.
func (j *job) unpair(c *draftCase, why string) {
	c.spec.Curve.Drop(c.Size)
	switch sofar := c.conclude(0); {
	case sofar.Verdict.Failed():
		c.Case = sofar
		return
	case sofar.SeriousDoubt, sofar.TooFew && sofar.Loss() >= sofar.Threshold:
		c.settle(result.Error, why+", before a large slowdown could be ruled out")
		return
	}
	c.paired, c.spec.Paired, c.spec.Stored.Missing = false, false, why
	j.openEvidence(c, true)
}

// end gives every case of the job one verdict, but for those that have failed already.
func (j *job) end(verdict result.Verdict, reason, output string) {
	j.ended = true
	if len(j.cases) == 0 {
		j.cases = []*draftCase{{Case: j.placeholder()}}
	}
	for _, c := range j.cases {
		if !j.hasFailed(c) {
			c.settle(verdict, reason)
			c.Output = output
		}
	}
}
