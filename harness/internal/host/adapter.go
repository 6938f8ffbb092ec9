package host

import (
	"context"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/engine/topo"
)

// counterLag is how long some drivers take to bring their counters up to date.
const counterLag = 2500 * time.Millisecond

var thisMachine = sync.OnceValues(func() (*topo.Machine, error) { return topo.Load("") })

// watchAdapter gives a function that reports whether an adapter has certainly
// sent nothing since this call. Where that cannot be told, it reports false.
func watchAdapter(name string) (idle func(context.Context) bool) {
	unknown := func(context.Context) bool { return false }
	if name == "" {
		return unknown
	}
	machine, err := thisMachine()
	if err != nil {
		return unknown
	}
	dev, err := machine.Device(name)
	if err != nil {
		return unknown
	}
	before, _ := machine.Counters(dev) // the error is about other counters
	return func(ctx context.Context) bool {
		for deadline := time.Now().Add(counterLag); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if after, _ := machine.Counters(dev); !after.Idle(before) {
				break
			}
			if time.Now().After(deadline) {
				return true
			}
		}
		return false
	}
}
