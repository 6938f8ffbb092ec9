package measure

import (
	"cmp"
	"crypto/rand"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// job gives one end of a launch. Of two settings of a variable, the later wins.
func (t *Target) job(build Build, e end, argv, env []string) Part {
	spec := proc.Spec{Argv: argv, Env: slices.Concat(env, t.environment(build, e), build.Env), CPUs: e.cpus}
	job := host.Job{Spec: spec, Prefix: build.Prefix}
	if t.Test.Uses(suite.GPU) {
		job = job.WithGPU(gpuMark, *cmp.Or(e.gpu, new(topo.GPU))) // a lost host has none
	}
	return Part{Host: e.host, Job: job}
}

// divide gives the server one of its host's two CPUs, and the client the other
// of its own, so that they differ even if the hosts are one machine.
func divide(server, client *host.Job) {
	if len(server.CPUs) == 2 {
		server.CPUs = server.CPUs[:1]
	}
	if len(client.CPUs) == 2 {
		client.CPUs = client.CPUs[1:]
	}
}

func (t *Target) commandSpec(build Build) Spec {
	test := t.Test
	spec := Spec{
		Client:  t.job(build, t.client(), t.command(test.Command, build, t.client()), nil),
		Timeout: test.Timeout, Read: format.Options{Format: test.Format, Size: t.Size, Extract: test.Extract},
	}
	if test.Server == nil {
		return spec
	}
	server := t.job(build, t.server(), t.command(test.Server, build, t.server()), nil)
	if server.Job.Mentions(host.Port) {
		spec.Client.Job = spec.Client.Job.Fill(host.Port, ServerPort(0))
	}
	divide(&server.Job, &spec.Client.Job)
	spec.Servers, spec.Habit = []Part{server}, t.habit
	return spec
}

func (t *Target) engineCase(build Build, e end) catalog.Case {
	c := catalog.Case{Params: *t.Test.Engine, Size: t.Size, Counted: t.Test.Counted}
	c.Args = t.expand(c.Args, build, e, e.adapter.Name)
	if _, limited := t.Test.Limits[catalog.PeakMemory]; limited || slices.Contains(t.Test.Metrics, catalog.PeakMemory) {
		c.Metric = catalog.PeakMemory
	}
	return c
}

// engineCommand gives the engine's command at one end, for targets that share a launch.
func engineCommand(targets []*Target, build Build, e end) catalog.Command {
	c := catalog.Command{Engine: targets[0].engine(build), Adapter: e.adapter, Prefix: build.Prefix}
	for _, t := range targets {
		c.Cases = append(c.Cases, t.engineCase(build, e))
	}
	return c
}

// caseAllowance is what each further case of a launch adds to its time-out.
const caseAllowance = 250 * time.Millisecond

func engineSpec(targets []*Target, build Build, o options) Spec {
	t, token := targets[0], rand.Text()
	spec := Spec{Timeout: t.Test.Timeout + time.Duration(len(targets)-1)*caseAllowance, Read: EngineOutput}
	if len(targets) == 1 { // or a case with no size would get the first one's
		spec.Read.Size = t.Size
	}
	allToAll := t.Test.Engine.Test == catalog.AllToAll
	command := func(e end, cpus []int) catalog.Command {
		c := engineCommand(targets, build, e)
		c.Token = token
		switch {
		case t.Test.Spread(): // each rank picks among its own node's CPUs
		case t.Test.OverMPI(): // its ranks spin as they start, so a count too needs every CPU
			if c.CPUs, c.Probe = cpus, o.probe && e.cpus != nil; t.Test.Engine.Ranks > 2 {
				c.CPUs = e.cpus
			}
		case t.Test.Counted && build.Role == Base: // a count takes one CPU, so two builds can count at once
			c.CPUs = cpus[max(0, len(cpus)-1):]
		case t.Test.Counted:
			c.CPUs = cpus[:min(1, len(cpus))]
		case !allToAll || !t.Remote(): // the ranks of an all-to-all test time nothing, and may share a host's CPUs
			c.CPUs, c.Probe = cpus, o.probe && t.client().cpus != nil
		}
		return c
	}
	if !t.Remote() {
		c := command(t.client(), t.pinned())
		if c.Turns, c.FirstTurn = o.turns, o.firstTurn; o.turns != "" {
			spec.Timeout *= 2
		}
		spec.Client = t.job(build, t.client(), c.Loopback(), c.Env())
		return spec
	}
	// An all-to-all test has a rank on every host, and deals any more that it
	// asks for round the hosts again.
	ranks := 2
	if allToAll {
		ranks = max(len(t.ends), t.Test.Engine.Ranks)
	}
	servers := []string{t.server().host.Address}
	for i := range ranks {
		e := t.ends[i%len(t.ends)]
		if i == clientEnd {
			continue
		}
		c := command(e, e.cpus[:min(1, len(e.cpus))])
		if i != serverEnd {
			servers = append(servers, net.JoinHostPort(e.host.Address, "")+ServerPort(len(spec.Servers)))
		}
		spec.Servers = append(spec.Servers, t.job(build, e, c.Server(host.Port), c.Env()))
	}
	e := t.client()
	c := command(e, e.cpus[max(0, len(e.cpus)-1):])
	spec.Client = t.job(build, e, c.Client(host.Port, servers...), c.Env())
	spec.Client.Job = spec.Client.Job.Fill(host.Port, ServerPort(0))
	return spec
}

// engine chooses the engine. Libraries are compared through one engine, but
// where the engine's own transports are under test, so is the build's engine.
func (t *Target) engine(build Build) string {
	if build.Prefix != "" && t.Test.Engine.Builtin() {
		if path, err := exec.LookPath(filepath.Join(build.Prefix, "bin", catalog.Program)); err == nil {
			return path
		}
	}
	return catalog.Program
}
