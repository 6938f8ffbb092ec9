// Package fabric checks a cluster's network: is every host and link as fast as
// it should be, and if not, which one?
//
// A Plan says which hosts are paired in which round. Run connects to the hosts, runs
// the rounds, keeps them in a journal, and has package diagnose name the culprits. The
// gate then decides one case for the fleet, which is compared with the baseline, one
// for each host, and one for any other culprit.
// RunGroups does the same for a collective, with package regroup.
package fabric

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/pattern"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	// maxFlows bounds a test's readings, which are all held in memory. It
	// allows every pair of 4,096 hosts, both ways.
	maxFlows = 1 << 24
	// setUp is what a pair is allowed besides its duration, by default.
	setUp = 20 * time.Second
	// shownHosts is how many hosts a message names.
	shownHosts = 8
)

// Settings is what a check of pairs and a check of groups both need.
type Settings struct {
	Plan      *Plan
	Timeout   time.Duration // of each pair or group; 0 picks one
	Threshold float64
	// Budget is for each test's reruns, or for the groups' rounds after every host
	// has been measured.
	Budget time.Duration
	Strict bool
	Source result.Source
	Log    io.Writer
}

func (s Settings) checkLimits() error {
	switch {
	case s.Threshold >= 1:
		return errors.New("--threshold must be under 100%")
	case s.Budget <= 0:
		return fmt.Errorf("--budget %v is not above zero", s.Budget)
	}
	return nil
}

func (s Settings) newRun() *result.Run {
	return &result.Run{
		Schema: result.Schema, Version: record.Version(), Started: time.Now().UTC(), Strict: s.Strict, Source: s.Source,
		Machine: result.Machine{Host: words.List(s.Plan.Hosts, shownHosts)}, Warnings: slices.Clone(s.Plan.Warnings),
		Fabric: &result.Fabric{Drain: []result.BadHost{}},
	}
}

// Options says what to run on pairs of hosts.
type Options struct {
	Settings
	Launcher  *host.Remote
	Tests     []Test
	OneWay    bool // run each pair as planned only, and not reversed too
	FirstPort int  // 0 lets each host choose

	MinLinkShare    float64 // of its link's rate, the least that RDMA bandwidth must reach
	Baselines       *store.Baselines
	RequireBaseline bool

	Out    string // where the journal goes
	Resume bool
	// Command repeats this run, given a config. Findings quote it.
	Command string
}

// Resolve checks the options, and fills in what was left to it.
func (o Options) Resolve() (Options, error) {
	tests := o.Tests
	o.Tests = nil
	var longest time.Duration
	for _, test := range tests {
		test, err := test.resolve()
		if err != nil {
			return o, err
		}
		if !slices.ContainsFunc(o.Tests, func(t Test) bool { return t.id() == test.id() }) {
			o.Tests, longest = append(o.Tests, test), max(longest, test.Duration)
		}
	}
	if o.Timeout == 0 {
		o.Timeout = 2*longest + setUp
	}
	switch {
	case len(o.Tests) == 0:
		return o, errors.New("--test names no test")
	case o.Timeout <= longest:
		return o, fmt.Errorf("--timeout %v leaves no time for a pair that runs for %v; raise it, or lower --duration", o.Timeout, longest)
	case o.FirstPort < 0 || o.FirstPort > 65535:
		return o, fmt.Errorf("--port %d is not a port", o.FirstPort)
	}
	return o, o.checkLimits()
}

// check is one run in progress.
type check struct {
	Options
	run        *result.Run
	fleet      *fleet
	journal    *journal
	relaxation suite.Relaxation
	paired     []bool // whether each host is in some pair
	pairs      int
	digest     []byte // of the rounds
}

// Run checks a fabric with resolved options. An error is bad input: whatever
// else goes wrong, and the end of ctx, is told by the run.
func Run(ctx context.Context, o Options) (*result.Run, error) {
	c := &check{Options: o, run: o.newRun()}
	defer func() { c.run.Seconds = time.Since(c.run.Started).Seconds() }()
	c.countPairs()
	if err := c.checkSize(max(1, len(o.Plan.options.Devices))); err != nil {
		return nil, err
	}
	fmt.Fprintf(o.Log, "checking the programs on %d hosts\n", len(o.Plan.Hosts))
	var err error
	c.fleet, err = connect(ctx, o, c.paired)
	defer c.fleet.close()
	c.Tests = c.fleet.onEachKind(o.Tests)
	c.describeFleet()
	if err != nil {
		c.run.Stopped = err.Error()
		return c.run, nil
	}
	if !c.checkPrograms() {
		return c.run, nil
	}
	if err := errors.Join(c.checkSize(len(c.fleet.links[0].Adapters)), c.startJournal()); err != nil {
		return nil, err
	}
	for _, test := range c.Tests {
		if err = c.runTest(ctx, test); err != nil {
			c.run.Stopped = fmt.Sprintf("%v; to go on from here, run the same command with --resume", err)
			break
		}
	}
	if err := c.journal.close(err == nil); err != nil {
		c.run.Warnings = append(c.run.Warnings, err.Error())
	}
	c.run.Warnings = append(c.run.Warnings, o.Baselines.Warnings()...)
	var tested []string
	for number, name := range o.Plan.Hosts {
		if c.paired[number] {
			tested = append(tested, name)
		}
	}
	listBadHosts(c.run, tested)
	return c.run, nil
}

