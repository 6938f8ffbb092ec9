// Package catalog says what the engine can be asked, and how to ask it: its
// tests, what each measures, and the command line of a launch. The engine and
// the harness both read it, so neither has to guess from a test's name.
package catalog

import (
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Kind is one of the engine's tests.
type Kind struct {
	Name, Summary string
	// Metric is what the test is about, and what is gated by default.
	Metric string

	API API
	Op  Op
	// PingPong says that each message is answered before the next is sent.
	PingPong bool
	// Outstanding is how many operations may be incomplete, by default.
	Outstanding int
}

// API is the interface that a test is named after. Other drivers run UCX's
// tests with their own calls.
type API string

// The APIs.
const (
	UCT API = "uct"
	UCP API = "ucp"
	MPI API = "mpi"
)

// Op is the operation that a test repeats.
type Op string

// The operations.
const (
	Put     Op = "put"
	Get     Op = "get"
	AM      Op = "am"
	Add     Op = "add"
	Fadd    Op = "fadd"
	Swap    Op = "swap"
	Cswap   Op = "cswap"
	Tag     Op = "tag"
	TagSync Op = "tag_sync"
	Stream  Op = "stream"

	Barrier   Op = "barrier"
	Bcast     Op = "bcast"
	Allreduce Op = "allreduce"
	Alltoall  Op = "alltoall"
	Pack      Op = "pack"
)

// AllToAll is the test of data and load balancing. It times nothing, and it may
// have more than two ranks.
const AllToAll = "alltoall"

// What every timed test records of its cost, with both ends added together.
const (
	CPUTime    = "cpu_time"    // seconds for each message
	PeakMemory = "peak_memory" // resident bytes
)

// What a launch that counts gives for each message, in place of any time. Both ends
// are added together.
const (
	Instructions = "instructions"
	Atomics      = "atomics"
	Syscalls     = "syscalls"
	Allocations  = "allocations"
)

// Counts lists the metrics of a launch that counts.
func Counts() []string { return []string{Instructions, Atomics, Syscalls, Allocations} }

const latency, bandwidth, rate = record.Latency, record.Bandwidth, record.Rate

// The names, patterns and defaults are ucx_perftest's, but for MPI's own.
var timed = []Kind{
	{"am_lat", "active message latency", latency, UCT, AM, true, 1},
	{"put_lat", "put latency", latency, UCT, Put, true, 1},
	{"add_lat", "atomic add latency", latency, UCT, Add, true, 1},
	{"get", "get latency", latency, UCT, Get, false, 1},
	{"fadd", "atomic fetch-and-add latency", latency, UCT, Fadd, false, 1},
	{"swap", "atomic swap latency", latency, UCT, Swap, false, 1},
	{"cswap", "atomic compare-and-swap latency", latency, UCT, Cswap, false, 1},
	{"am_bw", "active message bandwidth and rate", bandwidth, UCT, AM, false, 1},
	{"put_bw", "put bandwidth and rate", bandwidth, UCT, Put, false, 32},
	{"get_bw", "get bandwidth and rate", bandwidth, UCT, Get, false, 32},
	{"add_mr", "atomic add rate", rate, UCT, Add, false, 1},
	{"tag_lat", "UCP tag match latency", latency, UCP, Tag, true, 1},
	{"tag_bw", "UCP tag match bandwidth and rate", bandwidth, UCP, Tag, false, 32},
	{"tag_sync_lat", "UCP synchronous tag match latency", latency, UCP, TagSync, true, 1},
	{"tag_sync_bw", "UCP synchronous tag match bandwidth and rate", bandwidth, UCP, TagSync, false, 32},
	{"ucp_put_lat", "UCP put latency", latency, UCP, Put, true, 1},
	{"ucp_put_bw", "UCP put bandwidth and rate", bandwidth, UCP, Put, false, 32},
	{"ucp_get", "UCP get latency", latency, UCP, Get, false, 1},
	{"ucp_add", "UCP atomic add rate", rate, UCP, Add, false, 1},
	{"ucp_fadd", "UCP atomic fetch-and-add latency", latency, UCP, Fadd, false, 1},
	{"ucp_swap", "UCP atomic swap latency", latency, UCP, Swap, false, 1},
	{"ucp_cswap", "UCP atomic compare-and-swap latency", latency, UCP, Cswap, false, 1},
	{"stream_bw", "UCP stream bandwidth and rate", bandwidth, UCP, Stream, false, 1},
	{"stream_lat", "UCP stream latency", latency, UCP, Stream, true, 1},
	{"ucp_am_lat", "UCP active message latency", latency, UCP, AM, true, 1},
	{"ucp_am_bw", "UCP active message bandwidth and rate", bandwidth, UCP, AM, false, 32},
	{"mpi_barrier", "MPI_Barrier latency", latency, MPI, Barrier, false, 1},
	{"mpi_bcast", "MPI_Bcast latency, from the first and the last rank in turn", latency, MPI, Bcast, true, 1},
	{"mpi_allreduce", "MPI_Allreduce latency, of a sum of floats", latency, MPI, Allreduce, false, 1},
	{"mpi_alltoall", "MPI_Alltoall latency, with the size going to each rank", latency, MPI, Alltoall, false, 1},
	{"mpi_pack", "MPI_Pack and MPI_Unpack latency, in one rank", latency, MPI, Pack, false, 1},
}

var all = append(Timed(), Kind{Name: AllToAll, Summary: "every rank's data reaches every other, over balanced rails", Metric: record.Faults})

// Timed lists the tests that give a figure, which is all but [AllToAll].
func Timed() []Kind { return slices.Clone(timed) }

// Find looks a test up by its name.
func Find(name string) (Kind, bool) {
	i := slices.IndexFunc(all, func(k Kind) bool { return k.Name == name })
	if i < 0 {
		return Kind{}, false
	}
	return all[i], true
}

// Nearest gives the name of the test that a misspelt name most resembles.
func Nearest(name string) string {
	name = name[:min(len(name), 64)]
	return slices.MinFunc(all, func(a, b Kind) int {
		return levenshtein.ComputeDistance(name, a.Name) - levenshtein.ComputeDistance(name, b.Name)
	}).Name
}

// Legs gives the number of messages, one after another, in an iteration.
func (k Kind) Legs() int {
	if k.PingPong {
		return 2
	}
	return 1
}

// Pulls reports whether the data goes from the server to the client.
func (k Kind) Pulls() bool { return k.Op == Get }
