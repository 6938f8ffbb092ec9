package perf

import (
	"cmp"
	"strings"

	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/record"
)

// method changes when figures stop being comparable with earlier ones.
const method = 1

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

// legs is the number of messages, one after another, in an iteration.
func (t *trial) legs() float64 {
	if t.kind.pingPong {
		return 2
	}
	return 1
}

func (t *trial) averages(f flow) (a Averages) {
	for _, direction := range f {
		if direction.Seconds > 0 {
			a.Rate += t.legs() * float64(direction.Operations) / direction.Seconds
		}
	}
	a.Bandwidth = a.Rate * float64(t.test.Bytes())
	if own := f[0]; own.Operations > 0 {
		a.Latency = own.Seconds * float64(len(t.lanes)) / (t.legs() * float64(own.Operations))
	}
	return a
}

// figures describe the distribution of the latency, in seconds.
type figures struct {
	median, percentile, p90, p99, p999, max float64
}

func (t *trial) figures() figures {
	if !t.peer.Leader {
		return figures{}
	}
	var d native.Distribution
	for _, l := range t.lanes {
		d = append(d, l.Endpoint)
	}
	rank := cmp.Or(t.test.Percentile, 50)
	q := d.Quantiles(rank/100, 0.9, 0.99, 0.999, 1)
	for i := range q {
		q[i] /= t.legs()
	}
	f := figures{d.Median() / t.legs(), q[0], q[1], q[2], q[3], q[4]}
	if rank == 50 {
		f.percentile = f.median
	}
	return f
}

func (t *trial) report(total totals, percentile float64, final bool) {
	if t.Progress != nil {
		t.Progress(Progress{
			Final: final, Iterations: total.iterations(), Percentile: percentile,
			Recent: t.averages(total.recent), Overall: t.averages(total.overall),
			Driver: strings.TrimSpace(t.driver.Name + " " + t.lanes[0].Detail()),
		})
	}
}

func (t totals) iterations() int64 { return int64(t.overall[0].Operations + t.overall[1].Operations) }

func newLaunch(driver string) *record.Launch {
	return &record.Launch{Engine: record.Version(), Driver: driver, Method: method}
}

func (t *trial) record(metric string, value float64) record.Record {
	return record.Record{
		Format: record.Format, Test: t.test.Name, Size: record.Bytes(t.test.Bytes()),
		Metric: metric, Unit: record.UnitOf(metric), Value: value,
	}
}

func (t *trial) primary(value float64) record.Record {
	r := t.record(t.kind.Metric, value)
	r.Primary, r.Launch = true, newLaunch(t.driver.Name)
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

func (t *trial) records(total totals, f figures, conditions record.Conditions) []record.Record {
	overall := t.averages(total.overall)
	records := make([]record.Record, 1)
	for _, m := range []struct {
		metric string
		value  float64
	}{
		{latency, f.median}, {bandwidth, overall.Bandwidth}, {rate, overall.Rate},
		{latency + "_mean", overall.Latency},
		{latency + "_p90", f.p90}, {latency + "_p99", f.p99}, {latency + "_p999", f.p999}, {latency + "_max", f.max},
	} {
		if m.metric == t.kind.Metric {
			records[0] = t.primary(m.value)
		} else {
			records = append(records, t.record(m.metric, m.value))
		}
	}
	launch := records[0].Launch
	launch.Iterations, launch.Seconds, launch.Conditions = total.iterations(), total.overall[0].Seconds, conditions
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