// countPairs walks the plan once: it counts the pairs, notes which hosts are in one,
// and takes the digest of the rounds.
func (c *check) countPairs() {
	c.paired = make([]bool, len(c.Plan.Hosts))
	digest := sha256.New()
	for round := range c.Plan.whole {
		c.pairs += len(round)
		for _, pair := range round {
			c.paired[pair.Server], c.paired[pair.Client] = true, true
		}
		if c.pairs > maxFlows {
			return
		}
	}
	_ = pattern.Write(digest, c.Plan.whole) // a hash takes anything
	c.digest = digest.Sum(nil)
}

func (c *check) checkSize(adapters int) error {
	directions := 2
	if c.OneWay {
		directions = 1
	}
	if c.pairs*adapters*directions > maxFlows {
		return fmt.Errorf("the plan has more than the limit of %d flows; use --pattern quick, or check a part of the hosts or adapters at a time", maxFlows)
	}
	return nil
}

func (c *check) describeFleet() {
	// The hosts' class need not be that of the machine that the run is started from.
	about := c.fleet.mostCommon(classOf)
	c.relaxation = suite.DefaultRelax().Apply(about.Rules)
	// Relaxed to 100%, a threshold for bandwidth could never be passed.
	c.Threshold = min(c.relaxation.Threshold(c.Threshold), (1+c.Threshold)/2)
	c.run.Machine = result.Machine{
		Class: about.Class, Microarch: about.Microarch, Model: about.Model, Sockets: about.Sockets,
		Host: c.run.Machine.Host, Placement: string(topo.Unknown), Relaxed: c.relaxation.Relaxed, Rules: c.relaxation.Rules,
	}
	c.run.Warnings = append(c.run.Warnings, c.fleet.warnings...)
	for _, test := range c.Tests {
		p := c.fleet.program(test)
		if p.Path != "" && !slices.ContainsFunc(c.run.Programs, func(known result.Program) bool { return known.Path == p.Path }) {
			c.run.Programs = append(c.run.Programs, result.Program{Role: "candidate", Path: p.Path, Version: p.Version})
		}
	}
}

// checkPrograms ends the run before any traffic if a host lacks a program or has another
// version of it. That is the installation's fault, not the fabric's.
func (c *check) checkPrograms() bool {
	for _, test := range c.Tests {
		reasons := c.fleet.whyCannotRun(test)
		for _, host := range slices.Sorted(maps.Keys(reasons)) {
			failed := c.newFacts(test, c.Plan.Hosts[host])
			failed.Event = cause.Cause{Kind: cause.PartFailed, Text: c.Plan.Hosts[host] + " " + reasons[host]}
			c.run.Cases = append(c.run.Cases, failed.Case())
			c.run.Stopped = "no pair was run: every host needs the same version of the programs, and what the test uses; install it, or take the host out of the hostfile"
		}
	}
	return c.run.Stopped == ""
}

func (c *check) startJournal() error {
	if err := os.MkdirAll(c.Out, 0o755); err != nil {
		return err
	}
	identity := []string{
		record.Version(), strings.Join(c.Plan.Hosts, " "),
		fmt.Sprintf("%x %d %t %+v", c.digest, c.Plan.options.MaxPairs, c.OneWay, c.Tests),
	}
	j, setAside, err := openJournal(filepath.Join(c.Out, journalName), digestOf(identity...), c.Resume)
	switch {
	case err != nil:
		return err
	case setAside != "":
		fmt.Fprintf(c.Log, "starting afresh; the journal of an unfinished run, which --resume would have continued, is now %s\n", setAside)
	case len(j.rounds) > 0:
		resumed := fmt.Sprintf("resumed: %d rounds are from the run of %s", len(j.rounds), j.Started.UTC().Format("2006-01-02 15:04 MST"))
		fmt.Fprintln(c.Log, resumed)
		c.run.Warnings = append(c.run.Warnings, resumed)
	case c.Resume:
		fmt.Fprintf(c.Log, "%s holds no unfinished run; starting from the first round\n", c.Out)
	}
	c.journal = j
	return nil
}

// listBadHosts gives each host that failed its first reason. When most of them
// could not be measured, the fault is seldom theirs, and those are left out.
func listBadHosts(run *result.Run, hosts []string) {
	bad, unmeasured := make(map[string]*result.Case), 0
	for i, c := range run.Cases {
		if first := bad[c.Instance]; c.Verdict.Failed() && (first == nil || first.Verdict == result.Error) || c.Verdict == result.Error && first == nil {
			bad[c.Instance] = &run.Cases[i]
		}
	}
	for _, host := range hosts {
		if c := bad[host]; c != nil && c.Verdict == result.Error {
			unmeasured++
		}
	}
	most := 2*unmeasured > len(hosts)
	if most {
		run.Warnings = append(run.Warnings, "most hosts could not be measured, so they are not in drain.txt; check the launcher, its arguments and the allocation")
	}
	for _, name := range hosts {
		if c := bad[name]; c != nil && (c.Verdict != result.Error || !most) {
			run.Fabric.Drain = append(run.Fabric.Drain, result.BadHost{Host: host.Address(name), Reason: c.Reason})
		}
	}
}

func digestOf(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
