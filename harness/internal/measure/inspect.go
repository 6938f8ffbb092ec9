package measure

import (
	"context"
	"slices"
	"strconv"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// Hook changes a launch, so that it can be looked into. All of it is optional.
type Hook struct {
	Env []string // for every end; it overrides all other settings
	// Wrapper and Trailer are those of each end's [host.Job].
	Wrapper []string
	Trailer string
	// EngineMessages replaces the length of an engine: test, and of a narrowed sweep.
	// It is a count and not a time, so that the pauses between slices weigh the same in
	// both builds, and so that the engine keeps to the number of slices of a short launch.
	EngineMessages int
	Trace          bool // find the libraries that are loaded
}

// Inspection is what a launch with a hook gave.
type Inspection struct {
	Records   []record.Record
	Ends      []Ran // the client first
	Libraries []record.Library
	// Messages is how many the launch sent, where the hook set the engine's length. Other
	// tools do not say how many they send to warm up.
	Messages int64
}

// Ran is one program of a launch, without the hook's wrapper and environment.
type Ran struct {
	End, Host       string
	Argv, Env       []string
	CPUs            []int
	Stderr, Trailer []byte
}

// Inspect makes a launch that is no evidence: it takes no probe, and the run
// keeps no note of it. A failure comes with the Ends. Once a narrowed launch has
// failed or lacked its case, the whole one takes its place.
func (t *Target) Inspect(ctx context.Context, build Build, hook Hook) (Inspection, *proc.Failure) {
	n := t.narrow
	if n == nil {
		return t.inspect(ctx, build, hook)
	}
	if !n.failed {
		inspection, failure := t.inspect(ctx, build, hook)
		var complete bool
		if inspection.Records, complete = n.Find(inspection.Records); failure == nil && complete || ctx.Err() != nil {
			return inspection, failure
		}
		n.failed = true
	}
	return n.whole.inspect(ctx, build, hook)
}

func (t *Target) inspect(ctx context.Context, build Build, hook Hook) (Inspection, *proc.Failure) {
	counted := t.withMessages(hook.EngineMessages)
	spec := options{}.spec([]*Target{counted}, build)
	ends := endsOf(&spec)
	for _, e := range ends {
		job := &e.Job
		job.Env, job.Trace, job.Wrapper, job.Trailer = slices.Concat(job.Env, hook.Env), hook.Trace, hook.Wrapper, hook.Trailer
	}
	out, err := Run(ctx, spec)
	inspection := Inspection{Records: out.Records}
	if counted.Test != t.Test && len(out.Records) > 0 && out.Records[0].Launch != nil {
		inspection.Messages = out.Records[0].Launch.Iterations * int64(t.Test.Engine.Kind().Legs())
	}
	for i, exit := range exitsOf(out) {
		if exit.Argv == nil {
			continue
		}
		inspection.Ends = append(inspection.Ends, Ran{
			End: endName(i), Host: ends[i].Host.Name, Argv: exit.Argv, Env: exit.Env[:len(exit.Env)-len(hook.Env)],
			CPUs: ends[i].Job.CPUs, Stderr: exit.Stderr, Trailer: exit.Trailer,
		})
		if exit.Files != nil {
			inspection.Libraries = provenance.Merge(inspection.Libraries, exit.Files.Loaded())
		}
	}
	return inspection, err
}

// Try makes a launch that is no evidence, and gives all that it printed.
func (t *Target) Try(ctx context.Context, build Build) (Output, *proc.Failure) {
	return Run(ctx, options{}.spec([]*Target{t}, build))
}

// withMessages gives a target that sends about so many messages. Any but a
// narrowed one, or a timed test of the engine, stays as it is.
func (t *Target) withMessages(wanted int) *Target {
	if t.narrow != nil {
		changed, narrow := *t, *t.narrow
		changed.narrow, narrow.messages = &narrow, wanted
		return &changed
	}
	if wanted <= 0 || t.Test.Engine == nil || t.Test.Engine.Test == catalog.AllToAll {
		return t
	}
	params := *t.Test.Engine
	params.Duration = 0
	params.Iterations = max(wanted/params.Kind().Legs(), 1)
	// The messages of a warm-up would be profiled, but not counted.
	params.Args = slices.Concat(params.Args, []string{"--warmup", "0"})
	test := *t.Test
	test.Engine = &params
	changed := *t
	changed.Test = &test
	return &changed
}

func endName(i int) string {
	switch i {
	case 0:
		return "client"
	case 1:
		return "server"
	}
	return "server " + strconv.Itoa(i)
}
