package gate

import (
	"math"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const interimEvery = 3 * time.Second

// watcher tells the user how the launches are going, and hands out the run so far.
// It is nil for saved output, which takes no time.
type watcher struct {
	plan     *Plan
	progress *report.Progress
	// settled and total count the cases, and counted holds each target's share of them.
	settled, total int
	counted        map[*plannedTarget][2]int
	announced      map[*plannedTarget]bool
	// Each warning about the budget is considered once.
	timeChecked, noiseChecked bool
	interim                   func(*result.Run)
	nextInterim               time.Duration
}

func (p *Plan) newWatcher(interim func(*result.Run)) *watcher {
	if p.saved() {
		return nil
	}
	w := &watcher{
		plan: p, interim: interim, progress: report.NewProgress(p.Log, len(p.targets), p.Budget), nextInterim: interimEvery,
		counted: make(map[*plannedTarget][2]int), announced: make(map[*plannedTarget]bool),
	}
	for _, t := range p.targets {
		w.count(t)
	}
	w.announce(p.targets) // those that cannot run here
	return w
}

func (w *watcher) close() {
	if w != nil {
		w.progress.Close()
	}
}

func (w *watcher) launching(t *plannedTarget) {
	if w != nil {
		w.progress.Launching(t.name(), w.plan.launcher.Clock())
	}
}

// count brings the progress up to date. A target is one case until it shows more.
func (w *watcher) count(t *plannedTarget) {
	settled, total := 0, len(t.cases)
	if t.unlaunched() {
		total = 1
	}
	for _, c := range t.cases {
		if c.state() == judge.Settled {
			settled++
		}
	}
	w.settled += settled - w.counted[t][0]
	w.total += total - w.counted[t][1]
	w.counted[t] = [2]int{settled, total}
	w.progress.Count(w.settled, w.total)
}

// announce says how far some targets have come, and once how each ended.
func (w *watcher) announce(targets []*plannedTarget) {
	for _, t := range targets {
		if w == nil || w.announced[t] {
			continue
		}
		w.count(t)
		if t.state() != judge.Settled {
			continue
		}
		var decisions []result.Decision
		for _, f := range t.facts(false) {
			decisions = append(decisions, Decide(f))
		}
		w.announced[t] = true
		w.progress.Finished(t.name(), decisions, t.steps, t.paired(), w.plan.launcher.Clock())
	}
}

func (w *watcher) stepped() {
	if w != nil {
		w.warnIfBudgetShort()
		w.saveInterim()
	}
}

// saveInterim never spends much of the budget on that.
func (w *watcher) saveInterim() {
	p := w.plan
	began := p.launcher.Clock()
	if w.interim == nil || began < w.nextInterim {
		return
	}
	w.interim(p.decide(p.compare(true), "the harness ended without finishing the run"))
	now := p.launcher.Clock()
	w.nextInterim = now + max(interimEvery, 100*(now-began))
}

// leastBudget gives a budget that measures every target, with a quarter to spare.
func leastBudget(account Account) time.Duration {
	return max(account.Round()*judge.FewestLaunches, account.Budget) * 5 / 4
}

// warnIfBudgetShort speaks as soon as the launches show that the budget will not do.
func (w *watcher) warnIfBudgetShort() {
	a := w.plan.account
	if slices.ContainsFunc(w.plan.targets, (*plannedTarget).gettingCheaper) {
		return
	}
	if w.timeChecked {
		if !w.noiseChecked && a.Spent > max(a.Budget/10, a.Round()*judge.UsualLaunches) {
			w.noiseChecked = true
			w.warnIfNoisy()
		}
		return
	}
	w.timeChecked = !slices.ContainsFunc(a.Tasks, func(u Usage) bool { return u.Steps == 0 })
	// A guess from the first few targets is trusted once they have taken a while.
	if !w.timeChecked && a.Spent <= a.Budget/10 {
		return
	}
	if rounds := int(math.Ceil(float64(a.Budget) / float64(a.Round()))); rounds < judge.UsualLaunches {
		w.timeChecked, w.noiseChecked = true, true
		w.progress.TooSlow(a.Round(), rounds, w.plan.Paired(), leastBudget(a))
	}
}

// warnIfNoisy speaks if the noise so far will leave many pairs of builds unsettled.
func (w *watcher) warnIfNoisy() {
	// An interval narrows with the square root of the launches.
	narrowing := math.Sqrt(float64(w.plan.account.Spent) / float64(w.plan.Budget))
	var widths []float64
	all := w.plan.compare(false)
	for _, f := range all {
		if f.Finding != judge.Unclear || f.Event.Is() || !f.Paired() || f.Interval == nil || len(f.Samples) <= judge.FewestLaunches {
			continue
		}
		if width := narrowing * (f.Interval.High - f.Interval.Low) / 2; width > f.Threshold {
			widths = append(widths, width)
		}
	}
	if 10*len(widths) > len(all) {
		w.progress.TooNoisy(len(widths), len(all), 1.5*stats.Median(widths))
	}
}
