// Package result holds what a run found, in the shape of results.json. The
// gate and the fabric check fill it in; reports and the store read it.
package result

import (
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Schema is the version of results.json.
const Schema = 1

// Run is one invocation's outcome.
type Run struct {
	Schema  int       `json:"schema"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	Suite   string    `json:"suite,omitempty"`
	Budget  float64   `json:"budget,omitempty"` // seconds
	// BudgetNeeded estimates the budget, in seconds, that would have settled
	// the inconclusive cases.
	BudgetNeeded float64 `json:"budget_needed,omitempty"`
	Strict       bool    `json:"strict,omitempty"`
	// Stopped says why the run ended early, as after a signal.
	Stopped  string    `json:"stopped,omitempty"`
	Machine  Machine   `json:"machine"`
	Source   Source    `json:"source,omitzero"`
	Programs []Program `json:"programs,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	HeatMaps []HeatMap `json:"heat_maps,omitempty"`
	Cases    []Case    `json:"cases"`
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

// Source is the code under test and the CI build around it.
type Source struct {
	Commit      string   `json:"commit,omitempty"`
	Branch      string   `json:"branch,omitempty"`
	Author      string   `json:"author,omitempty"` // who started the run
	CI          string   `json:"ci,omitempty"`     // jenkins, github or gitlab
	PullRequest string   `json:"pull_request,omitempty"`
	Target      string   `json:"target,omitempty"` // the branch that a pull request merges into
	MergeBase   string   `json:"merge_base,omitempty"`
	Shallow     bool     `json:"shallow,omitempty"`
	BuildURL    string   `json:"build_url,omitempty"`
	ReportURL   string   `json:"report_url,omitempty"`
	Waivers     []Waiver `json:"waivers,omitempty"`
}

// Waiver is a commit trailer that accepts a slowdown for one pull request.
type Waiver struct {
	Cases  []string `json:"cases"` // patterns, as Matches reads them
	Reason string   `json:"reason"`
	Author string   `json:"author"`
	Commit string   `json:"commit"`
}

// Program is a binary that was launched.
type Program struct {
	Role      string           `json:"role"` // candidate or base
	Path      string           `json:"path"`
	BuildID   string           `json:"build_id,omitempty"`
	Version   string           `json:"version,omitempty"`
	Libraries []record.Library `json:"libraries,omitempty"`
}

// HeatMap is one metric between the hosts of a fabric.
type HeatMap struct {
	Title  string   `json:"title"`
	Unit   string   `json:"unit"`
	Median float64  `json:"median"` // the fleet's
	Hosts  []string `json:"hosts"`
	Cells  []Cell   `json:"cells"` // only the pairs that were tried
}

// Cell is what one host achieved sending to another.
type Cell struct {
	From  int     `json:"from"`
	To    int     `json:"to"`
	Value float64 `json:"value"` // 0 where the pair failed
}
