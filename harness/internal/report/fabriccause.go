package report

import (
	"cmp"
	"fmt"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// shownHosts is how many hosts a sentence names.
const shownHosts = 8

var fleetFindings = map[judge.Finding]string{
	judge.Same:    "the fleet is as fast as its baseline",
	judge.Better:  "the fleet is faster than its baseline",
	judge.Worse:   "the whole fleet is slower than its baseline; look for what all hosts share, such as firmware, a driver or the MTU",
	judge.Unclear: "too noisy to tell the fleet from its baseline; the hosts are still judged against each other",
}

// fabricSentence is Sentence for what a fabric check found.
func fabricSentence(c cause.Cause) string {
	names := words.List(c.Names, shownHosts)
	var because string
	if c.Because != nil {
		because = Sentence(*c.Because)
	}
	switch c.Kind {
	case cause.FleetUnderFloor:
		return "the whole fleet is slow: " + because
	case cause.FleetNearFloor:
		return "too few or too noisy readings to confirm it, but " + because
	case cause.FleetOverFloor:
		return fmt.Sprintf("typical pairs reach %s alone, and the floor is %s", because, words.Percent(c.Value))
	case cause.LookAtWhatIsShared:
		return "look for what all hosts share, such as the PCIe slot, the MTU or the firmware; --min-link-share sets the floor"
	case cause.ShareOfLink:
		return fmt.Sprintf("%s of the link's %s", words.Percent(c.Value/c.Reference), words.LinkRate(c.Reference))
	case cause.ShareOfBaseline:
		return fmt.Sprintf("%.0f%% of the baseline's %s", 100*c.Value/c.Reference, record.FormatValue(c.Reference, c.Name))
	case cause.Alone:
		return "alone, that is " + because
	case cause.NoPairAlone:
		return "no healthy pair was run alone"
	case cause.NotInPlan:
		return "it is in no pair of the plan"
	case cause.HostNotReached:
		return "the run was stopped before it was measured"
	case cause.HostBehindFault:
		return "not judged: all its flows pass through a fault that another case names"
	case cause.HostHealthy:
		return fmt.Sprintf("no fault in %d flows", c.Count) + optional(", at %s", because)
	case cause.HostInterrupted:
		return fmt.Sprintf("the run was stopped after %d of its flows", c.Count)
	case cause.HostInNoise:
		return "slow in its rounds, but no fault could be confirmed amid the noise"
	case cause.ClearedAlone:
		return fmt.Sprintf("%d of its flows were slow or failed in their round, but not when tried alone", c.Count)
	case cause.TwoHosts:
		return "two hosts are no fleet to compare with: make a baseline, or add a host"
	case cause.PartSlow, cause.PartFailed, cause.PartCorrupt:
		return c.Text
	case cause.LinkWentDown:
		return join("; ", because, "the link of "+names+" went down during the test")
	case cause.GroupsFast:
		return fmt.Sprintf("the best of its %s was as fast as the others", words.Count(c.Count, "group"))
	case cause.GroupsTakeLonger:
		return fmt.Sprintf("a group with %s takes %.2f times as long as one without it", c.Name, c.Value)
	case cause.GroupsReachLess:
		return fmt.Sprintf("a group with %s reaches %s of the speed of one without it", c.Name, words.Percent(c.Value))
	case cause.GroupsOutnumbered:
		return "it was in no fast group, but nor was most of the fleet"
	case cause.GroupsUnconfirmed:
		return "it was in no fast group, and that is not confirmed: " + c.Text
	case cause.GroupsInNoise:
		return "it was in no fast group, but the figures are too noisy to blame it"
	case cause.GroupFailed, cause.GroupFailedOnce:
		return whichGroups(c) + " fails: " + c.Text
	case cause.GroupCorrupt:
		return whichGroups(c) + " corrupts data: " + c.Text
	case cause.NoHostJudged:
		return "no host was judged: " + c.Text
	case cause.MostHostsSlower:
		most := "most hosts are at least twice as slow as "
		if c.Total > 0 {
			most = fmt.Sprintf("%d of %d hosts are slower than ", c.Count, c.Total)
		}
		return most + names + ": either most of the fleet is slow, or those are of another kind, and should be checked apart"
	case cause.UnsettledPairs:
		return names + " may be far too slow, and the reruns did not settle it; try a larger --budget, or a longer --duration"
	case cause.UnsettledGroups:
		return names + " may be far too slow" +
			cmp.Or(optional(": %s", c.Text), ", and the figures are too noisy to tell; try a longer run of the command, or --max-pairs")
	case cause.FleetNotCompared:
		return "no pair was measured alone, so the fleet was not compared with its baseline or its link's rate; try a larger --budget"
	}
	return ""
}

func whichGroups(c cause.Cause) string {
	switch members := words.List(c.Names, shownHosts); {
	case c.Total > 0:
		return fmt.Sprintf("no one host accounts for %d of %d groups; that of %s", c.Count, c.Total, members)
	case members != "":
		return "the group of " + members
	}
	return "every group" + optional(" with %s", c.Name)
}
