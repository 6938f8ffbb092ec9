package perf

import (
	"cmp"
	"strings"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/record"
)

// Progress is the state of a test: one row of ucx_perftest's table.
type Progress struct {
	Final      bool
	Iterations int64
	Percentile float64 // the latency at Test.Percentile, in seconds
	// Recent covers the time since the last Progress, and Overall the whole test.
	Recent, Overall Averages
	// Driver is the driver's name, and what it chose.
	Driver string
}

// Averages are in seconds, bytes a second and messages a second. A ping-pong's
// latency is half a round trip, and both of its messages count.
type Averages struct {
	Latency, Bandwidth, Rate float64
}

func (t *trial) averages(f flow) (a Averages) {
	for _, direction := range f {
		if direction.Seconds > 0 {
			a.Rate += t.kind.legs * float64(direction.Operations) / direction.Seconds
		}
	}
	a.Bandwidth = a.Rate * float64(t.test.Bytes())
	if own := f[0]; own.Operations > 0 {
		a.Latency = own.Seconds * float64(len(t.lanes)) / (t.kind.legs * float64(own.Operations))
	}
	return a
}

// measurement is what the timed part came to. Times are in seconds.
type measurement struct {
	totals
	Averages
	median     float64          // of the latency
	medians    []float64        // of each slice, in the order taken
	singles    native.Histogram // of single iterations, for the tail
	busy       float64          // CPUs, of both ends together
	peakMemory int64            // bytes, of both ends together
}

func (t *trial) measurement(total totals) measurement {
	var d native.Distribution
	for _, l := range t.lanes {
		d = append(d, l.Endpoint)
	}
	return measurement{totals: total, Averages: t.averages(total.overall), median: d.Median() / t.kind.legs, singles: d.Singles()}
}

// percentile gives the latency within which rank percent of the messages arrived.
func (t *trial) percentile(m measurement, rank float64) float64 {
	if rank == 50 {
		return m.median
	}
	return m.singles.Seconds(rank/100) / t.kind.legs
}

func (t *trial) report(m measurement, final bool) {
	if t.Progress != nil {
		t.Progress(Progress{
			Final: final, Iterations: m.iterations(), Percentile: t.percentile(m, cmp.Or(t.test.Percentile, 50)),
			Recent: t.averages(m.recent), Overall: m.Averages,
			Driver: strings.TrimSpace(t.driver.Name + " " + t.lanes[0].Detail()),
		})
	}
}

func (t totals) iterations() int64 { return int64(t.overall[0].Operations + t.overall[1].Operations) }

// methodVersion gives the number that the figures' baselines are stored under.
func (t *trial) methodVersion() int {
	switch {
	case t.test.Count:
		return catalog.CountingMethod
	case t.test.sliced() && t.driver.Name == "tcp" && t.kind.pingPong && t.test.Bytes() <= 1<<10:
		return catalog.SlicedMethod // the revision did not move this median
	case t.test.sliced():
		return catalog.RevisedSlices
	case len(t.lanes) > 0 && t.lanes[0].Revised():
		return catalog.RevisedOneStretch
	}
	return catalog.OneStretchMethod
}

func newLaunch(driver string, method int) *record.Launch {
	return &record.Launch{Engine: record.Version(), Driver: driver, Method: method}
}

func (t *trial) record(metric string, value float64) record.Record {
	return record.Record{
		Format: record.Format, Test: t.test.Name, Size: t.test.RecordSize(),
		Metric: metric, Unit: record.UnitOf(metric), Value: value,
	}
}

// cost gives the record of something that the test used up.
func (t *trial) cost(metric, unit string, value float64) record.Record {
	r := t.record(metric, value)
	r.Unit, r.Better = unit, record.Lower
	return r
}

func (t *trial) primary(value float64) record.Record {
	r := t.record(t.kind.Metric, value)
	if t.test.Count {
		r = t.cost(catalog.Instructions, record.Count, value)
	}
	r.Primary, r.Launch = true, newLaunch(t.driver.Name, t.methodVersion())
	if len(t.lanes) > 0 {
		r.Launch.Libraries = t.driver.Libraries()
	}
	return r
}

// verdict is the one record of a test that has no figures.
func (t *trial) verdict(status record.Status, reason string) []record.Record {
	r := t.primary(0)
	r.Status, r.Reason = status, reason
	return []record.Record{r}
}

func (t *trial) records(m measurement, conditions record.Conditions) []record.Record {
	records := make([]record.Record, 1)
	for _, f := range []struct {
		metric string
		value  float64
	}{
		{latency, m.median}, {bandwidth, m.Bandwidth}, {rate, m.Rate},
		{latency + "_mean", m.Latency},
		{latency + "_p90", t.percentile(m, 90)}, {latency + "_p99", t.percentile(m, 99)},
		{latency + "_p999", t.percentile(m, 99.9)}, {latency + "_max", t.percentile(m, 100)},
	} {
		if f.metric == t.kind.Metric {
			records[0] = t.primary(f.value)
		} else if f.metric != bandwidth || t.test.RecordSize().Known() {
			records = append(records, t.record(f.metric, f.value))
		}
	}
	records = append(records, t.cost(catalog.CPUTime, record.Seconds, m.busy/m.Rate))
	if m.peakMemory > 0 {
		records = append(records, t.cost(catalog.PeakMemory, "B", float64(m.peakMemory)))
	}
	launch := records[0].Launch
	launch.Iterations, launch.Seconds, launch.Conditions = m.iterations(), m.overall[0].Seconds, conditions
	if t.kind.Metric == latency {
		launch.Slices = m.medians
	}
	if t.test.Probe {
		launch.ProbeVersion = native.ProbeVersion
	}
	if t.test.Verify && !t.driver.NoData {
		verified := t.record(record.Faults, 0)
		verified.Status, verified.Reason = record.Verified, "every message was checked"
		records = append(records, verified)
	}
	return records
}
