package layout

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

const (
	period = 251 * time.Microsecond // a prime, to stay out of step with a loop
	// Pairs are launched until the builds' own code has enoughSamples.
	enoughSamples, mostPairs = 400, 8
	// engineTime is how long the engine measures for. Its usual launch is mostly set-up.
	engineTime = 50 * time.Millisecond
)

// sampler finds where the cases of one plan spend their time.
type sampler struct {
	plan  *gate.Plan
	table *symbols.Table
	// Cases that cannot be launched apart share their samples.
	known    map[launch]*profile
	compiled map[string]bool // by prefix
}

type launch struct {
	target *measure.Target
	base   string
}

func newSampler(plan *gate.Plan, table *symbols.Table) *sampler {
	return &sampler{plan, table, make(map[launch]*profile), make(map[string]bool)}
}

// hotCodeOf gives the code in which a case spends its time, or nil if that has changed,
// or is no part of the builds.
func (s *sampler) hotCodeOf(ctx context.Context, f *gate.Facts) (hotCode, error) {
	var builds [2]measure.Build
	var target *measure.Target
	_, builds[candidate] = s.plan.Builds()
	target, builds[base] = s.plan.TargetOf(&f.Subject)
	at := prefixes{builds[base].Prefix, builds[candidate].Prefix}
	if target == nil || at[base] == at[candidate] || !s.isCompiled(at[base]) || !s.isCompiled(at[candidate]) {
		return nil, nil
	}
	key := launch{target, at[base]}
	if p := s.known[key]; p != nil {
		return p.hotCode()
	}
	release, err := s.plan.Lock(ctx, target)
	if err != nil {
		return nil, err
	}
	defer release()

	request := observe.Request{Period: period, MayPause: true}
	hook := measure.Hook{Wrapper: request.Arguments(), Trailer: observe.Trailer, EngineMessages: f.MessagesIn(engineTime, &f.Subject)}
	p := newProfile(s.table, at)
	for pair := 0; pair < mostPairs && p.total < enoughSamples; pair++ {
		for side, build := range builds {
			inspection, failure := target.Inspect(ctx, build, hook)
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			} else if failure != nil {
				return nil, fmt.Errorf("an extra launch of the %s build failed: %w", build.Role, failure)
			}
			if err := p.addLaunch(side, inspection); err != nil {
				return nil, err
			}
		}
	}
	s.known[key] = p
	return p.hotCode()
}

func (p *profile) addLaunch(side int, inspection measure.Inspection) error {
	for _, end := range inspection.Ends {
		o, err := observe.Read(end.Trailer)
		if err != nil {
			return fmt.Errorf("the %s was not observed: %w", end.End, err)
		}
		if o.NoSamples != "" && o.Samples == nil {
			p.blind = errors.New(o.NoSamples)
		}
		p.add(side, o)
	}
	return nil
}

// isCompiled reports whether a prefix holds any machine code. Scripts have no layout, so
// they are spared the launches.
func (s *sampler) isCompiled(prefix string) bool {
	found, known := s.compiled[prefix]
	if known || prefix == "" {
		return found
	}
	_ = filepath.WalkDir(provenance.Resolve(prefix), func(path string, d fs.DirEntry, err error) error {
		if found = err == nil && d.Type().IsRegular() && isELF(path); found {
			return fs.SkipAll
		}
		return nil
	})
	s.compiled[prefix] = found
	return found
}

func isELF(path string) bool {
	f, err := elf.Open(path)
	if err == nil {
		f.Close()
	}
	return err == nil
}
