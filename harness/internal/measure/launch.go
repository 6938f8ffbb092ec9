package measure

import (
	"cmp"
	"context"
	"crypto/rand"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// Launch shares one process of the engine among the targets that can. The machine's
// speed drifts, so the two halves of a pair are kept close in time: engines on this
// machine run at once and take turns, and any other timing runs one after the other.
func (r *Runner) Launch(ctx context.Context, targets []*Target, builds ...Build) [][]Reading {
	// The engine itself gives new pages to the libraries that it loads.
	if len(builds) > 1 && slices.ContainsFunc(targets, func(t *Target) bool { return t.Test.Engine == nil || t.Test.Engine.Builtin() }) {
		r.reloadBuilds()
	}
	readings := make([][]Reading, len(builds))
	for b := range builds {
		readings[b] = make([]Reading, len(targets))
	}
	for _, group := range groups(targets) {
		r.surveyFirst(group, func() {
			for b, attempt := range launchGroup(ctx, group, builds) {
				reached := attempt.readings()
				// The cases after one that crashed get a new process.
				for len(reached) < len(group) {
					reached = append(reached, launchGroup(ctx, group[len(reached):], builds[b:b+1])[0].readings()...)
				}
				for i, t := range group {
					readings[b][slices.Index(targets, t)] = reached[i]
				}
			}
		})
	}
	return readings
}

// attempt is one launch of some targets.
type attempt struct {
	group   []*Target
	build   Build
	common  Reading // what holds for all its cases
	out     Output
	failure *proc.Failure
	// restarts counts the times that another host's death took its own hosts with it.
	restarts int
}

const (
	// maxRestarts allows for the hosts of one step being lost one after the other.
	maxRestarts = 3
	abortLag    = 300 * time.Millisecond
)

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
		if running.Go(func() { a.run(ctx, spec) }); o.turns == "" && !t.Test.Counted {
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
	if !slices.ContainsFunc(a.group, func(t *Target) bool { _, seen := t.sides[a.build.side()]; return !seen }) {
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
	a.out, a.failure = Run(ctx, spec)
	if a.failure.Of(proc.HostLost) && a.restarts < maxRestarts && t.runner.reconnect(ctx) {
		a.restarts++
		a.run(ctx, spec)
		return
	}
	if a.failure.Of(proc.Signalled) {
		// An abort reaches the children before the harness, and is not their fault.
		select {
		case <-ctx.Done():
		case <-time.After(abortLag):
		}
	}
	if a.failure == nil && a.out.Client.AdapterIdle && t.Test.Engine == nil {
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

// readings gives those of the targets that the launch reached, which is at
// least the first.
func (a *attempt) readings() (readings []Reading) {
	for i, part := range shareOut(a.group, a.build, a.out, a.failure) {
		t := a.group[i]
		if part.failure != nil {
			readings = append(readings, Reading{Failure: part.failure, Absent: t.absentProgram(a.build.Prefix, part.failure)})
			continue
		}
		r := t.reading(a.common, part.records)
		r.Failure = t.noteFiles(a.build, a.out, part.records)
		readings = append(readings, r)
	}
	return readings
}

// prefixPath finds the files of a build that a command names, even inside a shell's script.
var prefixPath = regexp.MustCompile(`(?i)\{prefix\}/[\w./+{}-]+`)

// absentProgram gives the file of the build whose absence made a launch fail, or
// "". A failure counts only if it names that file, so a crash never does.
func (t *Target) absentProgram(prefix string, f *proc.Failure) string {
	if !f.Of(proc.NotStarted, proc.Exited) {
		return ""
	}
	named := prefixPath.FindAllString(strings.Join(slices.Concat(t.Test.Command, t.Test.Server), " "), -1)
	for _, path := range suite.Expand(named, map[string]string{suite.Prefix: prefix, suite.Size: t.Size.Digits()}) {
		if _, err := os.Lstat(path); os.IsNotExist(err) && strings.Contains(f.Reason+f.Output, path) {
			return strings.TrimPrefix(filepath.Clean(path), prefix+"/")
		}
	}
	return ""
}

func (o options) spec(group []*Target, build Build) Spec {
	if group[0].Test.Engine != nil {
		return engineSpec(group, build, o)
	}
	return group[0].narrow.apply(group[0].commandSpec(build))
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
	r.Outputs = [][]record.Record{records}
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
	if _, seen := t.sides[build.side()]; seen {
		return nil
	}
	side := provenance.Side{Role: build.Role, Prefix: build.Prefix, Env: build.Env, Kept: build.Kept, Version: out.Version}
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
		// An engine that skipped the test may have loaded neither build.
		if other.Role != side.Role && !allSkipped(records) {
			err = cmp.Or(err, t.runner.files.Compare(t.Test.Name, other, side))
		}
	}
	t.runner.launched = append(t.runner.launched, t)
	t.sides[build.side()] = side
	if err != nil {
		return proc.Fail(proc.WrongLibrary, err)
	}
	return nil
}
