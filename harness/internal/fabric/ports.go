package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// port is what a host's kernel says of one adapter, around a test's traffic.
type port struct {
	host.Device
	rises     []topo.Rise
	usualRate float64 // of that adapter on the other hosts
}

// ports holds a test's ports by host and adapter. A host that did not answer has none.
type ports struct {
	hosts []string
	of    [][]port
}

func comparePorts(hosts []string, before, after [][]host.Device) ports {
	p := ports{hosts, make([][]port, len(hosts))}
	rates := make(map[int][]float64)
	for h, devices := range before {
		for adapter, dev := range devices {
			one := port{Device: dev}
			if one.Counters = (topo.Counters{}); after[h] != nil && len(dev.Counters.Errors) > 0 {
				one.Counters = after[h][adapter].Counters
			}
			one.rises = one.Counters.Since(dev.Counters)
			if p.of[h] = append(p.of[h], one); one.rate() > 0 {
				rates[adapter] = append(rates[adapter], one.rate())
			}
		}
	}
	for adapter, all := range rates {
		slices.Sort(all)
		for _, own := range p.of {
			if own != nil {
				own[adapter].usualRate = all[len(all)/2]
			}
		}
	}
	return p
}

// mergeWithJournal joins what rose in this run to what the journal has from the run that it
// resumes, whose readings still count.
func (p ports) mergeWithJournal(j *journal, test string) error {
	var fresh []portRise
	for h, own := range p.of {
		for adapter, one := range own {
			for _, rise := range one.rises {
				fresh = append(fresh, portRise{Host: h, Adapter: adapter, Rise: rise})
			}
		}
	}
	for _, earlier := range j.rises[test] {
		if earlier.Host < len(p.of) && earlier.Adapter < len(p.of[earlier.Host]) {
			one := &p.of[earlier.Host][earlier.Adapter]
			one.rises = append(one.rises, earlier.Rise)
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	return j.add(journalEntry{roundID: roundID{Test: test}, Rises: fresh})
}

// rate is 0 where the port has no true one.
func (p port) rate() float64 {
	if p.Emulated || p.Error != "" {
		return 0
	}
	return p.Link().BytesPerSecond()
}

// linkFaults says where a port's links have trained below their rate.
func (p port) linkFaults() (faults []string) {
	if p.rate() > 0 && p.rate() < p.usualRate {
		faults = append(faults, fmt.Sprintf("its link trained at %s, and its peers' at %s", words.LinkRate(p.rate()), words.LinkRate(p.usualRate)))
	}
	if shortfall := p.PCIe.Shortfall(); shortfall != "" {
		faults = append(faults, shortfall)
	}
	return faults
}

func risesText(rises []topo.Rise) string {
	texts := make([]string, len(rises))
	for i, rise := range rises {
		texts[i] = rise.String()
	}
	return strings.Join(texts, ", ")
}

func (p ports) name(h int, one port) string {
	return cmp.Or(one.Name, "the interface") + " of " + p.hosts[h]
}

// remarks gives a line for each fault of a host's ports.
func (p ports) remarks(h int) (lines []string) {
	for _, one := range p.of[h] {
		for _, fault := range one.linkFaults() {
			lines = append(lines, p.name(h, one)+": "+fault)
		}
		if len(one.rises) > 0 {
			lines = append(lines, p.name(h, one)+": error counters rose during the test: "+risesText(one.rises))
		}
	}
	return lines
}

// attach adds the remarks to a host's facts. A link that went down fails it,
// however fast the link was in between.
func (p ports) attach(f *gate.Facts, h int) {
	f.Evidence = append(f.Evidence, p.remarks(h)...)
	down := cause.Cause{Kind: cause.LinkWentDown}
	for _, one := range p.of[h] {
		if slices.ContainsFunc(one.rises, topo.Rise.Flapped) {
			down.Names = append(down.Names, p.name(h, one))
		}
	}
	switch {
	case down.Names == nil:
	case f.Event.Is(cause.PartCorrupt):
		f.Evidence = append(f.Evidence, report.Sentence(down))
	case f.Cause.Is(cause.PartSlow):
		down.Because, down.Output = new(f.Cause), f.Cause.Output
		f.Event = down
	default:
		f.Event = down
	}
}

// warnings tells of each fault once, with all the ports that have it, since a
// host that passes is not read about.
func (p ports) warnings() (warnings []string) {
	var faults []string
	names := make(map[string][]string)
	for h, own := range p.of {
		for _, one := range own {
			found := one.linkFaults()
			if len(one.rises) > 0 {
				found = append(found, "error counters rose during the test; the host's case says which")
			}
			if full := one.Counters.Saturated(); len(full) > 0 {
				found = append(found, strings.Join(full, ", ")+" can count no higher, so new errors go unseen; 'perfquery -R' clears the counters")
			} else if len(one.Counters.Errors) == 0 && one.Error == "" {
				found = append(found, "no error counter can be read, so a link that flaps would go unseen")
			}
			for _, fault := range found {
				if names[fault] = append(names[fault], p.name(h, one)); len(names[fault]) == 1 {
					faults = append(faults, fault)
				}
			}
		}
	}
	for _, fault := range faults {
		warnings = append(warnings, words.List(names[fault], 3)+": "+fault)
	}
	return warnings
}

// portFigures gives each port's figures, for monitoring.
func (d diagnosed) portFigures() (figures []result.Port) {
	values := make(map[flow.End][]float64)
	for _, r := range d.fabric.Readings {
		for _, end := range r.Ends() {
			if r.Failure == nil {
				values[end] = append(values[end], d.credited(r))
			}
		}
	}
	median := func(end flow.End) float64 {
		if len(values[end]) == 0 {
			return 0
		}
		return stats.Median(values[end])
	}
	for h, own := range d.ports.of {
		for adapter, one := range own {
			figure := result.Port{
				ID: d.blank.ID, Host: d.Plan.Hosts[h], Adapter: cmp.Or(d.fabric.Adapters[adapter], one.Name), Metric: d.blank.Metric, LinkRate: one.rate(),
				Sends: median(flow.End{Host: h, Adapter: adapter}), Receives: median(flow.End{Host: h, Adapter: adapter, Receives: true}),
				Errors: make(map[string]uint64),
			}
			for _, rise := range one.rises {
				figure.Errors[rise.Name] += rise.By
			}
			figures = append(figures, figure)
		}
	}
	return figures
}

// credited gives a reading as it was judged: a flow that shared an end with
// others is corrected for that.
func (d diagnosed) credited(r flow.Reading) float64 { return r.Value * max(1, d.Credit[r.Others]) }
