package gate

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/measure"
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

	DB string // "" for no store
	// KeepBuild has the run describe the candidate's build, for a baseline to keep.
	KeepBuild bool

	// These are for a check alone.
	// MergedWaivers gives those in the branch's history after some commits. It may be nil.
	MergedWaivers   func(after []string) []result.Waiver
	DBNamed         bool // the user chose it, so it must hold baselines
	Built           bool // wiregauge made both builds, so the base is the right one
	RequireBaseline bool
	RequireAll      bool
	Strict          bool
	// Flags repeat the run, and RefreshFlags make a baseline for it. Neither
	// holds --filter.
	Flags, RefreshFlags []string

	// Launcher, if set, takes the place of real launches or saved output.
	Launcher measure.Launcher

	Log io.Writer // gets progress; may be nil

	twins bool // the candidate is paired with itself, even if it is no build
}

// Paired reports whether the run has two sides: two builds, or two environments.
func (o *Options) Paired() bool {
	return o.twins || o.Base != "" || len(o.BaseEnv)+len(o.CandidateEnv) > 0
}

// namesOneBuild reports whether a whole suite is launched for a single build. Any
// test may use a build that holds the current folder.
func (o *Options) namesOneBuild() bool {
	return o.Candidate != "" && !o.Paired() && !o.saved() && o.Filter == nil && !provenance.Within(provenance.Resolve(o.Candidate), provenance.Resolve("."))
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

func (o *Options) saved() bool { return o.Results != nil }

// Builds gives the two sides. One that has only variables of its own runs the candidate.
func (o *Options) Builds() (base, candidate measure.Build) {
	return measure.Build{Role: measure.Base, Prefix: cmp.Or(o.Base, o.Candidate), Env: o.BaseEnv},
		measure.Build{Role: measure.Candidate, Prefix: o.Candidate, Env: o.CandidateEnv}
}

func (o *Options) launcher() (measure.Launcher, error) {
	switch {
	case o.Launcher != nil:
		return o.Launcher, nil
	case o.saved():
		return measure.NewSaved(o.Sysroot, o.CPUs, o.Suite, o.Results, o.Format)
	}
	return measure.NewRunner(o.Sysroot, o.CPUs)
}

// again gives the command that repeats one case.
func (o *Options) again(label string) string {
	filter := "'" + strings.ReplaceAll(suite.Exactly(label), "'", `'\''`) + "'"
	command := strings.TrimSpace("wiregauge check --filter " + filter + " " + shellquote.Join(o.Flags...))
	// Whoever ran it by hand is in the folder already.
	if o.Source.Folder != "" && (o.Source.CI != "" || o.Source.PullRequest != "") {
		return "cd " + shellquote.Join(o.Source.Folder) + " && " + command
	}
	return command
}
