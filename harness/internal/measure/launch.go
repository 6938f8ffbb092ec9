package measure

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/pair"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// The roles of a build.
const (
	Candidate = "candidate"
	Base      = "base"
)

// Build is one of the builds under test.
type Build struct {
	Role   string
	Prefix string   // may be empty
	Env    []string // overrides the test's
}

// Reading is what one launch gave.
type Reading struct {
	Records      []record.Record
	Sample       record.Sample // without a Value: that is each case's own
	Method       int
	ProbeVersion int
	Warnings     []string
}

// Outcome is a target's reading, or a *pair.Failure.
type Outcome struct {
	Reading
	Err error
}

// Launch runs the target once. Any error is a *pair.Failure.
func (t *Target) Launch(ctx context.Context, build Build) (Reading, error) {
	o := LaunchAll(ctx, []*Target{t}, build)[0]
	return o.Reading, o.Err
}

// LaunchAll runs each target once, and gives their outcomes in the same order.
// Those that can share one process of the engine do.
func LaunchAll(ctx context.Context, targets []*Target, build Build) []Outcome {
	outcomes := make(map[*Target]Outcome)
	for left := slices.Clone(targets); len(left) > 0; {
		group := slices.DeleteFunc(slices.Clone(left), func(t *Target) bool { return t != left[0] && !left[0].SharesLaunch(t) })
		for i, o := range launchTogether(ctx, group[:min(len(group), maxShared)], build) {
			outcomes[group[i]] = o
		}
		left = slices.DeleteFunc(left, func(t *Target) bool { _, done := outcomes[t]; return done })
	}
	ordered := make([]Outcome, len(targets))
	for i, t := range targets {
		ordered[i] = outcomes[t]
	}
	return ordered
}

// launchTogether makes one launch, and gives the outcomes of the targets that
// it reached, which is at least the first.
func launchTogether(ctx context.Context, group []*Target, build Build) []Outcome {
	t, r := group[0], group[0].runner
	untraced := slices.ContainsFunc(group, func(t *Target) bool { _, seen := t.sides[build.Role]; return !seen })
	spec := specOf(group, build, true)
	for _, e := range endsOf(&spec) {
		e.Job.Trace = untraced
	}
	var probes *prober
	if t.Test.Engine == nil && !t.unpinned && t.client().cpus != nil {
		probes = r.prober(t.client().host)
	}

	var common Reading
	if probes != nil {
		common.Sample.Before = probes.before(ctx, t.pinned())
	}
	common.Sample.At = math.Round(1000*r.Clock().Seconds()) / 1000
	out, err := pair.Run(ctx, spec)
	if probes != nil {
		common.Sample.After, common.ProbeVersion = probes.take(ctx, t.pinned()), probes.version
		for _, exit := range exitsOf(out) {
			common.Sample.ContextSwitches += exit.Switches
		}
	}
	if !t.Remote() {
		common.Sample.Load = r.load.read()
	}
	common.Warnings = out.Warnings

	outcomes := shareOut(group, build, out, err)
	for i := range outcomes {
		if o := &outcomes[i]; o.Err == nil {
			o.Reading = group[i].reading(common, o.Records)
			o.Err = group[i].noteFiles(build, out, o.Records)
		}
	}
	return outcomes
}

func specOf(group []*Target, build Build, probe bool) pair.Spec {
	if group[0].Test.Engine != nil {
		return engineSpec(group, build, probe)
	}
	return group[0].commandSpec(build)
}

// endsOf and exitsOf list the client, and then the servers.
func endsOf(spec *pair.Spec) []*pair.End {
	ends := []*pair.End{&spec.Client}
	for i := range spec.Servers {
		ends = append(ends, &spec.Servers[i])
	}
	return ends
}

func exitsOf(out pair.Result) []host.Exit { return append([]host.Exit{out.Client}, out.Servers...) }

// reading adds a target's own records to what its launch has in common.
func (t *Target) reading(r Reading, records []record.Record) Reading {
	r.Records = records
	for _, rec := range records {
		if l := rec.Launch; l != nil {
			if r.Method = l.Method; t.Test.Engine != nil {
				r.Sample.Conditions, r.ProbeVersion = l.Conditions, l.ProbeVersion
			}
		}
	}
	return r
}

// noteFiles takes note of what a build's first launch ran, and fails it if that
// shows that one of the two builds is not the one measured.
func (t *Target) noteFiles(build Build, out pair.Result, records []record.Record) error {
	if _, seen := t.sides[build.Role]; seen {
		return nil
	}
	side := provenance.Side{Role: build.Role, Prefix: build.Prefix, Env: build.Env, Version: out.Version}
	for _, exit := range exitsOf(out) {
		if exit.Files != nil {
			side.Ends = append(side.Ends, *exit.Files)
		} else if exit.Argv != nil {
			side.Ends = append(side.Ends, provenance.Files{Benchmark: provenance.Program{Path: exit.Argv[0]}})
		}
	}
	for _, rec := range records {
		if l := rec.Launch; l != nil {
			side.Version, side.Libraries = l.Engine, provenance.Merge(side.Libraries, l.Libraries)
		}
	}
	if t.Test.Engine != nil {
		for i := range side.Ends {
			side.Ends[i].Inputs = nil // its --prefix is no file
		}
	}
	t.runner.files.Add(side)
	var err error
	for _, other := range t.sides {
		err = errors.Join(err, t.runner.files.Compare(t.Test.Name, other, side))
	}
	t.sides[build.Role] = side
	if err != nil {
		return &pair.Failure{Kind: pair.WrongLibrary, Reason: err.Error()}
	}
	return nil
}
