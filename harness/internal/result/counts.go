package result

import "github.com/wiregauge/wiregauge/engine/record"

// CountChange is an exact count that differs from its reference, or is past its limit.
type CountChange struct {
	Metric    string   `json:"metric"`
	Unit      string   `json:"unit"`
	Reference *float64 `json:"reference"` // nil where there is only a limit
	Value     float64  `json:"value"`
	// Counted says that the engine counted it, for each message.
	Counted bool `json:"counted,omitempty"`
	// Sources holds the functions behind it, the largest change first.
	Sources []CountSource `json:"sources,omitempty"`
	// Sites is what Sources are found from.
	Sites Sites `json:"-"`
}

// Sites says where each build's counts arose. Base is nil unless that build was launched.
type Sites struct{ Base, Candidate *record.Sites }

// CountSource is one function's part of a count, for each message. A function of
// the C runtime includes those that it calls, and has a part for each of its callers.
type CountSource struct {
	Name    string `json:"name"`
	Library string `json:"library"`
	Place
	Syscall string   `json:"syscall,omitempty"`
	Base    *float64 `json:"base"` // nil unless the base was launched
	Value   float64  `json:"value"`
	Caller  *Caller  `json:"caller,omitempty"`
}

// Change gives how much the part rose or, with no base, all of it.
func (s CountSource) Change() float64 {
	if s.Base == nil {
		return s.Value
	}
	return s.Value - *s.Base
}

// UnnamedCode is the name of all the code of a library that has no symbol.
const UnnamedCode = "(unnamed)"
