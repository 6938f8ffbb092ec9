// Package cause names, as data, why a case has its verdict. The judge, the store,
// the gate and the fabric check each say what they found with a Cause. Only
// gate.Decide turns one into a verdict, and only package report into a sentence.
package cause

import (
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Cause is a kind and its arguments. Each kind's comment says which it has.
type Cause struct {
	Kind Kind

	Name  string   // of a metric, a file, a host or the like
	Names []string // of several
	// Text is somebody else's words, such as a program's or a failure's, and Output
	// is the end of what a failed program printed.
	Text, Output string
	Count, Total int
	Size         record.Size
	// Value and Reference are figures in a base unit, or else fractions.
	Value, Reference float64

	Because *Cause // the cause behind this one
	Store   *Store
}

// Is reports whether there is a cause, and it is of one of the kinds. With no kinds,
// any will do.
func (c Cause) Is(kinds ...Kind) bool {
	return c.Kind != None && (kinds == nil || slices.Contains(kinds, c.Kind))
}

// Store is the arguments of a cause for which a store has no baseline.
type Store struct {
	Path            string
	Wanted, Nearest record.Key
	// Version, Branch and Metric are those of the nearest baseline.
	Version      int64
	Branch       string
	Metric       record.Metric
	WantedMetric record.Metric
	// Refresh holds the flags that would measure the baseline that is lacking.
	Refresh     []string
	PullRequest bool
	Target      string // the branch that the change merges into
}

// Kind is what happened.
type Kind int

// None is the kind of the zero Cause.
const None Kind = 0

// What the launches showed. The arguments are those of the judge's Comparison.
const (
	Confirmed       Kind = iota + 100
	Exact                // a count that never varied
	InBand               // confirmed together with neighbouring sizes
	Stalls               // some launches are far slower, in the candidate alone
	TooFewLaunches       // to confirm even a tenfold slowdown
	BudgetEnded          // before the doubt was settled
	TooFewSaved          // saved output cannot be launched again
	CountVaries          // the base itself gives very different counts
	TooFewDigits         // the figure is printed too coarsely
	UnknownState         // the baseline never met the machine's state
	MachineChanged       // the probe moved by more than the doubt
	OtherLoad            // other processes were using the CPUs
	CrowdedBaseline      // other load made the baseline slow, and is gone
	KeptBuildSlower      // than its own figures, by Value
	RunsDiffer           // by more than launches can average away
)

// FromLaunches reports whether the kind is one of the judge's.
func (k Kind) FromLaunches() bool { return k >= Confirmed && k <= RunsDiffer }

// What kept a case from being judged on its figures.
const (
	LaunchFailed      Kind = iota + 200 // Text and Output; Name of the build and Count of the launch, where they matter
	BuildFailed                         // Text and Output
	SuiteBroken                         // Text: the change's own suite cannot be read
	BaseLostInDoubt                     // Because: the base failed before a large slowdown was ruled out
	CannotRun                           // Text: it cannot run on this machine
	InvalidFigure                       // Text
	CorruptData                         // Text
	DataVerified                        // Text: a check of the data, which has no figure
	NoLaterResult                       // a later launch left it out
	NoSuchMetric                        // Name is gated, and the output has only Names
	NoDirection                         // nothing says which way the metric in Name improves
	LimitsInOtherUnit                   // Text is the test's place, Name the metric, and Names the two units
	OnlyInBase                          // the candidate's output lacks it
	OnlyInBaseline                      // the run has no result for it
	OnlyInSuite                         // no saved output has it
	SweepCutShort                       // Size is the last that was measured
	InNeitherBuild                      // Name of the program
	NewerOnTarget                       // the target gained the test after the fork
	TargetSlowerToo                     // since the commit in Name, and its merge base was never recorded
	NotReached                          // the run was stopped before its first launch
	Interrupted                         // the run was stopped before it was settled
	CandidateUnused                     // no test uses the one build
	BuildsUnused                        // no test uses the two builds
	BaseIsEmpty                         // the base has none of the benchmarks
	Sampled                             // the run only gathers launches
	LimitsOnly                          // it has nothing to be calibrated
)

// Why there is nothing to compare a case with. The first two are of a paired run, as
// LaunchFailed may be. The others have Store.
const (
	NotInBase       Kind = iota + 300
	BaseCannotRun        // Text
	NoStore              // the file does not exist
	EmptyStore           // it holds no baseline
	NewCase              // it has none for this case, on any machine
	NewMetric            // it has one for another metric
	NewClass             // it has one for another class of machine
	OtherCPU             // it has one for a saved log that names another CPU
	NewPlacement         // it has one for another placement
	NoneOnTarget         // only another branch has one
	KeyChanged           // the parameters, the method or the probe changed
	UnitChanged          // or the direction
	OtherExperiment      // Names are the baseline's experiment and this one
	SeveralMatch         // the baseline could be for any of Count runs of the log
	SeveralPooled        // the baseline mixes the figures of several runs
	StoreFailed          // Text, and no Store
)

// The rules that change a verdict, and the notes that go with one.
const (
	Required         Kind = iota + 400 // --require-all
	BaselineRequired                   // --require-baseline
	Retired
	CouldBeOptional   // Name of the suite file, if there is one
	AdvisoryRule      // Names of the rules
	WaiverTooSmall    // Name of the commit, and Value that it covers
	WaiverNotRecorded // Name of a commit that the target has merged
	KeptBuildDrifted  // Value by which it is slower than its own figures
	KeptBuildUnused   // Text
	HeldToLimits      // Because there is nothing else
	TooFewForNoise    // in a new baseline
	NoisyBaseline     // Value is how far runs will differ, and Reference the threshold
	NoisyMachine      // Value is the load
	WaiversOff        // this and the next two: Name of the commit, and Text of the pattern
	WildcardRefused
	WaiverNamesNothing
)

// What is known of a slowdown whose time lies in code that only moved. Count is the
// alignment, in bytes, of the second layout.
const (
	// CodeMoved has the Names of the functions, and Name is Go if they are in that language.
	CodeMoved         Kind = iota + 600
	LayoutNotBuilt         // the run was given its builds; Because of a CodeMoved
	LayoutFailed           // Text of what stopped the second build or its launches
	LayoutUnaligned        // the function in Name is still placed differently; Because of a CodeMoved
	LayoutChangedCode      // the function in Name has other instructions than at first; likewise
	LayoutPassed           // this and the next three: Value and Reference are the figures, in the unit in Name
	LayoutStillSlower
	LayoutFaster      // so something besides the alignment decides its speed
	LayoutHides       // it passed only because that layout is slower for both
	LayoutUnsettled   // Because of what kept it from a verdict
	LayoutLoosened    // the change took away an alignment of Count bytes
	LayoutNotExamined // Text says why it is not known where the time lies
)

// Go is the Name of a CodeMoved in a Go program.
const Go = "Go"

// What a fabric check found.
const (
	FleetAgainstBaseline Kind = iota + 500 // the arguments are those of the Comparison
	FleetOverFloor                         // Because of a ShareOfLink; Value is the floor's share
	FleetUnderFloor                        // Because of a FleetOverFloor's figures
	FleetNearFloor                         // likewise
	LookAtWhatIsShared
	ShareOfLink      // Value against the link's rate, which is Reference
	ShareOfBaseline  // Value against Reference; Name of their unit
	Alone            // Because of either share, which a part reached by itself
	NoPairAlone      // so the fleet has no figure
	NotInPlan        // the host is in no pair
	HostNotReached   // the run was stopped
	HostBehindFault  // all its flows pass through a fault
	HostHealthy      // Count of its flows; perhaps Because of a ShareOfLink
	HostInterrupted  // Count of its flows
	HostInNoise      // slow, but not confirmed
	ClearedAlone     // Count of its flows that were only congested
	TwoHosts         // are no fleet
	PartSlow         // Text of the diagnosis
	PartFailed       // Text and Output
	PartCorrupt      // Text and Output
	LinkWentDown     // Names of the ports; perhaps Because of another fault
	GroupsFast       // Count of the host's groups
	GroupsTakeLonger // Name of the host, and Value of the factor
	GroupsReachLess  // likewise
	GroupsOutnumbered
	GroupsUnconfirmed // Text of what stopped the search
	GroupsInNoise
	// The next three have Text and Output. They may have the Name of the host that is in
	// every such group, or the Names in one group, which may be one of Count among Total.
	GroupFailed
	GroupFailedOnce
	GroupCorrupt
	NoHostJudged     // Text of what stopped the search
	MostHostsSlower  // than Names; of groups, Count among Total
	UnsettledPairs   // Names of the parts
	UnsettledGroups  // Names of the hosts; Text of what stopped the search, if anything did
	FleetNotCompared // no pair was measured alone
)
