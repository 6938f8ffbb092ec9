package record

import "cmp"

// Key is what must match for two sets of samples to be comparable.
type Key struct {
	ID           string `json:"id"`
	Metric       string `json:"metric"`
	Class        string `json:"class,omitempty"` // the machine class, with the adapter's model if one is used
	Placement    string `json:"placement,omitempty"`
	Params       string `json:"params,omitempty"` // a digest of the test's parameters, without its name
	Method       int    `json:"method,omitempty"`
	ProbeVersion int    `json:"probe_version,omitempty"`
}

// Compare orders keys by case, then by everything else.
func (k Key) Compare(o Key) int {
	return cmp.Or(cmp.Compare(k.ID, o.ID), cmp.Compare(k.Metric, o.Metric), cmp.Compare(k.Class, o.Class),
		cmp.Compare(k.Placement, o.Placement), cmp.Compare(k.Params, o.Params),
		cmp.Compare(k.Method, o.Method), cmp.Compare(k.ProbeVersion, o.ProbeVersion))
}

// FromLog reports whether the key is that of saved output, which alone has no parameters.
func (k Key) FromLog() bool { return k.Params == "" }
