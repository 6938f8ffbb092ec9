package fabric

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
func (f *fleet) reached() []*host.Description {
	var all []*host.Description
	for _, h := range f.hosts {
		if h != nil && h.About != nil {
			all = append(all, h.About)
		}
	}
	return all
}

// mostCommon describes the first of the most hosts that agree on something. With no
// host reached, the description is empty.
func (f *fleet) mostCommon(trait func(*host.Description) string) *host.Description {
	hosts, times := f.reached(), make(map[string]int)
	for _, about := range hosts {
		if trait(about) != "" {
			times[trait(about)]++
		}
	}
	if len(hosts) == 0 {
		return new(host.Description)
	}
	return slices.MaxFunc(hosts, func(a, b *host.Description) int { return times[trait(a)] - times[trait(b)] })
}

// These are traits for mostCommon.
func classOf(d *host.Description) string    { return d.Class }
func adaptersOf(d *host.Description) string { return strings.Join(d.Adapters, ", ") }

func (f *fleet) chooseAdapters(devices []string) error {
	adapters := devices
	if slices.Contains(devices, AllDevices) {
		if adapters = f.commonAdapters(); len(adapters) == 0 && len(f.reached()) > 0 {
			return errors.New("--device all: most hosts have no active RDMA adapter; name network interfaces instead, or leave it out")
		}
	}
	if len(adapters) == 0 {
		adapters = []string{""}
	}
	f.sortLinks(adapters)
	if rdma := adaptersOf(f.mostCommon(adaptersOf)); len(devices) == 0 && rdma != "" && f.Tests[0].driver(host.Device{}) == "tcp" {
		f.warn("this run is over TCP; add --device all to check the RDMA adapters (%s)", rdma)
	}
	if slices.ContainsFunc(f.Tests, Test.ownAdapter) {
		f.warn("--test-args chooses the adapter, so its link's rate and its error counters are not checked; use --device NAME or NAME:PORT instead")
	}
	f.warnOfFarCPUs(adapters)
	class := f.mostCommon(classOf).Class
	if others := len(slices.DeleteFunc(f.reached(), func(d *host.Description) bool { return d.Class == class })); others > 0 {
		f.warn("%d hosts are of another machine class than the %d whose baseline is used", others, len(f.reached())-others)
	}
	return nil
}

// warnOfFarCPUs names the hosts on which an adapter has no CPU near it.
func (f *fleet) warnOfFarCPUs(adapters []string) {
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
func (f *fleet) commonAdapters() []string {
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

func (f *fleet) warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

func (f *fleet) device(name string) host.Device {
	about := f.mostCommon(func(d *host.Description) string { return d.Devices[name].Model })
	return about.Devices[name]
}

// transport gives what a test's figures depend on besides the test itself: the
// engine's driver, and the model of the adapter if one is used.
func (f *fleet) transport(t Test) (driver, model string) {
	dev := f.device(t.Links.Adapters[0])
	if driver = t.driver(dev); dev.Model == "" && (t.perftest() || driver == "verbs") {
		about := f.mostCommon(adaptersOf)
		if len(about.Adapters) > 0 {
			dev = about.Devices[about.Adapters[0]]
		}
	}
	if t.usesGPU() && dev.Binding.GPU != nil {
		return driver, dev.Model + "+" + dev.Binding.GPU.Model
	}
	return driver, dev.Model
}

// program describes a test's program as most hosts have it.
func (f *fleet) program(t Test) host.Program {
	about := f.mostCommon(func(d *host.Description) string { return d.Programs[t.program()].Version })
	return about.Programs[t.program()]
}

// whyCannotRun gives the reason why each host cannot run a test, for those that were
// reached and cannot. Figures from different versions are not comparable.
func (f *fleet) whyCannotRun(t Test) map[int]string {
	want, others := f.program(t).Version, "the other hosts have"
	if t.program() == catalog.Program {
		want, others = record.Version(), "this run is of"
	}
	reasons := make(map[int]string)
	for i, h := range f.hosts {
		if h != nil && h.Lost() != nil && (h.Lost().NoAgent || h.Lost().OtherRelease) {
			reasons[i] = h.Lost().Cause
		}
		if h == nil || h.About == nil {
			continue
		}
		switch program := h.About.Programs[t.program()]; {
		case h.About.Version != record.Version():
			reasons[i] = fmt.Sprintf("has wiregauge version %s, but this run is of %s", h.About.Version, record.Version())
		case h.About.Error != "" || program.Error != "":
			reasons[i] = cmp.Or(h.About.Error, program.Error)
		case t.usesGPU() && h.WhyNoGPU(h.About.Default.GPU) != "":
			reasons[i] = "cannot fill in " + gpuPlaceholder + ": it " + h.WhyNoGPU(h.About.Default.GPU)
		case program.Version != want:
			reasons[i] = fmt.Sprintf("has %s in version %s, but %s %s", program.Path, program.Version, others, want)
		}
	}
	return reasons
}
