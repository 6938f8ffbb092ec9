package native

import "strconv"

// The choices of two of the ucx driver's options.
var (
	ThreadModes = []string{"single", "serialized", "multi"}
	AsyncModes  = []string{"thread_spinlock", "thread_mutex", "signal"}
)

// UCXParams is an older form of Params.Options.
type UCXParams struct {
	ThreadMode, AsyncMode                                 string
	Wildcard, Unexpected, RecvData, Wakeup, ErrorHandling bool
	Preregistered, NonblockingMap, OneSided, AMCopy       bool
}

// VerbsParams is an older form of Params.Options; -1 is unset.
type VerbsParams struct {
	Port, GIDIndex, MaxInline, SignalEvery int
}

func (p *Params) options() map[string]string {
	if p.UCX == (UCXParams{}) && p.Verbs == (VerbsParams{}) {
		return p.Options
	}
	u, v, o := p.UCX, p.Verbs, map[string]string{}
	for name, on := range map[string]bool{
		"wildcard": u.Wildcard, "unexpected": u.Unexpected, "wakeup": u.Wakeup, "error-handling": u.ErrorHandling,
		"preregistered": u.Preregistered, "nonblocking-map": u.NonblockingMap, "one-sided": u.OneSided, "am-copy": u.AMCopy,
	} {
		o[name] = strconv.FormatBool(on)
	}
	for name, n := range map[string]int{"ib-port": v.Port, "gid-index": v.GIDIndex, "inline": v.MaxInline, "signal-every": v.SignalEvery} {
		if n >= 0 {
			o[name] = strconv.Itoa(n)
		}
	}
	for name, choice := range map[string]string{"thread-mode": u.ThreadMode, "async-mode": u.AsyncMode} {
		if choice != "" {
			o[name] = choice
		}
	}
	if u.RecvData {
		o["stream-recv"] = "recv_data"
	}
	return o
}
