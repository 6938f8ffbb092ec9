package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// reached lists the descriptions of the hosts that answered.
func (f *Fleet) reached() []*host.Description {
	var all []*host.Description
	for _, h := range f.hosts {
		if h != nil && h.About != nil {
			all = append(all, h.About)
		}
	}
	return all
}

// typical gives the first of the most hosts that agree on something, and how
// many they are. With no host reached, it is an empty description.
func (f *Fleet) typical(trait func(*host.Description) string) (*host.Description, int) {
	hosts, times := f.reached(), make(map[string]int)
	for _, about := range hosts {
		if trait(about) != "" {
			times[trait(about)]++
		}
	}
	if len(hosts) == 0 {
		return new(host.Description), 0
	}
	about := slices.MaxFunc(hosts, func(a, b *host.Description) int { return times[trait(a)] - times[trait(b)] })
	return about, times[trait(about)]
}

func (f *Fleet) chooseAdapters() error {
	adapters := f.Devices
	if slices.Contains(f.Devices, AllDevices) {
		if adapters = f.commonAdapters(); len(adapters) == 0 && len(f.reached()) > 0 {
			return errors.New("--device all: most hosts have no active RDMA adapter; name network interfaces instead, or leave it out")
		}
	}
	if len(adapters) == 0 {
		adapters = []string{""}
	}
	f.sortLinks(adapters)
	about, _ := f.typical(func(d *host.Description) string { return strings.Join(d.Adapters, ", ") })
	if len(f.Devices) == 0 && len(about.Adapters) > 0 && f.Tests[0].driver(host.Device{}) == "tcp" {
		f.warn("this run is over TCP; add --device all to check the RDMA adapters (%s)", strings.Join(about.Adapters, ", "))
	}
	if slices.ContainsFunc(f.Tests, Test.ownAdapter) {
		f.warn("--test-args chooses the adapter, so its link's rate and its error counters are not checked; use --device NAME or NAME:PORT instead")
	}
	f.warnOfFarCPUs(adapters)
	if _, alike := f.typical(func(d *host.Description) string { return d.Class }); alike < len(f.reached()) {
		f.warn("%d hosts are of another machine class than the %d whose baseline is used", len(f.reached())-alike, alike)
	}
	return nil
}

// warnOfFarCPUs names the hosts on which an adapter has no CPU near it.
func (f *Fleet) warnOfFarCPUs(adapters []string) {
	var warnings []string
	hosts := make(map[string][]string)
	for _, h := range f.hosts {
		for _, name := range adapters {
			if h == nil || h.About == nil {
				continue
			}
			if warning := adapterOf(h.About, name, f.Tests[0]).Warning; warning != "" {
				if hosts[warning] = append(hosts[warning], h.Name); len(hosts[warning]) == 1 {
					warnings = append(warnings, warning)
				}
			}
		}
	}
	for _, warning := range warnings {
		f.warn("on %s, %s", words.List(hosts[warning], 3), warning)
	}
}

// adapterOf gives the adapter that a test uses on a host. Where none is named,
// perftest and verbs take the first.
func adapterOf(about *host.Description, name string, t Test) host.Device {
	if name == "" && len(about.Adapters) > 0 && (t.perftest() || t.Driver == "verbs") {
		name = about.Adapters[0]
	}
	return about.Devices[name]
}

// commonAdapters gives those that at least half of the hosts have, so that a
// host that has lost one fails on it. Of unlike models it keeps the commonest
// and all on InfiniBand, since other Ethernet ports are often not set up for RDMA.
func (f *Fleet) commonAdapters() []string {
	var names []string
	holders, models := make(map[string]int), make(map[string]int)
	for _, about := range f.reached() {
		for _, name := range about.Adapters {
			if holders[name]++; holders[name] == 1 {
				names = append(names, name)
			}
			models[about.Devices[name].Model]++
		}
	}
	var model string
	for _, name := range names {
		if m := f.device(name).Model; models[m] > models[model] {
			model = m
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		switch {
		case 2*holders[name] < len(f.reached()):
			f.warn("%s is left out: only %d of the hosts have it up", name, holders[name])
		case f.device(name).Model != model && f.device(name).Link().LinkLayer != "InfiniBand":
			f.warn("%s is left out: it is a %s, unlike the others; check it with --device %[1]s", name, f.device(name).Model)
		default:
			return false
		}
		return true
	})
}

func (f *Fleet) warn(format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
}

func (f *Fleet) device(name string) host.Device {
	about, _ := f.typical(func(d *host.Description) string { return d.Devices[name].Model })
	return about.Devices[name]
}

// Typical describes a host of the commonest class, which need not be that of
// the machine that the run is started from.
func (f *Fleet) Typical() *host.Description {
	about, _ := f.typical(func(d *host.Description) string { return d.Class })
	return about
}

// Transport gives what a test's figures depend on besides the test itself: the
// engine's driver, and the model of the adapter if one is used.
func (f *Fleet) Transport(t Test) (driver, model string) {
	dev := f.device(t.Links.Adapters[0])
	if driver = t.driver(dev); dev.Model == "" && (t.perftest() || driver == "verbs") {
		about, _ := f.typical(func(d *host.Description) string { return strings.Join(d.Adapters, ",") })
		if len(about.Adapters) > 0 {
			dev = about.Devices[about.Adapters[0]]
		}
	}
	if t.UsesGPU() && dev.Binding.GPU != nil {
		return driver, dev.Model + "+" + dev.Binding.GPU.Model
	}
	return driver, dev.Model
}

// Program describes a test's program as most hosts have it.
func (f *Fleet) Program(t Test) host.Program {
	about, _ := f.typical(func(d *host.Description) string { return d.Programs[t.Program()].Version })
	return about.Programs[t.Program()]
}

// Unfit gives the reason why each host cannot run a test, for those that were
// reached and cannot. Figures from different versions are not comparable.
func (f *Fleet) Unfit(t Test) map[int]string {
	want, others := f.Program(t).Version, "the other hosts have"
	if t.Program() == catalog.Program {
		want, others = record.Version(), "this run is of"
	}
	unfit := make(map[int]string)
	for i, h := range f.hosts {
		if h != nil && h.Lost() != nil && (h.Lost().NoAgent || h.Lost().OtherRelease) {
			unfit[i] = h.Lost().Cause
		}
		if h == nil || h.About == nil {
			continue
		}
		switch program := h.About.Programs[t.Program()]; {
		case h.About.Version != record.Version():
			unfit[i] = fmt.Sprintf("has wiregauge version %s, but this run is of %s", h.About.Version, record.Version())
		case h.About.Error != "" || program.Error != "":
			unfit[i] = cmp.Or(h.About.Error, program.Error)
		case t.UsesGPU() && h.About.Default.GPU == nil:
			unfit[i] = "has no GPU, which " + gpuPlaceholder + " in --test-args needs"
		case program.Version != want:
			unfit[i] = fmt.Sprintf("has %s in version %s, but %s %s", program.Path, program.Version, others, want)
		}
	}
	return unfit
}
