package gate

import (
	"context"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/judge"
)

type fake struct {
	now          *time.Duration
	cost         time.Duration
	state        judge.State
	steps, needs int
}

func (f *fake) Step(context.Context) time.Duration {
	*f.now += f.cost
	f.steps++
	return 0
}

func (f *fake) State() judge.State {
	if f.steps >= f.needs {
		return judge.Settled
	}
	return f.state
}

func TestTheBudgetGoesWhereTheDoubtIs(t *testing.T) {
	var now time.Duration
	quick := &fake{&now, 1, judge.Open, 0, 8}
	doubtful := &fake{&now, 4, judge.Open, 0, 1e9}
	slow := &fake{&now, 40, judge.Open, 0, 1e9}
	suspect := &fake{&now, 4, judge.Suspect, 0, 1e9}
	account := Schedule(t.Context(), []Task{quick, doubtful, slow, suspect}, 2408, func() time.Duration { return now }, nil)
	if quick.steps != 8 || doubtful.steps != 100 || slow.steps != 10 || suspect.steps != 400 {
		t.Errorf("steps: clear %d, doubtful %d, slow %d, suspect %d", quick.steps, doubtful.steps, slow.steps, suspect.steps)
	}
	if got := account.MaxLaunches(0); got != 2408*2/5 {
		t.Errorf("the clear job could have had %d steps, want two shares of five", got)
	}
}

func TestAQuietRunEndsEarly(t *testing.T) {
	var now time.Duration
	account := Schedule(t.Context(), []Task{&fake{&now, 1, judge.Open, 0, 8}, &fake{&now, 1, judge.Open, 0, 8}}, 1000,
		func() time.Duration { return now }, nil)
	if account.Spent != 16 || account.MaxLaunches(1) != 992 {
		t.Errorf("spent %d, reach %d", account.Spent, account.MaxLaunches(1))
	}
}

func TestASlowJobIsMeasuredBeforeAQuickOneIsRefined(t *testing.T) {
	var now time.Duration
	quick, slow, slower := &fake{&now, 1, judge.Open, 0, 1e9}, &fake{&now, 100, judge.Open, 0, 1e9}, &fake{&now, 150, judge.Open, 0, 1e9}
	Schedule(t.Context(), []Task{quick, slower, slow}, 400, func() time.Duration { return now }, nil)
	if quick.steps != judge.FewestLaunches || slow.steps != judge.FewestLaunches || slower.steps != 2 {
		t.Errorf("steps: quick %d, slow %d, slower %d", quick.steps, slow.steps, slower.steps)
	}
}

func TestSeriousDoubtGoesFirstAndAloneRunsOvertime(t *testing.T) {
	var now time.Duration
	jobs := []Task{&fake{&now, 1, judge.Serious, 0, 1e9}}
	for range 20 {
		jobs = append(jobs, &fake{&now, 1, judge.Open, 0, 1e9})
	}
	account := Schedule(t.Context(), jobs, 1000, func() time.Duration { return now }, nil)
	if serious, open := account.Tasks[0].Steps, account.Tasks[1].Steps; account.Spent != 1500 || serious < 1000 || open < 20 {
		t.Errorf("spent %d: %d on the doubt, and %d on another", account.Spent, serious, open)
	}
}
