package report

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// plainVerdict gives the run's result to someone who has never heard of wiregauge.
func plainVerdict(run *View) string {
	count := run.count
	cases := func(n int) string { return words.Count(n, "case") }
	switch {
	case count[result.Corrupt] > 0:
		return "data arrived corrupted in " + cases(count[result.Corrupt])
	case count[result.Regression] > 0 && run.Fabric != nil:
		return "the fabric is slow: " + culprits(run)
	case count[result.Regression] > 0 && run.countIf(gotSlower) == count[result.Regression]:
		return cases(count[result.Regression]) + " got slower"
	case count[result.Regression] > 0:
		return cases(count[result.Regression]) + " performed worse than allowed"
	case run.Stopped != "":
		return "the run was stopped before it could finish"
	case count[result.Error] > 0:
		return cases(count[result.Error]) + " could not be measured"
	case run.inSeriousDoubt > 0:
		return "a slowdown could be neither confirmed nor ruled out in " + cases(run.inSeriousDoubt)
	case run.waived > 0:
		return "a waiver lets " + cases(run.waived) + " through"
	case count[result.Skipped]+count[result.NoBaseline] == len(run.Cases):
		return "nothing could be compared"
	case run.missing > 0:
		return "no slowdown was found, but " + cases(run.missing) + " went missing"
	case count[result.Advisory] > 0 && run.countIf((*result.Case).OnlyMoved) == count[result.Advisory]:
		return cases(count[result.Advisory]) + " measured slower only because code moved, and passed in another layout"
	case count[result.Advisory] > 0:
		return cases(count[result.Advisory]) + " got worse, which is not enforced here"
	case count[result.Pass]+count[result.Improved] == 0:
		return "the measurements were too noisy to tell"
	case onlyLimits(run):
		return "only limits were checked, since there was no baseline or base build to compare with"
	}
	verdict := "no slowdown was found"
	if run.countIf(func(c *result.Case) bool { return smallLoss(c) || c.Verdict == result.Inconclusive && surelyWorse(c) }) > 0 {
		verdict = "no slowdown past the threshold was found"
	}
	if count[result.Improved] > 0 {
		verdict += ", and " + cases(count[result.Improved]) + " improved"
	}
	if count[result.Inconclusive] > 0 {
		verdict += ", but the noise was too high to tell in " + cases(count[result.Inconclusive])
	}
	return verdict
}

