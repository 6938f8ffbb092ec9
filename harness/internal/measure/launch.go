package measure

import (
	"cmp"
	"context"
	"crypto/rand"
	"math"
	"slices"
	"sync"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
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
	Quota        float64       // the CPU quota that held the launch back, in CPUs, or 0
	Method       int
	ProbeVersion int
	Warnings     []string
}

// Outcome is a target's reading, or its failure.
type Outcome struct {
	Reading
	Err *proc.Failure
}

// LaunchAll runs each target once, and gives their outcomes in the same order.
// Those that can share one process of the engine do.
func LaunchAll(ctx context.Context, targets []*Target, build Build) []Outcome {
	return launchEach(ctx, targets, build)[0]
}

// LaunchPair is LaunchAll for two builds. The machine's speed drifts, so the two
// halves of a pair are kept close in time: engines on this machine run at once and
// take turns, beginning with the first, and anything else runs one after the other.
func LaunchPair(ctx context.Context, targets []*Target, first, second Build) (ofFirst, ofSecond []Outcome) {
	both := launchEach(ctx, targets, first, second)
	return both[0], both[1]
}

// launchEach gives the outcomes by build, and then by target.
func launchEach(ctx context.Context, targets []*Target, builds ...Build) [][]Outcome {
	outcomes := make([][]Outcome, len(builds))
	for b := range builds {
		outcomes[b] = make([]Outcome, len(targets))
	}
	for _, group := range groups(targets) {
		for b, attempt := range launchGroup(ctx, group, builds) {
			reached := attempt.outcomes()
			// The cases after one that crashed get a new process.
			for len(reached) < len(group) {
				reached = append(reached, launchGroup(ctx, group[len(reached):], builds[b:b+1])[0].outcomes()...)
			}
			for i, t := range group {
				outcomes[b][slices.Index(targets, t)] = reached[i]
			}
		}
	}
	return outcomes
}

// attempt is one launch of some targets.
type attempt struct {
	group  []*Target
	build  Build
	common Reading // what holds for all its cases
	out    Output
	err    *proc.Failure
	// restarts counts the times that another host's death took its own hosts with it.
	restarts int
}

// maxRestarts allows for the hosts of one step being lost one after the other.
const maxRestarts = 3

// options says how a launch differs from a plain one.
type options struct {
	probe     bool
	turns     string // the name under which two engines take turns
	firstTurn bool
}

// launchGroup makes one launch for each build.
func launchGroup(ctx context.Context, group []*Target, builds []Build) []*attempt {
	t, o := group[0], options{probe: true}
	if len(builds) == 2 && t.Test.Engine != nil && !t.Remote() && t.engineCase(builds[0], t.client()).TakesTurns() {
		o.turns = rand.Text()
	}
	var attempts []*attempt
	var running sync.WaitGroup
	for i, build := range builds {
		a := &attempt{group: group, build: build}
		attempts, o.firstTurn = append(attempts, a), i == 0
		spec := a.spec(o)
		if running.Go(func() { a.run(ctx, spec) }); o.turns == "" {
			running.Wait()
		}
	}
	running.Wait()
	if !t.Remote() {
		load, quota := t.runner.load.read()
		for _, a := range attempts {
			a.common.Sample.Load, a.common.Quota = load, quota
		}
	}
	return attempts
}

// spec looks into a build's first launch: which files it uses, and whether its
// traffic takes the adapter.
func (a *attempt) spec(o options) Spec {
	t, spec := a.group[0], o.spec(a.group, a.build)
	if !slices.ContainsFunc(a.group, func(t *Target) bool { _, seen := t.sides[a.build.Role]; return !seen }) {
		return spec
	}
	for _, e := range endsOf(&spec) {
		e.Job.Trace = true
	}
	if t.watchesAdapter() {
		spec.Client.Job.Adapter = t.client().adapter.UCXName()
	}
	return spec
}

