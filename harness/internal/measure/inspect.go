package measure

import (
	"context"
	"slices"
	"strconv"
	"time"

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
	// EngineTime is how long an engine: test measures for.
	EngineTime time.Duration
	Trace      bool // find the libraries that are loaded
}

// Inspection is what a launch with a hook gave.
type Inspection struct {
	Records   []record.Record
	Ends      []Ran // the client first
	Libraries []record.Library
}

// Ran is one program of a launch, without the hook's changes.
type Ran struct {
	End, Host       string
	Argv, Env       []string
	CPUs            []int
	Stderr, Trailer []byte
}

// Inspect makes a launch that is no evidence: it takes no probe, and the run
// keeps no note of it. A failure comes with the Ends.
func (t *Target) Inspect(ctx context.Context, build Build, hook Hook) (Inspection, *proc.Failure) {
	spec := options{}.spec([]*Target{t}, build)
	ends := endsOf(&spec)
	var flags []string
	if t.Test.Engine != nil && t.Test.Engine.Test != catalog.AllToAll && hook.EngineTime > 0 {
		flags = []string{"--iterations", "0", "--duration", hook.EngineTime.String()}
	}
	for _, e := range ends {
		job := &e.Job
		job.Env, job.Trace, job.Wrapper, job.Trailer = slices.Concat(job.Env, hook.Env), hook.Trace, hook.Wrapper, hook.Trailer
		job.Argv = slices.Concat(job.Argv, flags)
	}
	out, err := Run(ctx, spec)
	inspection := Inspection{Records: out.Records}
	for i, exit := range exitsOf(out) {
		if exit.Argv == nil {
			continue
		}
		inspection.Ends = append(inspection.Ends, Ran{
			End: endName(i), Host: ends[i].Host.Name, Argv: exit.Argv[:len(exit.Argv)-len(flags)], Env: exit.Env[:len(exit.Env)-len(hook.Env)],
			CPUs: ends[i].Job.CPUs, Stderr: exit.Stderr, Trailer: exit.Trailer,
		})
		if exit.Files != nil {
			inspection.Libraries = provenance.Merge(inspection.Libraries, exit.Files.Loaded())
		}
	}
	return inspection, err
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
