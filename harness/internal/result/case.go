package result

import (
	"github.com/wiregauge/wiregauge/engine/record"
)

// Against names what a case was compared with.
type Against string

// The choices.
const (
	ByLimits Against = "limits"
	ByStored Against = "stored"
	ByPairs  Against = "paired"
	ByFleet  Against = "fleet"
)

// Case is one test at one size on one instance, as the reports give it. It is made
// once, from the facts and the decision, and nothing is decided from it.
type Case struct {
	Subject
	Decision

	Reason   string   `json:"reason,omitempty"`   // the verdict's cause, in one line
	Evidence []string `json:"evidence,omitempty"` // further lines: confirmation, probes, rules
	Warnings []string `json:"warnings,omitempty"`
	Again    string   `json:"again,omitempty"`  // the shell command that repeats the case
	Output   string   `json:"output,omitempty"` // what a failed child printed, any bytes
	Seconds  float64  `json:"seconds"`

	// Routine holds those lines of Reason and Evidence that only say how the verdict was
	// reached, which a log leaves to the full report.
	Routine []string `json:"-"`

	Band        *Band        `json:"band,omitempty"`
	Explanation *Explanation `json:"explanation,omitempty"`

	Figures
}

// OnlyMoved reports whether a second code layout excuses the case.
func (c *Case) OnlyMoved() bool { return c.Excuse != nil && c.Excuse.Kind == OnlyMoved }

// Subject says which case it is. The ID in its Key is the case's label.
type Subject struct {
	Key
	Instance string        `json:"instance"`
	Test     string        `json:"test"`
	Row      string        `json:"row,omitempty"`
	Variant  string        `json:"variant,omitempty"`
	Size     record.Size   `json:"size,omitzero"`
	Unit     string        `json:"unit"`
	Better   record.Better `json:"better,omitempty"` // a standard metric needs none
	// Experiment is what the output says was run. It is stored with a baseline,
	// so that the case finds that baseline under another label.
	Experiment string `json:"experiment,omitempty"`
	// Benchmark and BenchmarkRow are the parts that Experiment joins. Either may hold a slash.
	Benchmark    string   `json:"benchmark,omitempty"`
	BenchmarkRow string   `json:"benchmark_row,omitempty"`
	Relaxed      []string `json:"relaxed"`
	// Optional marks a case of a test that may be skipped.
	Optional bool `json:"optional,omitempty"`
}

// Kind gives the metric that the case is judged on.
func (s *Subject) Kind() record.Metric { return record.NewMetric(s.Metric, s.Unit, s.Better) }

// Key is what must match for two sets of samples to be comparable.
type Key = record.Key

// Band is a range of neighbouring sizes that became worse together.
type Band struct {
	From   record.Size `json:"from"`
	To     record.Size `json:"to"`
	Change float64     `json:"change"` // the median of its sizes' changes
}
