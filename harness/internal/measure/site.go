// Package measure makes single launches. It places a suite's tests on the
// machine, runs the engine or a command once, and gives the records together
// with the conditions in which they were taken. It judges nothing.
package measure

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// Site is the machine that a run measures on. It makes one launch at a time.
type Site struct {
	Machine *topo.Machine
	Home    Spot // where cases without a device run

	among []int // the CPUs that the user allows; nil for any
	// standIn holds the real CPUs that launches use when Machine is a sysroot,
	// whose CPUs need not exist here.
	standIn []int
	began   time.Time
	load    loadMeter
	prober  prober
	// Witness says what was launched.
	Witness Witness
}

// Spot is a place to measure, and what follows from it.
type Spot struct {
	Device    string
	CPUs      []int // the server's and the client's, or one for both
	Class     string
	Placement topo.Placement
	Rules     []topo.Rule
}

// NewSite describes this machine, or a sysroot. With no CPUs given it picks two.
func NewSite(sysroot string, cpus []int) (*Site, error) {
	machine, err := topo.Load(sysroot)
	if err != nil {
		return nil, err
	}
	s := &Site{Machine: machine, among: cpus, began: time.Now()}
	if s.Home, err = s.spot(nil); err != nil || sysroot == "" {
		return s, err
	}
	here, err := topo.Load("")
	if err != nil {
		return nil, err
	}
	s.standIn, err = here.PickCPUs(nil, nil)
	return s, err
}

func (s *Site) spot(dev *topo.Device) (Spot, error) {
	cpus, err := s.Machine.PickCPUs(s.among, dev)
	if err != nil {
		return Spot{}, err
	}
	spot := Spot{CPUs: cpus, Class: s.Machine.Class, Rules: s.Machine.Rules(cpus, dev)}
	spot.Placement, _ = s.Machine.Place(cpus, dev)
	if dev != nil {
		spot.Device, spot.Class = dev.Name, spot.Class+"+"+dev.Model
	}
	return spot, nil
}

// Target is what one launch runs: a test, at one size, in one spot.
type Target struct {
	Test     *suite.Test
	Size     record.Size
	Instance string
	Spot
	Skip string // if set, why it cannot run here

	site *Site
	far  *farEnds // nil unless the test has hosts
	seen map[string]bool
}

// Targets lists the launches that a test stands for.
func (s *Site) Targets(ctx context.Context, test *suite.Test) ([]*Target, error) {
	places, err := s.places(ctx, test)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", test.Where, err)
	}
	sizes := test.Sizes
	if sizes == nil {
		sizes = []record.Size{{}}
	}
	var targets []*Target
	for _, size := range sizes {
		for _, t := range places {
			t.Test, t.Size, t.site, t.seen = test, size, s, make(map[string]bool)
			targets = append(targets, &t)
		}
	}
	return targets, nil
}

// places gives a Target, still without its test and size, for each adapter.
func (s *Site) places(ctx context.Context, test *suite.Test) ([]Target, error) {
	names := test.Devices
	switch {
	case test.Hosts != nil:
		return s.farPlaces(ctx, test)
	case names == nil:
		return []Target{{Spot: s.Home}}, nil
	case names[0] == suite.AllDevices:
		if names = s.Machine.Devices(); len(names) == 0 {
			return []Target{{Spot: s.Home, Skip: "this machine has no RDMA adapter"}}, nil
		}
	}
	var places []Target
	for _, name := range names {
		t := Target{Spot: s.Home, Instance: name}
		if dev, err := s.Machine.Device(name); err != nil {
			t.Skip = err.Error()
		} else if t.Instance = dev.Name; dev.Down() {
			t.Skip = dev.Name + " has no active port"
		} else if t.Spot, err = s.spot(&dev); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(places, func(other Target) bool { return other.Instance == t.Instance }) {
			places = append(places, t)
		}
	}
	return places, nil
}

// pinned gives the real CPUs of the target's two ends.
func (t *Target) pinned() []int {
	if t.site.standIn != nil {
		return t.site.standIn
	}
	return t.CPUs
}

// allowed gives the real CPUs that the target's processes may use: all that
// --cpus names, so that a command can have more than two.
func (t *Target) allowed() []int {
	if t.site.standIn == nil && t.site.among != nil && t.Device == "" {
		return t.site.among
	}
	return t.pinned()
}

// Hold waits for its turn on the targets' CPUs, and starts the clock. Release
// gives them back, once nothing that was launched is left.
func (s *Site) Hold(ctx context.Context, targets []*Target, waiting func(cpu int)) (release func(), err error) {
	var cpus []int
	for _, t := range targets {
		if t.Skip == "" && t.far == nil {
			cpus = append(cpus, t.allowed()...)
		}
	}
	unlock, err := launch.LockCPUs(ctx, cpus, waiting)
	if err != nil {
		return nil, err
	}
	s.began, s.load = time.Now(), loadMeter{cpus: slices.Compact(slices.Sorted(slices.Values(cpus)))}
	s.load.read()
	return func() {
		launch.Sweep()
		unlock()
	}, nil
}

// Clock gives the time since Hold returned.
func (s *Site) Clock() time.Duration { return time.Since(s.began) }