// culprits names the hosts, links and switches that a fabric check found slow.
func culprits(run *View) string {
	var names []string
	for _, c := range run.worstFirst {
		if name := words.Printable(c.Instance); c.Verdict == result.Regression && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return words.List(names, 3)
}

// onlyLimits reports whether the run compared nothing with a baseline or a base build.
func onlyLimits(run *View) bool {
	return run.Fabric == nil && run.countIf(hasReference) == 0 && run.countIf(func(c *result.Case) bool { return c.Compared != result.ByLimits && c.Verdict.Judged() }) == 0
}

func longerBudget(run *View) string {
	budget := "a longer --budget"
	if run.BudgetNeeded > 0 {
		budget = "a --budget of at least " + words.Duration(run.BudgetNeeded)
	}
	return "A maintainer can give the job " + budget + ", or shorter benchmarks."
}

func gotSlower(c *result.Case) bool {
	return c.Verdict == result.Regression && c.Kind().Standard() && c.Compared != result.ByLimits && c.Compared != result.ByFleet
}

// references lists what the cases were compared with.
func references(run *View) string {
	var against []string
	for _, way := range []struct {
		compared result.Against
		what     string
	}{
		{result.ByPairs, "the base build" + optional(" (commit %s)", words.ShortID(run.Source.MergeBase))},
		{result.ByStored, storedReference(run)},
		{result.ByFleet, "the rest of the fleet"},
		{result.ByLimits, "fixed limits"},
	} {
		if run.countIf(func(c *result.Case) bool { return c.Compared == way.compared && c.Verdict.Judged() }) > 0 {
			against = append(against, way.what)
		}
	}
	return words.List(against, len(against))
}

// storedReference names the baseline, where all cases have the same one.
func storedReference(run *View) string {
	var names []string
	for _, c := range run.cases {
		if b := c.Baseline; b != nil && c.Compared == result.ByStored {
			name := words.Printable(fmt.Sprintf("baseline version %d%s", b.Version, optional(" of %s", b.Branch)))
			if c.Paired() {
				name = "the kept build of " + name
			}
			names = append(names, name)
		}
	}
	if names = slices.Compact(names); len(names) == 1 {
		return names[0]
	}
	return "stored baselines"
}

// introduction says what was done, in a sentence or two.
func introduction(run *View) string {
	what := "one figure of one benchmark"
	switch {
	case run.Fabric != nil:
		what = "the fleet, a host, a link or a switch, in one test"
	case run.countIf(func(c *result.Case) bool { return c.Size.Known() }) > 0:
		what = "one benchmark at one message size"
	}
	return fmt.Sprintf("This check runs benchmarks%s. It could judge %d of %s; a case is %s.",
		optional(" and compares them with %s", references(run)), run.judged, words.Count(len(run.Cases), "case"), what)
}

// repeatAdvice introduces the command that repeats a case, which not everyone can run.
func repeatAdvice(run *View, c *result.Case) string {
	switch {
	case run.Fabric != nil:
		return "To test it again, run:"
	case c.Compared == result.ByStored && run.Source.CI != "":
		return "The baselines hold only for CI's machines. To see it again, build on one of them and run:"
	}
	return "To see it for yourself, run this in your clone:"
}

// step is one thing to do next, with the line to type.
type step struct{ text, line string }

// remedies gives the lines that would let an intended change through. A waiver is offered
// only where there is a change to carry it.
func remedies(run *View) (steps []step) {
	if run.waiver != "" && (run.Source.Merging() || run.countIf(func(c *result.Case) bool { return c.Compared == result.ByPairs }) > 0) {
		steps = append(steps, step{waiverAdvice(run), run.waiver})
	}
	return append(steps, acceptStep(run)...)
}

// acceptStep gives the command that makes a branch's own slowdowns its baselines.
func acceptStep(run *View) []step {
	slower := func(c *result.Case) bool { return c.Verdict == result.Regression && c.Compared == result.ByStored }
	if run.countIf(slower) == 0 || run.Source.Merging() || run.Fabric != nil || run.Out == "" {
		return nil
	}
	text := "If this is intended, make these figures the baseline:"
	if run.Source.CI != "" {
		text = "This branch stays red until the slowdown is mended or waived, or a maintainer accepts it from this job's " + ResultsName + ":"
	}
	// A wider name would move the baselines of sizes that passed, and fail on one that was not measured.
	names, command := shortNames(run, slower, false), []string{"wiregauge", "baseline", "accept", filepath.Join(run.Out, ResultsName)}
	for _, c := range run.cases {
		if slower(c) && !slices.Contains(command[4:], names[c]) {
			command = append(command, names[c])
		}
	}
	line := shellquote.Join(slices.Concat(command, run.StoreFlags, []string{"--reason", "an intended slowdown"})...)
	if len(line) > words.MaxLine {
		return []step{{text, "wiregauge baseline accept --help"}}
	}
	return []step{{text, words.Printable(line)}}
}

func drainAdvice(run *View) string {
	if run.Fabric == nil || len(run.Fabric.Drain) == 0 {
		return ""
	}
	return fmt.Sprintf("drain.txt lists the %s to take out of service, with the reasons", words.Count(len(run.Fabric.Drain), "host"))
}

// nextSteps says what to do about the run.
func nextSteps(run *View) (steps []step) {
	list := run.worstFirst
	if i := slices.IndexFunc(list, func(c *result.Case) bool { return c.Again != "" }); i >= 0 && run.exit != result.ExitOK {
		steps = append(steps, step{repeatAdvice(run, list[i]), words.Printable(list[i].Again)})
	}
	if advice := drainAdvice(run); advice != "" {
		steps = append(steps, step{text: advice + "."})
	}
	if run.waiver != "" {
		steps = append(steps, step{waiverAdvice(run), run.waiver})
	} else if run.count[result.Regression] > 0 && run.Waivers == string(suite.NoWaivers) {
		steps = append(steps, step{text: "This project accepts no waivers. If the slowdown is intended, ask a maintainer."})
	}
	steps = append(steps, acceptStep(run)...)
	if run.countIf(func(c *result.Case) bool { return c.TooFew }) > 0 {
		steps = append(steps, step{text: "Some benchmarks ran too few times to confirm anything. " + longerBudget(run)})
	}
	if run.inSeriousDoubt > 0 && run.Fabric == nil {
		steps = append(steps, step{text: "The check cannot be green while a large slowdown is possible, though your change may not be at fault. " +
			"Run the job again when its machine is idle. If that does not help, a maintainer can act on the evidence below."})
	}
	switch {
	case run.exit != result.ExitOK && len(steps) == 0 && run.Fabric == nil:
		steps = append(steps, step{text: "The evidence is below. If your change is not the cause, tell a maintainer."})
	case run.exit == result.ExitOK && run.count[result.Inconclusive] > 0:
		steps = append(steps, step{text: "Nothing is needed: no case is left in serious doubt. A longer --budget or a quieter machine would settle more." +
			optional(" As it is, %s.", budgetShortfall(run))})
	}
	return steps
}
