// Package result says which case is which, and holds what a run found in the shape
// of results.json. The gate and the fabric check fill it in; reports and the store
// read it.
package result

import "time"

// Schema is the version of results.json.
const Schema = 1

// Run is one invocation's outcome.
type Run struct {
	Schema  int       `json:"schema"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	Suite   string    `json:"suite,omitempty"`
	Filter  string    `json:"filter,omitempty"`
	Budget  float64   `json:"budget,omitempty"` // seconds
	// BudgetNeeded estimates the budget, in seconds, that would have settled
	// the inconclusive cases.
	BudgetNeeded float64 `json:"budget_needed,omitempty"`
	Strict       bool    `json:"strict,omitempty"`
	// Waivers is named or off, unless the suite accepts every waiver.
	Waivers string `json:"waivers,omitempty"`
	// FirstSuite says that the change brings the suite, so nothing need be comparable yet.
	FirstSuite bool `json:"first_suite,omitempty"`
	// Sampled says that the run only gathered launches for the store.
	Sampled bool `json:"sampled,omitempty"`
	// Stopped says why the run ended early, as after a signal.
	Stopped  string    `json:"stopped,omitempty"`
	Machine  Machine   `json:"machine"`
	Source   Source    `json:"source,omitzero"`
	Programs []Program `json:"programs,omitempty"`
	Build    *Build    `json:"build,omitempty"`
	// Differences says how the two sides of a paired run were set up differently.
	Differences []string  `json:"differences,omitempty"`
	Warnings    []string  `json:"warnings,omitempty"`
	Notes       []string  `json:"notes,omitempty"` // worth knowing, but no sign of trouble
	HeatMaps    []HeatMap `json:"heat_maps,omitempty"`
	Fabric      *Fabric   `json:"fabric,omitempty"`
	Cases       []Case    `json:"cases"`

	// These help to word the reports, and are not saved.
	Prefixes   []Prefix `json:"-"`
	Out        string   `json:"-"` // the folder of the reports
	StoreFlags []string `json:"-"` // those that name the store, if the user named it
}

// Prefix is the folder that one side's build was installed in.
type Prefix struct {
	Role, Path string
	// Temporary marks a folder of wiregauge's own, which may not outlast the run.
	// Origin then says what was installed there.
	Temporary bool
	Origin    string
}

// Machine is where the run was made. Host and Kernel are for the reader only;
// baselines are keyed on Class.
type Machine struct {
	Class     string   `json:"class"`
	Microarch string   `json:"microarch"`
	Model     string   `json:"model,omitempty"`
	Sockets   int      `json:"sockets"`
	Host      string   `json:"host,omitempty"`
	Kernel    string   `json:"kernel,omitempty"`
	CPUs      []int    `json:"cpus,omitempty"` // the two that cases without a device ran on
	Placement string   `json:"placement"`
	Relaxed   []string `json:"relaxed"`
	Rules     []Rule   `json:"rules,omitempty"` // every rule that held for some case
}

// Rule is a relaxation rule that held, with its evidence.
type Rule struct {
	Name     string `json:"name"`
	Effect   string `json:"effect"` // "x2", "advisory" or "off"
	Evidence string `json:"evidence"`
}
