package measure

import (
	"context"
	"slices"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
	"github.com/wiregauge/wiregauge/harness/internal/pair"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// Hook changes a launch, so that it can be looked into. All of it is optional.
// An end is "client" or "server".
type Hook struct {
	Env []string // for both ends; it overrides every other setting
	// Wrap gives the command that runs in an end's place.
	Wrap func(end string, argv []string) []string
	// Started is told the process id of an end on this machine, which is also its group's.
	Started func(end string, pid int)
	Trace   bool // find the libraries that are loaded
}

// Inspection is what a launch with a hook gave.
type Inspection struct {
	Records   []record.Record
	Ends      []Ran // the client first
	Libraries []record.Library
}

// Ran is one program of a launch. Argv and Env are without the hook's changes.
type Ran struct {
	End, Host      string
	Argv, Env      []string
	CPUs           []int
	Stdout, Stderr []byte
	Seconds        float64
}

// Inspect makes a launch that is no evidence: it takes no probe, and the run
// keeps no note of it. Any error is a *pair.Failure, and comes with the Ends.
func (t *Target) Inspect(ctx context.Context, build Build, hook Hook) (Inspection, error) {
	spec := specOf([]*Target{t}, build, false)
	ends := endsOf(&spec)
	for i, e := range ends {
		hook.apply(endName(i), e)
	}
	out, err := pair.Run(ctx, spec)
	inspection := Inspection{Records: out.Records}
	for i, exit := range exitsOf(out) {
		if exit.Argv == nil {
			continue
		}
		inspection.Ends = append(inspection.Ends, Ran{
			End: endName(i), Host: ends[i].Host.Name, Argv: exit.Argv, Env: exit.Env[:len(exit.Env)-len(hook.Env)],
			CPUs: ends[i].Job.CPUs, Stdout: exit.Stdout, Stderr: exit.Stderr, Seconds: exit.Elapsed.Seconds(),
		})
		if exit.Files != nil {
			inspection.Libraries = provenance.Merge(inspection.Libraries, exit.Files.Loaded())
		}
	}
	return inspection, err
}

func endName(i int) string {
	if i == 0 {
		return "client"
	}
	return "server"
}

func (h Hook) apply(name string, e *pair.End) {
	e.Job.Env, e.Job.Trace = slices.Concat(e.Job.Env, h.Env), h.Trace
	if h.Wrap != nil {
		argv := slices.Clone(e.Job.Argv)
		if path, err := launch.Engine(); err == nil && argv[0] == catalog.Program {
			argv[0] = path // a wrapper would look for it only on PATH
		}
		e.Job.Wrapper = h.Wrap(name, argv)
	}
	if h.Started != nil && e.Host.IsHere() {
		e.Started = func(pid int) { h.Started(name, pid) }
	}
}
