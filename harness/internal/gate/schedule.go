package gate

import (
	"cmp"
	"context"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/judge"
)

// Task is something that can be launched again and again. A step of one task may
// settle another.
type Task interface {
	// Step makes one launch, or one pair. Setup is the part of its time that later steps will not take.
	Step(ctx context.Context) (setup time.Duration)
	State() judge.State
}

// suspectShare is how much more time a suspect gets than a task that is merely open.
const suspectShare = 4

// Overtime gives how long past the budget the tasks in serious doubt may go on.
func Overtime(budget time.Duration) time.Duration { return budget / 2 }

// Usage is what one task took.
type Usage struct {
	Steps int
	Spent time.Duration
}

// Cost gives the time of one step.
func (u Usage) Cost() time.Duration { return max(u.Spent/time.Duration(max(u.Steps, 1)), 1) }

// Account is how a budget was spent.
type Account struct {
	Budget, Spent time.Duration
	Tasks         []Usage
}

// MaxLaunches estimates how many launches the budget allows a task: its own and what
// was left over, or at least its share as a suspect. It takes a while to become a
// suspect, so only half that share is counted on.
func (a Account) MaxLaunches(task int) int {
	use := a.Tasks[task]
	const share = suspectShare / 2
	available := max(use.Spent+max(a.Budget-a.Spent, 0), a.Budget*share/time.Duration(len(a.Tasks)-1+share))
	return max(use.Steps, int(available/use.Cost()))
}

// Round gives the time of one step of every task. Those that have had none are
// taken to be like the rest.
func (a Account) Round() time.Duration {
	var known Usage
	for _, use := range a.Tasks {
		if use.Steps > 0 {
			known.Steps, known.Spent = known.Steps+1, known.Spent+use.Cost()
		}
	}
	return known.Cost() * time.Duration(len(a.Tasks))
}

// turn is a task's place in the queue.
type turn struct {
	*Usage
	state   judge.State
	charged time.Duration
}

// rank orders the stages: a first launch, the rest of the fewest that measure
// anything, and all others.
func (t *turn) rank() int {
	switch {
	case t.Steps == 0:
		return 0
	case t.Steps < judge.FewestLaunches:
		return 1
	}
	return 2
}

// urgent reports whether the run cannot be green unless the task has more launches.
func (t *turn) urgent() bool { return t.state == judge.Serious || t.Steps < judge.FewestLaunches }

func (t *turn) before(other *turn) bool {
	if t.rank() == 1 && other.rank() == 1 {
		// If the budget cannot measure them all, it measures suspects and then as
		// many others as it can.
		left := func(t *turn) time.Duration { return time.Duration(judge.FewestLaunches-t.Steps) * t.Cost() }
		return cmp.Or(cmp.Compare(other.state, t.state), cmp.Compare(left(t), left(other))) < 0
	}
	// Taking turns spreads each task's launches over the run, and so over the
	// machine's states.
	return cmp.Or(cmp.Compare(t.rank(), other.rank()), cmp.Compare(t.charged, other.charged)) < 0
}

// Schedule decides what to launch next. Every task is launched once, and then often
// enough to show a large slowdown. After that the budget goes to those still in
// doubt, and most of all to suspects, whose confirmation decides the build. A task
// in serious doubt goes first, and may run past the budget.
//
// It goes on until all are settled, the budget is spent or ctx ends. The
// clock gives the time since the run began. A step that has begun is finished.
// Stepped, if it is not nil, is shown the account after each step.
func Schedule(ctx context.Context, tasks []Task, budget time.Duration, clock func() time.Duration, stepped func(Account)) Account {
	account := Account{Budget: budget, Tasks: make([]Usage, len(tasks))}
	turns := make([]turn, len(tasks))
	for i, task := range tasks {
		turns[i] = turn{Usage: &account.Tasks[i], state: task.State()}
	}
	var preferred time.Duration // what was spent on tasks in serious doubt
	for ctx.Err() == nil && account.Spent < budget+Overtime(budget) {
		var next int
		switch {
		case account.Spent >= budget:
			next = firstOf(turns, (*turn).urgent)
		case preferred <= account.Spent/2:
			next = firstPreferring(turns, (*turn).urgent)
		default: // a hopeless doubt must not starve the other tasks
			next = firstPreferring(turns, func(t *turn) bool { return t.state != judge.Serious })
		}
		if next < 0 {
			break
		}
		t := &turns[next]
		if state := tasks[next].State(); state != t.state {
			t.state = state
			continue
		}
		setup := tasks[next].Step(ctx)
		took := max(clock()-account.Spent-setup, 1)
		account.Spent, t.Steps, t.Spent = account.Spent+setup+took, t.Steps+1, t.Spent+took
		if t.state == judge.Serious {
			preferred += took
		}
		t.state = tasks[next].State()
		if t.state >= judge.Suspect {
			took /= suspectShare
		}
		t.charged += took
		if stepped != nil {
			stepped(account)
		}
	}
	return account
}

// firstOf gives the place of the next unsettled task among the eligible ones, or -1.
func firstOf(turns []turn, eligible func(*turn) bool) int {
	next := -1
	for i := range turns {
		if t := &turns[i]; t.state != judge.Settled && eligible(t) && (next < 0 || t.before(&turns[next])) {
			next = i
		}
	}
	return next
}

// firstPreferring is first, but takes any task if none is preferred.
func firstPreferring(turns []turn, preferred func(*turn) bool) int {
	if next := firstOf(turns, preferred); next >= 0 {
		return next
	}
	return firstOf(turns, func(*turn) bool { return true })
}
