package measure

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
)

// probeLife is how long the reading after one launch serves as the reading
// before the next.
const probeLife = 20 * time.Millisecond

// prober takes the reference probe around commands. The engine takes its own.
type prober struct {
	version int
	failure error // once set, no more probes are tried
	last    record.Probe
	cpus    []int
	at      time.Time
}

func (p *prober) before(ctx context.Context, cpus []int) record.Probe {
	if slices.Equal(cpus, p.cpus) && time.Since(p.at) < probeLife {
		return p.last
	}
	return p.take(ctx, cpus)
}

func (p *prober) take(ctx context.Context, cpus []int) record.Probe {
	if p.failure != nil {
		return record.Probe{}
	}
	launched, err := probe(ctx, cpus)
	if err != nil && p.version == 0 && ctx.Err() == nil {
		p.failure = err
	}
	p.last, p.cpus, p.at = launched.Before, cpus, time.Now()
	p.version = max(p.version, launched.ProbeVersion)
	return p.last
}

func probe(ctx context.Context, cpus []int) (record.Launch, error) {
	engine, err := launch.Engine()
	if err != nil {
		return record.Launch{}, err
	}
	out := launch.Run(ctx, launch.Spec{
		Argv: []string{engine, "--probe-only", "--json", "-c", topo.FormatCPUList(cpus)}, CPUs: cpus, Timeout: time.Minute,
	})
	var r record.Record
	if json.NewDecoder(bytes.NewReader(out.Stdout)).Decode(&r) != nil || r.Launch == nil {
		return record.Launch{}, failed("the probe", out, r.Reason)
	}
	return *r.Launch, nil
}

// Warnings says what the site could not do.
func (s *Site) Warnings() []string {
	warnings := slices.Clone(s.Witness.warnings)
	if s.prober.failure != nil {
		warnings = append(warnings, "commands ran without the reference probe, so the machine's state is unknown: "+s.prober.failure.Error())
	}
	return warnings
}
