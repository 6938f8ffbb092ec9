package measure

import (
	"context"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// probeLife is how long the reading after one launch serves as the reading
// before the next.
const probeLife = 20 * time.Millisecond

// prober takes the reference probe on one host, around commands. The engine
// takes its own.
type prober struct {
	runner  *Runner
	host    *host.Host
	version int
	broken  bool // once set, no more probes are tried
	last    record.Probe
	cpus    []int
	at      time.Time
}

func (r *Runner) prober(h *host.Host) *prober {
	if r.probers[h] == nil {
		r.probers[h] = &prober{runner: r, host: h}
	}
	return r.probers[h]
}

func (p *prober) before(ctx context.Context, cpus []int) record.Probe {
	if slices.Equal(cpus, p.cpus) && time.Since(p.at) < probeLife {
		return p.last
	}
	return p.take(ctx, cpus)
}

func (p *prober) take(ctx context.Context, cpus []int) record.Probe {
	if p.broken {
		return record.Probe{}
	}
	job := host.Job{Spec: proc.Spec{Argv: catalog.Command{Engine: catalog.Program, CPUs: cpus}.ProbeOnly(), CPUs: cpus}}
	out, err := Run(ctx, Spec{Client: Part{Host: p.host, Job: job}, Timeout: time.Minute, Read: EngineOutput})
	p.last, p.cpus, p.at = record.Probe{}, cpus, time.Now()
	switch {
	case err == nil && out.Records[0].Launch != nil:
		p.last, p.version = out.Records[0].Launch.Before, out.Records[0].Launch.ProbeVersion
	case err != nil && p.version == 0 && ctx.Err() == nil && p.host.Lost() == nil:
		p.broken = true
		p.runner.warn("commands ran without the reference probe, so the machine's state is unknown: %v", err)
	}
	return p.last
}
