// Package flow holds the unit of a fabric check: one host sending to another
// over one adapter, and what was measured of it.
package flow

// Flow is a pair in one direction. Hosts and adapters are given by their place
// in the run's lists.
type Flow struct {
	From    int `json:"from"`
	To      int `json:"to"`
	Adapter int `json:"adapter,omitempty"`
}

// Reversed gives the same pair in the other direction.
func (f Flow) Reversed() Flow { return Flow{From: f.To, To: f.From, Adapter: f.Adapter} }

// Reading is one measurement of a flow.
type Reading struct {
	Flow
	Others  Others   `json:"others,omitzero"`
	Value   float64  `json:"value,omitempty"`
	Method  int      `json:"method,omitempty"`  // the version of the engine's
	Failure *Failure `json:"failure,omitempty"` // set where there is no value
}

// Others counts the other flows that were using a flow's sending and receiving
// end at the time. It is zero unless a host was in the round more than once.
type Others [2]int32

// Sharers counts the flows, with this one, at its busier end.
func (o Others) Sharers() float64 { return float64(1 + max(o[0], o[1])) }

// Failure is why a flow gave no figure.
type Failure struct {
	Cause    string `json:"cause"`
	Output   string `json:"output,omitempty"`  // what the programs printed
	Corrupt  bool   `json:"corrupt,omitempty"` // wrong bytes arrived
	TimedOut bool   `json:"timed_out,omitempty"`
	NotRun   bool   `json:"not_run,omitempty"` // one of its ends had already been given up
}

// End is a host's adapter, as a sender or as a receiver.
type End struct {
	Host, Adapter int
	Receives      bool
}

// Ends gives the sending and the receiving end.
func (f Flow) Ends() [2]End {
	return [2]End{{f.From, f.Adapter, false}, {f.To, f.Adapter, true}}
}

// Together gives empty readings for flows that run at once.
func Together(flows []Flow) []Reading {
	users := make(map[End]int32)
	for _, f := range flows {
		for _, end := range f.Ends() {
			users[end]++
		}
	}
	readings := make([]Reading, len(flows))
	for i, f := range flows {
		ends := f.Ends()
		readings[i] = Reading{Flow: f, Others: Others{users[ends[0]] - 1, users[ends[1]] - 1}}
	}
	return readings
}

// Final reports whether the reading is an answer that need not be sought
// again: a figure, or wrong bytes.
func (r Reading) Final() bool {
	if r.Failure != nil {
		return r.Failure.Corrupt
	}
	return r.Value > 0
}
