package gate

import (
	"io"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// DefaultBudget is the time that a run may take, of which a quiet one uses little.
const DefaultBudget = 5 * time.Minute

// Options says what to run, and where.
type Options struct {
	Suite           *suite.Suite
	Filter          *suite.Filter
	Budget          time.Duration // zero for the default
	CPUs            []int
	Sysroot         string
	Candidate, Base string // prefixes
	// CandidateEnv and BaseEnv are added to each side's environment, as NAME=VALUE.
	CandidateEnv, BaseEnv []string
	Results               []string // saved output, as FILE or TEST=FILE, in place of launches
	Format                string   // of Results, where it is not to be detected
	Source                result.Source
	// NewerTests names the tests that the target's suite has gained since the
	// merge base. The change under test may be too old to have their programs.
	NewerTests []string
	FirstSuite bool // the change under test adds the suite
	// Threshold, if set, replaces the suite's thresholds.
	Threshold float64

	// These are for Check alone.
	DB              string // "" for no store
	DBNamed         bool   // the user chose it, so it must hold baselines
	Built           bool   // wiregauge made both builds, so the base is the right one
	RequireBaseline bool
	RequireAll      bool
	Strict          bool
	// Flags repeat the run, and RefreshFlags make a baseline for it. Neither
	// holds --filter.
	Flags, RefreshFlags []string

	Log io.Writer // gets progress; may be nil
	// Interim, if set, is given the run so far every few seconds, for a report
	// that outlives a harness that is killed.
	Interim func(*result.Run)
}

// Paired reports whether the run has two sides: two builds, or two environments.
func (o *Options) Paired() bool { return o.Base != "" || len(o.BaseEnv)+len(o.CandidateEnv) > 0 }

// namesOneBuild reports whether a whole suite is launched for a single build. Any
// test may use a build that holds the current folder.
func (o *Options) namesOneBuild() bool {
	return o.Candidate != "" && !o.Paired() && o.Results == nil && o.Filter == nil && !provenance.Within(provenance.Resolve(o.Candidate), provenance.Resolve("."))
}

// namesTwoBuilds reports whether the builds are all that differs between the sides.
func (o *Options) namesTwoBuilds() bool {
	return o.Base != "" && provenance.Resolve(o.Base) != provenance.Resolve(o.Candidate) && slices.Equal(o.BaseEnv, o.CandidateEnv)
}

// differences says what only one side has in its environment.
func (o *Options) differences() (lines []string) {
	for _, setting := range o.BaseEnv {
		lines = append(lines, "the base runs with "+setting)
	}
	for _, setting := range o.CandidateEnv {
		lines = append(lines, "the candidate runs with "+setting)
	}
	return lines
}
