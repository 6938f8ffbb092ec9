package gate

import (
	"cmp"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Case decides a case, and gives it as the reports show it.
func (f Facts) Case() result.Case {
	d := Decide(f)
	if f.Event.Is(d.Cause.Kind) && d.Verdict != result.Regression {
		// The launches before a crash, or beside wrong data, are no result.
		f.Comparison = judge.Comparison{Figures: result.Figures{
			Compared: f.Compared, Threshold: f.Threshold, History: f.History, Others: f.Others, OtherUnits: f.OtherUnits,
		}}
	}
	said := report.Word(d, f.Comparison, f.Kind())
	c := result.Case{
		Subject: f.Subject, Decision: d, Figures: f.Figures, Seconds: f.Seconds,
		Reason: said.Reason, Evidence: slices.Concat(f.Evidence, said.Evidence), Warnings: said.Warnings, Routine: said.Routine,
	}
	if !d.NeedsBaseline && d.Verdict != result.NoBaseline { // that output would be the base's
		c.Output = d.Cause.Output
	}
	if d.Verdict != result.Pass && d.Verdict != result.Improved {
		c.Again = f.Again
	}
	return c
}

// Unmeasured gives the facts of a step of the check itself, such as the build, that
// an event befell.
func Unmeasured(step string, event cause.Cause) Facts {
	f := Facts{Subject: result.Subject{Key: result.Key{ID: step}, Test: step}, Event: event}
	f.Compared = result.ByLimits
	return f
}

// Decide gives the run, with a verdict on each case.
func (p *Plan) Decide(all []Facts) *result.Run {
	run := p.decide(all, p.stopped)
	run.Build = p.describeBuild()
	if p.comparesWithStore() {
		run.Warnings = append(run.Warnings, p.store.Warnings()...)
	}
	if p.stopped == "" {
		inUse, idle := p.reviewWaivers(all)
		run.Source.Waivers = inUse
		for _, why := range idle {
			run.Warnings = append(run.Warnings, report.Sentence(why))
		}
	}
	return run
}

func (p *Plan) decide(all []Facts, stopped string) *result.Run {
	setting := p.launcher.Setting()
	run := &result.Run{
		Schema: result.Schema, Version: record.Version(), Started: p.started.UTC(), Seconds: time.Since(p.started).Seconds(),
		Suite: p.Suite.Path, Strict: p.Strict, FirstSuite: p.FirstSuite, Stopped: stopped, Machine: p.machine(setting), Source: p.Source,
		Programs: setting.Programs, Prefixes: p.prefixes(), Differences: p.differences(), Warnings: slices.Concat(p.warnings, setting.Warnings),
	}
	if p.Suite.Waivers != suite.AnyWaiver {
		run.Waivers = string(p.Suite.Waivers)
	}
	if p.Filter != nil {
		run.Filter = p.Filter.String()
	}
	if !p.saved() {
		run.Budget = p.Budget.Seconds()
	}
	curves := make(map[curveKey][]*result.Case)
	run.Cases = make([]result.Case, len(all))
	for i, f := range all {
		c := &run.Cases[i]
		*c = f.Case()
		if key := curveOf(&c.Subject, c.Threshold); c.Size.Known() {
			curves[key] = append(curves[key], c)
		}
	}
	for _, sizes := range curves {
		markBands(sizes)
	}
	if slices.ContainsFunc(run.Cases, func(c result.Case) bool { return c.TooFew }) {
		run.BudgetNeeded = leastBudget(p.account).Seconds()
	}
	return run
}

// prefixes says where the builds lie, by the path that was given and by the one that
// its links lead to.
func (p *Plan) prefixes() (list []result.Prefix) {
	add := func(role, path, origin string, temporary bool) {
		if path == "" {
			return
		}
		for _, path := range slices.Compact([]string{path, provenance.Resolve(path)}) {
			list = append(list, result.Prefix{Role: role, Path: path, Temporary: temporary, Origin: origin})
		}
	}
	if base, _ := p.Builds(); p.Paired() {
		add(measure.Base, base.Prefix, "built from commit "+words.ShortID(p.Source.MergeBase), p.Built)
	}
	add(measure.Candidate, p.Candidate, "built from this change", p.Built)
	for _, k := range p.kept {
		if k.Copy != nil {
			add(measure.Base, k.Prefix, "the baseline's kept build", true)
		}
	}
	return list
}

// markBands gives each run of neighbouring sizes that became worse its Band.
// The cases are those of one curve, in any order.
func markBands(cases []*result.Case) {
	slices.SortStableFunc(cases, func(a, b *result.Case) int { return cmp.Compare(a.Size.Int64(), b.Size.Int64()) })
	for from := 0; from < len(cases); from++ {
		var changes []float64
		to := from
		for ; to < len(cases) && cases[to].Verdict == result.Regression && cases[to].Compared != result.ByLimits && cases[to].Change != nil; to++ {
			changes = append(changes, *cases[to].Change)
		}
		if len(changes) > 1 {
			band := &result.Band{From: cases[from].Size, To: cases[to-1].Size, Change: stats.Median(changes)}
			for _, c := range cases[from:to] {
				c.Band = band
			}
		}
		from = to
	}
}

func (p *Plan) machine(setting measure.Setting) result.Machine {
	m, home := setting.Machine, setting.Default
	machine := result.Machine{
		Class: m.Class, Microarch: m.Microarch, Model: m.Model, Sockets: m.Sockets,
		CPUs: home.CPUs, Placement: string(home.Placement), Relaxed: p.Suite.Relax.Apply(home.Rules).Relaxed,
	}
	machine.Host, _ = os.Hostname()
	if name := new(unix.Utsname); unix.Uname(name) == nil {
		machine.Kernel = unix.ByteSliceToString(name.Release[:])
	}
	for _, t := range p.targets {
		for _, rule := range t.relaxation.Rules {
			if !slices.Contains(machine.Rules, rule) {
				machine.Rules = append(machine.Rules, rule)
			}
		}
	}
	return machine
}
