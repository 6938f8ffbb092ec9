// Package schedule decides what to launch next. Every job is launched once;
// after that the budget goes to those still in doubt, and most of all to
// suspects, whose confirmation decides the build.
package schedule

import (
	"context"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/judge"
)

// Job is something that can be launched again and again.
type Job interface {
	Step(ctx context.Context) // one launch, or one pair
	State() judge.State
}

// suspectShare is how much more time a suspect gets than a job that is merely open.
const suspectShare = 4

// Use is what one job took.
type Use struct {
	Steps int
	Spent time.Duration
}

// Cost gives the time of one step.
func (u Use) Cost() time.Duration { return max(u.Spent/time.Duration(max(u.Steps, 1)), 1) }

// Account is how a budget was spent.
type Account struct {
	Budget, Spent time.Duration
	Jobs          []Use
}

// Reach gives the steps that a job could have had, had it stayed in doubt:
// its own and what was left over, or at least an even share.
func (a Account) Reach(job int) int {
	use := a.Jobs[job]
	available := max(use.Spent+a.Budget-a.Spent, a.Budget/time.Duration(len(a.Jobs)))
	return max(use.Steps, int(available/use.Cost()))
}

// Run steps jobs until all are settled, the budget is spent or ctx ends. The
// clock gives the time since the run began. A step that has begun is finished.
func Run(ctx context.Context, jobs []Job, budget time.Duration, clock func() time.Duration) Account {
	account := Account{Budget: budget, Jobs: make([]Use, len(jobs))}
	states := make([]judge.State, len(jobs))
	for i, job := range jobs {
		states[i] = job.State()
	}
	// Taking turns spreads each job's launches over the run, and so over the
	// machine's states.
	charged := make([]time.Duration, len(jobs))
	for ctx.Err() == nil && account.Spent < budget {
		next := -1
		for i, state := range states {
			if state != judge.Settled && (next < 0 || charged[i] < charged[next]) {
				next = i
			}
		}
		if next < 0 {
			break
		}
		jobs[next].Step(ctx)
		took := max(clock()-account.Spent, 1)
		account.Spent += took
		account.Jobs[next].Steps++
		account.Jobs[next].Spent += took
		if states[next] = jobs[next].State(); states[next] == judge.Suspect {
			took /= suspectShare
		}
		charged[next] += took
	}
	return account
}
