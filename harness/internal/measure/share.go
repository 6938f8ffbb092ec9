package measure

import (
	"cmp"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

const (
	// maxShared bounds the cases of one process, and so its command line.
	maxShared = 256
	// shortCase is the longest timed part beside which starting a process matters.
	shortCase = 50 * time.Millisecond
)

// SharesLaunch reports whether the two targets can run in one process of the
// engine, which saves starting it and its libraries for each.
func (t *Target) SharesLaunch(other *Target) bool {
	a, b := t.Test, other.Test
	return t.shareable() && other.shareable() && a.Timeout == b.Timeout &&
		a.Engine.Ranks == b.Engine.Ranks && a.Engine.Nodes == b.Engine.Nodes &&
		a.Engine.DriverName(!t.Remote()) == b.Engine.DriverName(!other.Remote()) && slices.Equal(a.Env, b.Env) &&
		a.Uses(suite.GPU) == b.Uses(suite.GPU) && t.portNamed == other.portNamed &&
		slices.EqualFunc(t.ends, other.ends, func(x, y end) bool { return x.host == y.host && x.adapter == y.adapter && slices.Equal(x.cpus, y.cpus) })
}

// groups sorts targets into those that share a launch.
func groups(targets []*Target) (all [][]*Target) {
	for _, t := range targets {
		i := slices.IndexFunc(all, func(group []*Target) bool { return len(group) < maxShared && group[0].SharesLaunch(t) })
		if i < 0 {
			i, all = len(all), append(all, nil)
		}
		all[i] = append(all[i], t)
	}
	return all
}

func (t *Target) shareable() bool {
	test := t.Test
	if test.Engine == nil || t.ends == nil {
		return false
	}
	return t.engineCase(Build{}, t.client()).Shareable() && test.Engine.Iterations == 0 && test.Engine.Duration <= shortCase &&
		!suite.Mentions(test.Env, suite.Size)
}

// portion is one target's part of a launch.
type portion struct {
	records []record.Record
	failure *proc.Failure
}

// shareOut gives each target its records. The cases ran in turn, so a failure
// belongs to the first that printed nothing, and those after it were not reached.
func shareOut(group []*Target, build Build, out Output, failure *proc.Failure) (portions []portion) {
	if len(group) == 1 {
		return []portion{{out.Records, failure}}
	}
	for _, records := range engineCommand(group, build, group[0].client()).Split(out.Records) {
		if records == nil {
			silent := &proc.Failure{Kind: proc.NoResult, Reason: "the engine printed no result for this case"}
			return append(portions, portion{failure: cmp.Or(failure, silent)})
		}
		portions = append(portions, portion{records: records})
	}
	// A case that says why it failed explains the exit status. Otherwise the
	// engine failed on its way out, and any of them may be the cause.
	if !slices.ContainsFunc(out.Records, func(r record.Record) bool { return r.Status == record.Invalid }) {
		for i := range portions {
			portions[i].failure = failure
		}
	}
	return portions
}
