package main

import (
	"slices"
	"strconv"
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
	group      string
	target     float64
	most       float64 // where a rate or a bandwidth may not be too high either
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
)

func bandwidth(size float64) figure {
	return figure{record.BytesPerSecond, func(rate float64) float64 { return rate * size }}
}

func (f figure) from(rate measure) measure {
	return func() (float64, error) {
		r, err := rate()
		return f.of(r), err
	}
}

func (b *bench) ours(flags string, more ...string) measure {
	all, column := append(strings.Fields(flags), more...), overallRate
	// The sliced method's overall rate leaves out its slowest slices, which no rival does.
	if slices.Contains(all, "--method") {
		column = averageRate
	}
	return func() (float64, error) { return b.engineRate(all, column) }
}

func (b *bench) theirs(u build, flags string) measure {
	return func() (float64, error) { return b.perftestRate(u, quickStart, strings.Fields(flags)) }
}

const (
	posix     = "-x posix -d memory"
	pingPongs = "-n 50000 -w 5000"
	// sliced is the method that check uses.
	sliced    = " --method 2"
	mebibytes = "-s 1048576 -n 200 -w 20"
)

func (b *bench) rows(each time.Duration) []row {
	return slices.Concat(
		grouped("Like for like: the same calls into the same library", b.driverRows(each)),
		grouped("Like for like: the same transfer, by other code", b.transferRows(each)),
		grouped("Unequal work: our queue has one producer and no handler, and we read the clock once a batch", b.unequalRows(each)),
		grouped("Our two methods: slices, as check takes them, to one stretch", []row{b.slicedStream(each / 2)}),
		grouped("Overheads", []row{b.fixedCost(each / 2), b.memory(each / 2)}))
}

func grouped(title string, rows []row) []row {
	for i := range rows {
		rows[i].group = title
	}
	return rows
}

// driverRows make the same calls as their rivals. What is left to differ is how each
// program waits and what kind of process it is, which native's round.c explains, so
// a ratio may lie on either side of 1.
func (b *bench) driverRows(each time.Duration) []row {
	ucx := func(name string, f figure, target float64, work string) row {
		r := row{name: name, unit: f.unit, target: target, time: each}
		for _, u := range b.builds {
			r.matches = append(r.matches, match{u.name, f.from(b.ours(work, "--prefix", u.prefix)), f.from(b.theirs(u, work))})
		}
		return r
	}
	// fi_pingpong has no warm-up, so the driver has none either.
	ofi := func(provider, endpoint, iterations string) row {
		r := row{name: "ofi driver, " + provider + " " + endpoint + " latency", unit: record.Seconds, target: 1, time: each * 2}
		for _, f := range b.libfabrics {
			ours := b.ours("-t am_lat -w 0 --driver ofi", "-x", provider, "--endpoint", endpoint, "-n", iterations, "--prefix", f.prefix)
			theirs := func() (float64, error) {
				return b.pingpongRate(f, []string{"-p", provider, "-e", endpoint, "-I", iterations})
			}
			r.matches = append(r.matches, match{f.name, latency.from(ours), latency.from(theirs)})
		}
		return r
	}
	return []row{
		ucx("ucx driver, am latency", latency, 1.03, "-t am_lat "+posix+" "+pingPongs),
		ucx("ucx driver, tag latency", latency, 1.03, "-t tag_lat "+pingPongs),
		ucx("ucx driver, tag bandwidth", bandwidth(1<<20), 0.97, "-t tag_bw "+mebibytes),
		ofi("shm", "rdm", "100000"),
		ofi("tcp", "rdm", "10000"),
		ofi("tcp", "msg", "10000"),
		b.mpiLatency(each * 2),
	}
}

// builtIn sets a transport of ours against UCX. Both get work, and then each its own way to name the transport.
func (b *bench) builtIn(name string, f figure, target float64, d time.Duration, work, ours, theirs string) row {
	r := row{name: name, unit: f.unit, target: target, time: d}
	for _, u := range b.builds {
		r.matches = append(r.matches, match{u.name, f.from(b.ours(work + " " + ours)), f.from(b.theirs(u, work+" "+theirs))})
	}
	return r
}