// watchesAdapter reports whether the launch is to compare its adapter's counters.
func (t *Target) watchesAdapter() bool {
	if t.server().host.IsApartFrom(t.client().host) {
		return t.Test.Engine != nil || t.Test.Uses(suite.Device)
	}
	// Within one host the engine keeps its library off shared memory, but a command
	// may not. Counters that stay still are waited for, so a test is asked only once.
	key := t.Test.Name + " " + t.Instance
	asked := t.runner.watched[key]
	t.runner.watched[key] = true
	return !asked && t.Test.Engine == nil && t.Test.Uses(suite.Device) && t.client().adapter.RDMA
}

func (a *attempt) run(ctx context.Context, spec Spec) {
	t, sample := a.group[0], &a.common.Sample
	var probes *prober
	if t.Test.Engine == nil && t.client().cpus != nil {
		probes = t.runner.prober(t.client().host)
		sample.Before = probes.before(ctx, t.pinned())
	}
	sample.At = math.Round(1000*t.runner.Clock().Seconds()) / 1000
	a.out, a.err = Run(ctx, spec)
	if a.err.Of(proc.HostLost) && a.restarts < maxRestarts && t.runner.reconnect(ctx) {
		a.restarts++
		a.run(ctx, spec)
		return
	}
	if a.err == nil && a.out.Client.AdapterIdle && t.Test.Engine == nil {
		t.runner.warn("%s: %s counted no traffic; if both ends ran on one host, they probably used shared memory instead (UCX does unless UCX_TLS forbids it)",
			t.Test.Name, t.client().adapter.UCXName())
	}
	if a.common.Warnings = a.out.Warnings; probes != nil {
		sample.After, a.common.ProbeVersion = probes.take(ctx, t.pinned()), probes.version
		for _, exit := range exitsOf(a.out) {
			sample.ContextSwitches += exit.Switches
		}
	}
}

// outcomes gives those of the targets that the launch reached, which is at
// least the first.
func (a *attempt) outcomes() []Outcome {
	outcomes := shareOut(a.group, a.build, a.out, a.err)
	for i := range outcomes {
		if o, t := &outcomes[i], a.group[i]; o.Err == nil {
			o.Reading = t.reading(a.common, o.Records)
			o.Err = t.noteFiles(a.build, a.out, o.Records)
		}
	}
	return outcomes
}

func (o options) spec(group []*Target, build Build) Spec {
	if group[0].Test.Engine != nil {
		return engineSpec(group, build, o)
	}
	return group[0].commandSpec(build)
}

// endsOf and exitsOf list the client, and then the servers.
func endsOf(spec *Spec) []*Part {
	ends := []*Part{&spec.Client}
	for i := range spec.Servers {
		ends = append(ends, &spec.Servers[i])
	}
	return ends
}

func exitsOf(out Output) []host.Exit { return append([]host.Exit{out.Client}, out.Servers...) }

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
// shows that a build is not the one measured.
func (t *Target) noteFiles(build Build, out Output, records []record.Record) *proc.Failure {
	if _, seen := t.sides[build.Role]; seen {
		return nil
	}
	side := provenance.Side{Role: build.Role, Prefix: build.Prefix, Env: build.Env, Version: out.Version}
	for _, exit := range exitsOf(out) {
		if exit.Files != nil {
			side.Ends = append(side.Ends, *exit.Files)
		} else if exit.Argv != nil {
			side.Ends = append(side.Ends, provenance.Untraced(exit.Argv, exit.Env, build.Prefix))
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
	err := t.runner.files.Add(side)
	for _, other := range t.sides {
		err = cmp.Or(err, t.runner.files.Compare(t.Test.Name, other, side))
	}
	t.runner.launched = append(t.runner.launched, t)
	t.sides[build.Role] = side
	if err != nil {
		return proc.Fail(proc.WrongLibrary, err)
	}
	return nil
}
