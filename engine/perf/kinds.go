package perf

import (
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/record"
)

// Kind describes one of the tests that [Test.Name] may name.
type Kind struct {
	Name, Summary string
	// Metric is what the test is about: record.Latency, Bandwidth or Rate.
	Metric string

	api         native.API
	op          native.Op
	pingPong    bool
	outstanding int // the default
}

const (
	uct, ucp                 = native.UCT, native.UCP
	latency, bandwidth, rate = record.Latency, record.Bandwidth, record.Rate
)

// The names, patterns and defaults are ucx_perftest's.
var kinds = []Kind{
	{"am_lat", "active message latency", latency, uct, native.AM, true, 1},
	{"put_lat", "put latency", latency, uct, native.Put, true, 1},
	{"add_lat", "atomic add latency", latency, uct, native.Add, true, 1},
	{"get", "get latency", latency, uct, native.Get, false, 1},
	{"fadd", "atomic fetch-and-add latency", latency, uct, native.Fadd, false, 1},
	{"swap", "atomic swap latency", latency, uct, native.Swap, false, 1},
	{"cswap", "atomic compare-and-swap latency", latency, uct, native.Cswap, false, 1},
	{"am_bw", "active message bandwidth and rate", bandwidth, uct, native.AM, false, 1},
	{"put_bw", "put bandwidth and rate", bandwidth, uct, native.Put, false, 32},
	{"get_bw", "get bandwidth and rate", bandwidth, uct, native.Get, false, 32},
	{"add_mr", "atomic add rate", rate, uct, native.Add, false, 1},
	{"tag_lat", "UCP tag match latency", latency, ucp, native.Tag, true, 1},
	{"tag_bw", "UCP tag match bandwidth and rate", bandwidth, ucp, native.Tag, false, 32},
	{"tag_sync_lat", "UCP synchronous tag match latency", latency, ucp, native.TagSync, true, 1},
	{"tag_sync_bw", "UCP synchronous tag match bandwidth and rate", bandwidth, ucp, native.TagSync, false, 32},
	{"ucp_put_lat", "UCP put latency", latency, ucp, native.Put, true, 1},
	{"ucp_put_bw", "UCP put bandwidth and rate", bandwidth, ucp, native.Put, false, 32},
	{"ucp_get", "UCP get latency", latency, ucp, native.Get, false, 1},
	{"ucp_add", "UCP atomic add rate", rate, ucp, native.Add, false, 1},
	{"ucp_fadd", "UCP atomic fetch-and-add latency", latency, ucp, native.Fadd, false, 1},
	{"ucp_swap", "UCP atomic swap latency", latency, ucp, native.Swap, false, 1},
	{"ucp_cswap", "UCP atomic compare-and-swap latency", latency, ucp, native.Cswap, false, 1},
	{"stream_bw", "UCP stream bandwidth and rate", bandwidth, ucp, native.Stream, false, 1},
	{"stream_lat", "UCP stream latency", latency, ucp, native.Stream, true, 1},
	{"ucp_am_lat", "UCP active message latency", latency, ucp, native.AM, true, 1},
	{"ucp_am_bw", "UCP active message bandwidth and rate", bandwidth, ucp, native.AM, false, 32},
}

// Kinds lists the tests.
func Kinds() []Kind { return append([]Kind(nil), kinds...) }

func findKind(name string) (Kind, bool) {
	for _, k := range kinds {
		if k.Name == name {
			return k, true
		}
	}
	return Kind{}, false
}
