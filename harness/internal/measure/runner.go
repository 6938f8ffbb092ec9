package measure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/kept"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// Binding is the adapter and the CPUs of a launch, and what follows from them.
type Binding = host.Binding

// Runner is the Launcher that starts real programs, one launch at a time.
type Runner struct {
	Machine *topo.Machine
	Default Binding // of the cases that have no device

	here    *host.Host
	far     map[string]*host.Host // by launcher and name
	dialled []dialled
	among   []int // the CPUs that the user allows; nil for any
	// realCPUs holds the CPUs that launches use when Machine is a sysroot, whose
	// own need not exist here.
	realCPUs []int

	claims  map[*host.Host][]int // the CPUs to lock
	held    []func()             // each gives one host's back
	waiting func(what string)

	began      time.Time
	nextReload time.Duration
	load       loadMeter
	probers    map[*host.Host]*prober
	files      provenance.Log
	launched   []*Target
	watched    map[string]bool // the tests on one host whose adapter has been checked
	warnings   []string

	surveyed *string            // the candidate's prefix, once Survey has been called
	checkout *kept.Checkout     // nil until it is needed
	trees    map[string]scanned // by prefix
}

// NewRunner describes this machine, or a sysroot. With no CPUs given it picks two.
func NewRunner(sysroot string, cpus []int) (*Runner, error) {
	machine, err := topo.Load(sysroot)
	if err != nil {
		return nil, err
	}
	r := &Runner{
		Machine: machine, among: cpus, began: time.Now(),
		here: host.Here(), far: make(map[string]*host.Host), probers: make(map[*host.Host]*prober),
		watched: make(map[string]bool), trees: make(map[string]scanned),
	}
	if r.Default, err = host.Bind(machine, cpus, nil); err != nil || sysroot == "" {
		return r, err
	}
	actual, err := topo.Load("")
	if err != nil {
		return nil, err
	}
	r.realCPUs, err = actual.PickCPUs(nil, nil)
	return r, err
}

// Close disconnects the hosts that Targets has reached, and ends whatever a
// launch has left behind.
func (r *Runner) Close() {
	host.CloseAll(slices.Collect(maps.Values(r.far)))
	clear(r.far)
	r.dialled = nil
	proc.Sweep()
}

// Lock waits for this run's turn on the targets' CPUs, and starts the clock.
// Release gives them back.
func (r *Runner) Lock(ctx context.Context, targets []*Target, waiting func(what string)) (release func(), err error) {
	r.claims, r.waiting = make(map[*host.Host][]int), waiting
	for _, t := range targets {
		for _, end := range t.ends {
			if t.Skip == "" && end.cpus != nil {
				r.claims[end.host] = append(r.claims[end.host], end.cpus...)
			}
		}
	}
	if err := r.relock(ctx); err != nil {
		return nil, err
	}
	r.began, r.load = time.Now(), newLoadMeter(slices.Compact(slices.Sorted(slices.Values(r.claims[r.here]))))
	return func() {
		if len(r.far) == 0 { // a sweep would kill the launchers of other hosts
			proc.Sweep()
		}
		r.unlock()
	}, nil
}

// relock takes all the locks anew. Every run takes its hosts in the same order,
// so that no two deadlock.
func (r *Runner) relock(ctx context.Context) error {
	r.unlock()
	for _, h := range slices.SortedFunc(maps.Keys(r.claims), func(a, b *host.Host) int { return cmp.Compare(hostname(a), hostname(b)) }) {
		unlock, err := h.Lock(ctx, r.claims[h], func(cpu int) {
			if h.IsHere() {
				r.waiting(fmt.Sprintf("CPU %d", cpu))
			} else {
				r.waiting(fmt.Sprintf("CPU %d of %s", cpu, h.Name))
			}
		})
		if err == nil {
			r.held = append(r.held, unlock)
		} else if h.Lost() == nil { // a lost host fails only its own tests
			r.unlock()
			return err
		}
	}
	return nil
}

func (r *Runner) unlock() {
	for _, unlock := range r.held {
		unlock()
	}
	r.held = nil
}

func hostname(h *host.Host) string {
	if h.About != nil {
		return h.About.Hostname
	}
	name, _ := os.Hostname()
	return name
}

// Clock gives the time since Lock returned.
func (r *Runner) Clock() time.Duration { return time.Since(r.began) }

// Setting describes this machine, and what has been launched.
func (r *Runner) Setting() Setting {
	used := slices.ContainsFunc(r.launched, func(t *Target) bool {
		for _, s := range t.sides {
			if !s.Kept && !s.UsesBuild() {
				return false
			}
		}
		return slices.ContainsFunc(slices.Collect(maps.Values(t.sides)), func(s provenance.Side) bool { return s.Role == Candidate })
	})
	return Setting{r.Machine, r.Default, r.files.Programs, used, slices.Concat(r.warnings, r.files.Warnings())}
}

func (r *Runner) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}