func (b *bench) transferRows(each time.Duration) []row {
	bare := func(name, program string) match {
		theirs := func() (float64, error) { return b.bareRate(program, "50000") }
		return match{name, latency.from(b.ours("-t put_lat -x shm " + pingPongs + sliced)), latency.from(theirs)}
	}
	return []row{
		b.builtIn("shm put latency, 8 B", latency, 1, each, "-t put_lat "+pingPongs, "-x shm"+sliced, posix),
		{name: "shm put latency, 8 B", unit: record.Seconds, target: 1.05, time: each / 2, matches: []match{
			bare("bare ping-pong", b.bare), bare("bare, with PAUSE", b.barePausing),
		}},
		// In these two the data ends in the receiver's own buffer, which put_bw's does not.
		// We write each message on one CPU and read it on the other, which is fast between
		// near CPUs and several times slower between far ones. UCX's receiver copies from a
		// buffer that never changes and so stays in its cache: distance costs it nothing.
		b.builtIn("shm bandwidth, 64 KiB", bandwidth(64<<10), 1.2, each, "-s 65536 -n 6000 -w 300", "-t am_bw -x shm"+sliced, "-t tag_bw"),
		b.builtIn("shm bandwidth, 1 MiB", bandwidth(1<<20), 1.2, each, "-s 1048576 -n 400 -w 20", "-t am_bw -x shm"+sliced, "-t tag_bw"),
		b.builtIn("cma bandwidth, 1 MiB", bandwidth(1<<20), 1, each/2, "-t put_bw "+mebibytes, "-x cma", "-x cma -d memory -D zcopy"),
		b.builtIn("tcp latency, 8 B", latency, 1, each, "-t am_lat -n 2000 -w 200", "-x tcp", "-x tcp -d lo"),
		b.builtIn("tcp bandwidth, 1 MiB", bandwidth(1<<20), 1, each, "-t put_bw "+mebibytes, "-x tcp", "-x tcp -d lo -D zcopy"),
	}
}

// In unequalRows we do less than UCX, so the ratios do not show a faster transport. Our
// queue has one producer and calls no handler. We read the clock once a batch, and
// ucx_perftest after every operation. The margins are wide enough to need few pairs.
func (b *bench) unequalRows(each time.Duration) []row {
	return []row{
		b.builtIn("shm am latency, 8 B", latency, 0.95, each/2, "-t am_lat "+pingPongs, "-x shm", posix),
		b.builtIn("shm am rate, 8 B", messageRate, 2, each/2, "-t am_bw -n 500000", "-x shm", posix),
		b.builtIn("shm put rate, 8 B", messageRate, 2, each/2, "-t put_bw -n 1000000", "-x shm", posix),
	}
}

// slicedStream is the stream of ucx-engine.yaml, which suffers most from whatever disturbs a slice.
// Slices may read a little high, since they leave out the few that an interrupt spoiled.
func (b *bench) slicedStream(d time.Duration) row {
	const size = 4096
	r := row{name: "UCT am bandwidth, by slices", unit: record.BytesPerSecond, target: 0.95, most: 1.05, time: d}
	for _, u := range b.builds {
		by := func(method string) measure {
			flags := append(strings.Fields("-t am_bw -D bcopy --duration 4ms "+posix+method), "-s", strconv.Itoa(size), "--prefix", u.prefix)
			return bandwidth(size).from(func() (float64, error) { return b.engineRate(flags, overallRate) })
		}
		r.matches = append(r.matches, match{u.name, by(sliced), by("")})
	}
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
		theirs := func() (float64, error) { return b.perftestRate(u, nil, strings.Fields(work+posix)) }
		r.matches = append(r.matches, match{u.name, timed(b.ours(work + "-x shm")), timed(theirs)})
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
