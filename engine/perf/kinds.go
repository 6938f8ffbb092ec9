package perf

import (
	"github.com/wiregauge/wiregauge/engine/catalog"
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
	legs        float64 // the messages, one after another, in an iteration
	outstanding int     // the default
}

const (
	uct, ucp                 = native.UCT, native.UCP
	latency, bandwidth, rate = record.Latency, record.Bandwidth, record.Rate
)

// kinds is the catalog's timed tests, in the drivers' terms.
var kinds = func() (kinds []Kind) {
	apis := map[catalog.API]native.API{catalog.UCT: uct, catalog.UCP: ucp, catalog.MPI: native.MPIAPI}
	ops := map[catalog.Op]native.Op{
		catalog.Put: native.Put, catalog.Get: native.Get, catalog.AM: native.AM,
		catalog.Add: native.Add, catalog.Fadd: native.Fadd, catalog.Swap: native.Swap, catalog.Cswap: native.Cswap,
		catalog.Tag: native.Tag, catalog.TagSync: native.TagSync, catalog.Stream: native.Stream,
		catalog.Barrier: native.Barrier, catalog.Bcast: native.Bcast, catalog.Allreduce: native.Allreduce,
		catalog.Alltoall: native.Alltoall, catalog.Pack: native.Pack,
	}
	for _, k := range catalog.Timed() {
		kinds = append(kinds, Kind{k.Name, k.Summary, k.Metric, apis[k.API], ops[k.Op], k.PingPong, float64(k.Legs()), k.Outstanding})
	}
	return kinds
}()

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
