package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Sentence words a cause that needs no figures but its own.
func Sentence(c cause.Cause) string {
	const usePrefix = "; put {prefix} in a test's command, or in its env as LD_LIBRARY_PATH"
	switch c.Kind {
	case cause.None, cause.Sampled:
		return ""
	case cause.LaunchFailed:
		if c.Count > 1 {
			c.Text += fmt.Sprintf(" (launch %d)", c.Count)
		}
		return optional("in the %s build, ", c.Name) + c.Text
	case cause.BuildFailed, cause.CannotRun, cause.InvalidFigure, cause.CorruptData, cause.DataVerified, cause.StoreFailed:
		return c.Text
	case cause.SuiteBroken:
		return "once this change is merged, no check could read the suite: " + c.Text
	case cause.BaseLostInDoubt:
		return Sentence(*c.Because) + ", before a large slowdown could be ruled out"
	case cause.NoLaterResult:
		return "a later launch printed no result for it, though the first did"
	case cause.NoSuchMetric:
		if countNouns[c.Name] != "" {
			return fmt.Sprintf("the suite gates %s, but the output has only %s; wiregauge counts only the engine: tests that it launches", c.Name, strings.Join(c.Names, ", "))
		}
		return fmt.Sprintf("the suite gates %s, but the output has only %s", c.Name, strings.Join(c.Names, ", "))
	case cause.NoDirection:
		return fmt.Sprintf("it is not known which way %s improves; say so in the suite's test, as in metric: {name: %q, better: higher} or better: lower", c.Name, c.Name)
	case cause.LimitsInOtherUnit:
		return fmt.Sprintf("%s: its limits are in %s, but the output gives %s in %s", c.Text, c.Names[0], c.Name, c.Names[1])
	case cause.OnlyInBase:
		return "the base build has this case, but the candidate gave no result for it"
	case cause.OnlyInBaseline:
		return "has a baseline, but this run gave no result for it; if it is gone for good, see 'wiregauge baseline retire --help', and if it has a new name, 'wiregauge baseline rename --help'"
	case cause.OnlyInSuite:
		return "the suite has this case, but no --results file does"
	case cause.SweepCutShort:
		return fmt.Sprintf("the sweep stopped at %s, short of its baseline's sizes; if that is meant, waive the size or refresh the baseline", c.Size)
	case cause.InNeitherBuild:
		return "neither build has " + c.Name + "; check its path in the suite"
	case cause.NewerOnTarget:
		return "the target gained this benchmark after this branch left it; rebase to have it measured"
	case cause.TargetSlowerToo:
		return fmt.Sprintf("it is slower, but the target was found slower too at commit %s, and was not measured where this branch left it; "+
			"rebase onto that commit or a later one, to tell whose slowdown it is", words.ShortID(c.Name))
	case cause.NotReached:
		return "the run ended before it was measured"
	case cause.Interrupted:
		return "the run ended before it was settled"
	case cause.CandidateUnused:
		return "no test of this run uses the build that --candidate names, so no change to it could show" + usePrefix
	case cause.BuildsUnused:
		return "no test of this run uses the two builds, so no change to them could show" + usePrefix
	case cause.BaseIsEmpty:
		return "the base build has none of the benchmarks; check that --base names the prefix that it was installed in"
	case cause.LimitsOnly:
		return "held to its limits alone, which need no calibration"
	case cause.NotInBase:
		return "the base build gives no result for this case"
	case cause.BaseCannotRun:
		return "in the base build, " + c.Text
	case cause.CouldBeOptional:
		if c.Name == "" {
			return "to check only what can run here, give --require-all=false"
		}
		return "if this test need not run everywhere, give it 'optional: true' in the suite"
	case cause.AdvisoryRule:
		if len(c.Names) > 1 {
			return "not enforced: traffic across the sockets of a SandyBridge is erratic"
		}
		return "not enforced: the suite makes the " + c.Names[0] + " rule advisory"
	case cause.WaiverTooSmall:
		return fmt.Sprintf("the waiver in commit %s covers only up to %s", words.ShortID(c.Name), words.ExactPercent(c.Value))
	case cause.WaiverNotRecorded:
		return fmt.Sprintf("the target merged a waiver for this case in commit %s, and no build of it has been recorded since; run this job again after one has", words.ShortID(c.Name))
	case cause.KeptBuildUnused:
		return "compared with stored figures alone, which see less, since the baseline's build cannot be used: " + c.Text + "; a refresh keeps a new one"
	case cause.HeldToLimits:
		return "held to its limits alone: " + Sentence(*c.Because)
	case cause.TooFewForNoise:
		return "too few launches to show the noise; give it a larger --budget"
	case cause.NoisyBaseline:
		return fmt.Sprintf("noisy: unchanged runs will differ by about %s, so at a threshold of %s it will often be inconclusive; see 'wiregauge calibrate --help'",
			words.Percent(c.Value), words.ExactPercent(c.Reference))
	case cause.NoisyMachine:
		return fmt.Sprintf("the machine was noisy: other processes used %.1f of the measuring CPUs; measure again when it is idle", c.Value)
	case cause.WaiversOff:
		return waives(c) + "is ignored: the suite says waivers: off"
	case cause.WildcardRefused:
		return waives(c) + "is ignored: the suite has waivers: named, so name each case or test without a *"
	case cause.WaiverNamesNothing:
		return waives(c) + "names no case; check its spelling"
	}
	if c.Store != nil {
		return noBaseline(c)
	}
	if sentence := layoutSentence(c); sentence != "" {
		return sentence
	}
	return fabricSentence(c)
}

