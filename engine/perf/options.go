package perf

import (
	"maps"
	"slices"
	"strconv"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// UCX is another way to give the ucx driver's part of [Test.Options].
type UCX struct {
	ThreadMode     string // -M: single, serialized or multi
	AsyncMode      string // -A: thread_spinlock, thread_mutex or signal
	Wildcard       bool   // -C
	Unexpected     bool   // -U
	RecvData       bool   // -r recv_data
	Wakeup         bool   // -I
	ErrorHandling  bool   // -e
	Preregistered  bool   // -z
	NonblockingMap bool   // -B
	OneSided       bool   // -o
	AMCopy         bool   // -y
}

// Verbs is another way to give some of the verbs driver's part of
// [Test.Options]. The driver chooses those that are nil.
type Verbs struct {
	Port, GIDIndex *int
	Inline         *int // the largest message that is sent inline
	SignalEvery    *int // sends to each completion
}

func (u UCX) options() map[string]string {
	options := map[string]string{"thread-mode": u.ThreadMode, "async-mode": u.AsyncMode}
	maps.DeleteFunc(options, func(_, value string) bool { return value == "" })
	if u.RecvData {
		options["stream-recv"] = "recv_data"
	}
	for name, on := range map[string]bool{
		"wildcard": u.Wildcard, "unexpected": u.Unexpected, "wakeup": u.Wakeup, "error-handling": u.ErrorHandling,
		"preregistered": u.Preregistered, "nonblocking-map": u.NonblockingMap, "one-sided": u.OneSided, "am-copy": u.AMCopy,
	} {
		if on {
			options[name] = "true"
		}
	}
	return options
}

func (v Verbs) options() map[string]string {
	options := map[string]string{}
	for name, n := range map[string]*int{"ib-port": v.Port, "gid-index": v.GIDIndex, "inline": v.Inline, "signal-every": v.SignalEvery} {
		if n != nil {
			options[name] = strconv.Itoa(*n)
		}
	}
	return options
}

func (t *Test) options() map[string]string {
	return overlay(t.UCX.options(), t.Verbs.options(), t.Options)
}

// local gives the options by which a following end replaces the test's.
func (o *Options) local() map[string]string {
	options := overlay(Verbs{Port: o.Port, GIDIndex: o.GIDIndex}.options(), o.DriverOptions)
	maps.DeleteFunc(options, func(name, _ string) bool {
		option, _ := native.FindOption(name)
		return !option.Local
	})
	return options
}

// overlay merges sets of options, of which the last wins.
func overlay(layers ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

func checkOptions(options map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		option, ok := native.FindOption(name)
		if !ok {
			return refusef("no driver has the option %q", clip(name))
		}
		if _, err := option.Parse(options[name]); err != nil {
			return refusal(err.Error())
		}
	}
	return nil
}
