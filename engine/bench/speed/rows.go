package main

import (
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

// measure launches something once, and gives its figure.
type measure func() (float64, error)

// match is our side and one rival's.
type match struct {
	against      string
	ours, theirs measure
}

// row is one line of the speed targets. The target is the ratio that we must
// reach: at least that for a rate or a bandwidth, and otherwise at most.
type row struct {
	name, unit string
	target     float64
	time       time.Duration
	matches    []match
	// steady is for a figure that does not depend on the machine's state.
	steady bool
}

// figure turns a message rate into what a row reports.
type figure struct {
	unit string
	of   func(rate float64) float64
}

var (
	latency     = figure{record.Seconds, func(rate float64) float64 { return 1 / rate }}
	messageRate = figure{record.PerSecond, func(rate float64) float64 { return rate }}
	bandwidth   = figure{record.BytesPerSecond, func(rate float64) float64 { return rate * (1 << 20) }}
)

func (f figure) from(rate measure) measure {
	return func() (float64, error) {
		r, err := rate()
		return f.of(r), err
	}
}

func (b *bench) ours(flags string, more ...string) measure {
	return func() (float64, error) { return b.engineRate(append(strings.Fields(flags), more...)) }
}

func (b *bench) theirs(u build, flags string) measure {
	return func() (float64, error) { return b.perftestRate(u, strings.Fields(flags)) }
}

func (b *bench) rows(each time.Duration) []row {
	// work is given to both sides, and then each gets its way to name the transport.
	builtIn := func(name string, f figure, target float64, work, ours, theirs string) row {
		r := row{name: name, unit: f.unit, target: target, time: each}
		for _, u := range b.builds {
			r.matches = append(r.matches, match{u.name, f.from(b.ours(work + " " + ours)), f.from(b.theirs(u, work+" "+theirs))})
		}
		return r
	}
	driver := func(name string, f figure, target float64, work string) row {
		r := row{name: name, unit: f.unit, target: target, time: each * 3 / 2}
		for _, u := range b.builds {
			r.matches = append(r.matches, match{u.name, f.from(b.ours(work, "--prefix", u.prefix)), f.from(b.theirs(u, work))})
		}
		return r
	}
	const (
		posix     = "-x posix -d memory"
		pingPongs = "-n 50000 -w 5000"
		mebibytes = "-t put_bw -s 1048576 -n 200 -w 20"
	)
	bare := func(name, program string) match {
		theirs := func() (float64, error) { return b.bareRate(program, "50000") }
		return match{name, latency.from(b.ours("-t put_lat -x shm " + pingPongs)), latency.from(theirs)}
	}
	return []row{
		{name: "shm put latency, 8 B", unit: record.Seconds, target: 1.05, time: each / 2, matches: []match{
			bare("bare ping-pong", b.bare), bare("bare, with PAUSE", b.barePausing),
		}},
		builtIn("shm put latency, 8 B", latency, 1, "-t put_lat "+pingPongs, "-x shm", posix),
		builtIn("shm am latency, 8 B", latency, 0.95, "-t am_lat "+pingPongs, "-x shm", posix),
		builtIn("shm am rate, 8 B", messageRate, 2, "-t am_bw -n 500000", "-x shm", posix),
		halved(builtIn("shm put rate, 8 B", messageRate, 2, "-t put_bw -n 1000000", "-x shm", posix)),
		halved(builtIn("cma bandwidth, 1 MiB", bandwidth, 1, mebibytes, "-x cma", "-x cma -d memory -D zcopy")),
		builtIn("tcp latency, 8 B", latency, 1, "-t am_lat -n 2000 -w 200", "-x tcp", "-x tcp -d lo"),
		builtIn("tcp bandwidth, 1 MiB", bandwidth, 1, mebibytes, "-x tcp", "-x tcp -d lo -D zcopy"),
		driver("ucx driver, am latency", latency, 1.03, "-t am_lat "+posix+" "+pingPongs),
		driver("ucx driver, tag latency", latency, 1.03, "-t tag_lat "+pingPongs),
		driver("ucx driver, tag bandwidth", bandwidth, 0.97, "-t tag_bw -s 1048576 -n 200 -w 20"),
		b.fixedCost(each / 2),
		b.memory(each / 2),
	}
}

// halved is for a row whose margin is wide enough to need few pairs.
func halved(r row) row {
	r.time /= 2
	return r
}

// fixedCost times one iteration, from the first process's start to the last's exit.
func (b *bench) fixedCost(d time.Duration) row {
	timed := func(m measure) measure {
		return func() (float64, error) {
			start := time.Now()
			_, err := m()
			return time.Since(start).Seconds(), err
		}
	}
	const work = "-t am_lat -n 1 -w 0 "
	r := row{name: "a launch's fixed cost", unit: record.Seconds, target: 0.1, time: d, steady: true}
	for _, u := range b.builds {
		r.matches = append(r.matches, match{u.name, timed(b.ours(work + "-x shm")), timed(b.theirs(u, work+"-x posix -d memory"))})
	}
	return r
}

// memory sets the peak resident size of a long test against a short one's.
func (b *bench) memory(d time.Duration) row {
	peak := func(iterations string) measure {
		return func() (float64, error) { return b.peakMemory("-t am_bw -n " + iterations) }
	}
	return row{name: "memory, 10^8 iterations", unit: "KiB", target: 1.05, time: d, steady: true, matches: []match{
		{"10^3 iterations", peak("100000000"), peak("1000")},
	}}
}