func waives(c cause.Cause) string {
	return fmt.Sprintf("commit %s waives %q, which ", words.ShortID(c.Name), c.Text)
}

// noBaseline says why the store has no baseline, and gives the command that makes one.
func noBaseline(c cause.Cause) string {
	s := c.Store
	why, reason := whyNoBaseline(c)
	command := slices.Concat([]string{"wiregauge", "baseline", "refresh"}, s.Refresh, []string{"--reason", reason})
	var where string
	if s.PullRequest {
		where = " on a machine of this class, " + cmp.Or(optional("with %s checked out", s.Target), "outside a pull-request build")
	}
	return fmt.Sprintf("%s; run%s: %s", why, where, shellquote.Join(command...))
}

// whyNoBaseline also gives a reason for the refresh.
func whyNoBaseline(c cause.Cause) (why, reason string) {
	s := c.Store
	wanted, near := s.Wanted, s.Nearest
	switch c.Kind {
	case cause.NoStore:
		return "there is no baseline store at " + s.Path, "first baseline"
	case cause.EmptyStore:
		return s.Path + " holds no baselines", "first baseline"
	case cause.NewCase:
		return "this case has no baseline", "new case"
	case cause.NewMetric:
		return fmt.Sprintf("the case has a baseline for %s, and none for %s", near.Metric, wanted.Metric), "new metric"
	case cause.NewClass:
		return fmt.Sprintf("machine class %s is new: the case has a baseline for %s", wanted.Class, near.Class), "new machine class"
	case cause.OtherCPU:
		_, stored := result.SplitCPU(near.Class)
		_, read := result.SplitCPU(wanted.Class)
		const unnamed = "a CPU that is not named"
		return fmt.Sprintf("this log is from %s, and the baseline from %s", cmp.Or(read, unnamed), cmp.Or(stored, unnamed)), "new CPU"
	case cause.NewPlacement:
		return fmt.Sprintf("the baseline is for placement %s, and this run's is %s", near.Placement, wanted.Placement), "new placement"
	case cause.NoneOnTarget:
		return fmt.Sprintf("the target branch %s has no baseline, and that of %s does not stand in for it", s.Target, s.Branch), "first baseline of " + s.Target
	case cause.UnitChanged:
		return fmt.Sprintf("the baseline is in %q with %s better, and this run is in %q with %s better",
			s.Metric.Unit, s.Metric.Better, s.WantedMetric.Unit, s.WantedMetric.Better), "new unit"
	case cause.OtherExperiment:
		return fmt.Sprintf("the baseline of %s is for %s, and this run is %s", near.ID, c.Names[0], c.Names[1]), "other settings"
	case cause.SeveralMatch:
		return fmt.Sprintf("the baseline of %s does not say which of this log's %d runs it is for", near.ID, c.Count), "one baseline for each run"
	case cause.SeveralPooled:
		return fmt.Sprintf("the baseline of %s mixes the figures of several runs", near.ID), "one baseline for each run"
	}
	return fmt.Sprintf("%s changed since baseline version %d", keyChange(near, wanted), s.Version), "measured in a new way"
}
