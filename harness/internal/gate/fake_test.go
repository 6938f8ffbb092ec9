package gate_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// program gives what a benchmark prints in a target's nth launch, counted from 1.
type program func(t *measure.Target, n int) string

// crash is the output of a program that dies.
const crash = "killed by SIGSEGV"

func always(output string) program { return func(*measure.Target, int) string { return output } }

// changing prints one output in its first launches, and then another.
func changing(launches int, first, later string) program {
	return func(_ *measure.Target, n int) string {
		if n <= launches {
			return first
		}
		return later
	}
}

// times gives a Go benchmark's line for each name and time.
func times(rows ...any) (output string) {
	for i := 0; i < len(rows); i += 2 {
		output += fmt.Sprintf("Benchmark%s 1000 %v ns/op\n", rows[i], rows[i+1])
	}
	return output
}

// fake is a Launcher that starts no process, and has a clock of its own. With a
// base, its runs are paired. Its Options begin as the defaults of check.
type fake struct {
	asserter
	gate.Options
	base, candidate program
	cost            time.Duration // of one launch
	force           bool          // a refresh has --force

	machine  *topo.Machine
	log      strings.Builder
	now      time.Duration
	launches map[side]int
}

type side struct {
	target *measure.Target
	role   string
}

func newFake(t *testing.T, text string) *fake {
	t.Parallel()
	s, err := suite.Parse("suite.yaml", "suite.yaml", []byte("version: 1\n"+text))
	if err != nil {
		t.Fatal(err)
	}
	machine, err := topo.Load("")
	if err != nil {
		t.Fatal(err)
	}
	f := &fake{asserter: asserter{t}, machine: machine, cost: 50 * time.Millisecond}
	f.Options = gate.Options{
		Suite: s, Launcher: f, Log: &f.log, RequireAll: true,
		DB: filepath.Join(t.TempDir(), "baselines.db"), Source: result.Source{Branch: "main", Author: "maintainer"},
	}
	return f
}

func (f *fake) Targets(_ context.Context, tests []*suite.Test) (targets []*measure.Target, _ error) {
	for _, test := range tests {
		for _, size := range test.EachSize() {
			targets = append(targets, &measure.Target{Test: test, Size: size, Binding: f.Setting().Default})
		}
	}
	return targets, nil
}

func (f *fake) Lock(context.Context, []*measure.Target, func(string)) (func(), error) {
	f.now, f.launches = 0, make(map[side]int)
	return func() {}, nil
}

func (f *fake) Launch(_ context.Context, targets []*measure.Target, builds ...measure.Build) [][]measure.Reading {
	readings := make([][]measure.Reading, len(builds))
	for i, build := range builds {
		for _, t := range targets {
			readings[i] = append(readings[i], f.launch(side{t, build.Role}))
		}
	}
	return readings
}

func (f *fake) launch(s side) measure.Reading {
	f.now += f.cost
	f.launches[s]++
	run := map[string]program{measure.Base: f.base, measure.Candidate: f.candidate}[s.role]
	output := run(s.target, f.launches[s])
	if output == crash {
		return measure.Reading{Failure: &proc.Failure{Kind: proc.Exited, Reason: crash}}
	}
	out, err := format.Parse("bench", []byte(output), format.Options{Extract: s.target.Test.Extract})
	if err != nil {
		f.Fatal(err)
	}
	return measure.Reading{Outputs: [][]record.Record{out.Records}, Sample: record.Sample{At: f.now.Seconds()}}
}

func (f *fake) Clock() time.Duration { return f.now }

func (f *fake) Setting() measure.Setting {
	return measure.Setting{Machine: f.machine, Default: measure.Binding{Class: f.machine.Class}, UsedBuilds: true}
}

func (*fake) Close() {}

func (f *fake) check(exit int) *result.Run {
	f.Helper()
	opt := f.Options
	if f.base != nil {
		opt.Base, opt.Candidate = "old", "new"
	}
	plan, err := gate.NewPlan(f.Context(), opt)
	if err != nil {
		f.Fatal(err)
	}
	defer plan.Close()
	run, err := checkPlan(f.Context(), plan)
	if err != nil {
		f.Fatal(err)
	}
	if run.ExitCode() != exit {
		f.Fatalf("want exit %d, got %d with %v", exit, run.ExitCode(), run.Count())
	}
	return run
}

func (f *fake) writer() store.Writer {
	return store.Writer{Path: f.DB, Source: f.Source, Reason: "test", Force: f.force}
}

func (f *fake) mute(pattern string) {
	f.Helper()
	if _, err := f.writer().Mute(f.Context(), pattern, time.Now().Add(time.Hour)); err != nil {
		f.Fatal(err)
	}
}

// tryRefresh makes the candidate's figures the baselines.
func (f *fake) tryRefresh() error {
	opt := f.Options
	opt.DB = ""
	run, err := gate.Sample(f.Context(), opt)
	if err == nil {
		_, err = f.writer().Refresh(f.Context(), run)
	}
	return err
}

func (f *fake) refresh() {
	f.Helper()
	if err := f.tryRefresh(); err != nil {
		f.Fatal(err)
	}
}

// waive adds a commit with a waiver. A size of 0 is one that the commit leaves out.
func (f *fake) waive(size float64, cases ...string) {
	f.Source.Waivers = append(f.Source.Waivers, result.Waiver{Cases: cases, UpTo: size, Reason: "meant", Author: "author", Commit: "0123abcd"})
}

// status gives the line that a forge shows for a run.
func (f *fake) status(run *result.Run) string {
	f.Helper()
	out := f.TempDir()
	if err := report.NewView(run).Save(out, nil); err != nil {
		f.Fatal(err)
	}
	text, _ := os.ReadFile(filepath.Join(out, "status.txt"))
	return string(text)
}

// checkPlan takes the three steps that follow NewPlan.
func checkPlan(ctx context.Context, p *gate.Plan) (*result.Run, error) {
	if err := p.Launch(ctx, nil); err != nil {
		return nil, err
	}
	return p.Decide(p.Compare()), nil
}
