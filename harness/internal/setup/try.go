package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/build"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	// goodLength is how long a launch should work for, beyond starting and ending.
	goodLength = 50 * time.Millisecond
	slowLaunch = 2 * time.Second
	// firstCount is for a launch that only has to show that the programs work.
	firstCount = 100
	// helpLimit, shortLimit and longLimit bound the launch of a program that is asked for its
	// usage, of one that can be told how long to run, and of any other. The last leaves a
	// slower build room within a check's own limit.
	helpLimit  = 2 * time.Second
	shortLimit = 5 * time.Second
	longLimit  = 20 * time.Second
)

// trial launches programs of one build, just as a check will.
type trial struct {
	runner    *measure.Runner
	build     measure.Build
	addresses []string
}

// try builds the last commit, where a check will find it, and gives the tests that ran there.
func (p *project) try(ctx context.Context, r recipe, opt Options) (tests []test, err error) {
	log := cmp.Or(opt.Log, io.Discard)
	ctx, done := context.WithCancel(ctx)
	defer done()
	src, _ := source.Detect(ctx, "", "HEAD")
	if src.MergeBase == "" {
		return nil, errors.New("there is no commit to build; commit the project first, or pass --try=false")
	}
	builder, err := build.New(ctx, build.Options{Command: r.build, Source: src, Log: log})
	if err != nil {
		return nil, err
	}
	defer builder.Close()
	t := trial{build: measure.Build{Role: measure.Candidate}, addresses: p.addresses(r.programs)}
	if t.build.Prefix, err = builder.Commit(ctx, src.MergeBase); err != nil {
		return nil, err
	}
	programs, absent := reallyBuilt(t.build.Prefix, r.programs)
	unnamed := slices.DeleteFunc(slices.Clone(programs), func(b program) bool { return b.isAmong(r.programs) })
	if len(unnamed) == 0 || opt.MayTry("", pathsOf(unnamed)) {
		unnamed = nil
	}
	programs = slices.DeleteFunc(programs, func(b program) bool { return b.isAmong(unnamed) })

	leave, err := enterCopy(ctx, builder.Repo, src.MergeBase)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, leave()) }()
	if t.runner, err = measure.NewRunner("", nil); err != nil {
		return nil, err
	}
	defer t.runner.Close()

	for i, b := range programs {
		if b.mayHelp && b.framework == nil {
			programs[i].usage = cmp.Or(t.askUsage(ctx, b), b.usage)
		}
	}
	benchmarks, lonely := benchmarksOf(programs)
	for _, b := range benchmarks {
		fmt.Fprintf(log, "trying %s\n", words.Printable(b.name))
		tests = append(tests, t.testsOf(ctx, b)...)
	}
	return slices.Concat(tests, unused(lonely, noClient), unused(unnamed, "you chose not to run it"),
		unused(absent, "the build of the last commit has no such program")), context.Cause(ctx)
}

// enterCopy makes a copy of a commit the working directory, so that a program finds the
// project's files there, and what it writes or removes is not the user's.
func enterCopy(ctx context.Context, repo *source.Repo, commit string) (leave func() error, err error) {
	dir, remove, err := proc.TempDir("wiregauge-try-")
	if err != nil {
		return nil, err
	}
	enter := func(dir string) error { return errors.Join(os.Chdir(dir), os.Setenv("PWD", dir)) }
	leave = func() error {
		defer remove()
		return enter(repo.Root)
	}
	tree := source.Copy{Dir: filepath.Join(dir, "source")}
	if err = repo.CopyCommit(ctx, commit, &tree); err == nil {
		err = enter(tree.Dir)
	}
	if err != nil {
		return nil, errors.Join(err, leave())
	}
	return leave, nil
}

// outcome is what a launch gave.
type outcome struct {
	measure.Output
	failure *proc.Failure
}

// launch runs a test from the very text that the suite will have.
func (t *trial) launch(ctx context.Context, entry test, limit time.Duration) outcome {
	s, err := suite.Parse(suitePath, suitePath, []byte(suiteStart+entry.entry()))
	if err != nil {
		return outcome{failure: proc.Fail(proc.NotStarted, err)}
	}
	s.Tests[0].Timeout = limit
	targets, err := t.runner.Targets(ctx, s.Tests)
	if err != nil {
		return outcome{failure: proc.Fail(proc.NotStarted, err)}
	}
	// Another run may be measuring on these CPUs.
	release, err := t.runner.Lock(ctx, targets, func(string) {})
	if err != nil {
		return outcome{failure: proc.Fail(proc.NotStarted, err)}
	}
	defer release()
	out, failure := targets[0].Try(ctx, t.build)
	if failure.Of(proc.TimedOut) && limit > helpLimit && !(outcome{Output: out}).ran() { // the machine may have stalled
		out, failure = targets[0].Try(ctx, t.build)
	}
	if at := slices.IndexFunc(out.Records, func(r record.Record) bool { return r.Status != record.Measured }); failure == nil && at >= 0 {
		failure = proc.Fail(proc.NoResult, errors.New(cmp.Or(out.Records[at].Reason, "it measured nothing")))
	}
	return outcome{out, failure}
}

// ran reports whether the programs did their work, whatever they printed.
func (o outcome) ran() bool {
	return o.Client.Argv != nil && o.Client.Failure == nil && (o.Servers == nil || o.Servers[0].Failure == nil || o.Servers[0].Failure.Of(proc.Stopped))
}

// length is how long the programs ran that ended by themselves.
func (o outcome) length() time.Duration {
	if o.Servers != nil && o.Servers[0].Failure == nil {
		return max(o.Client.Elapsed, o.Servers[0].Elapsed)
	}
	return o.Client.Elapsed
}

func (t *trial) askUsage(ctx context.Context, b program) string {
	for _, flag := range []string{"--help", "-h"} {
		if usage := usageIn(string(t.launch(ctx, test{name: b.name, command: b.argv(flag), timed: true}, helpLimit).Client.Printed())); usage != "" {
			return usage
		}
	}
	return ""
}

// testsOf gives a benchmark's test at each size. One that fails at its first is left out whole.
func (t *trial) testsOf(ctx context.Context, b benchmark) (tests []test) {
	sizes := b.sizes()
	first, v := t.firstTest(ctx, b, sizes[0])
	// An option may have been misread.
	if plain := b.withDefaults(); first.leftOut != "" && len(plain.client.form) < len(b.client.form) {
		if tests = t.testsOf(ctx, plain); tests[0].leftOut == "" {
			return tests
		}
	}
	if tests = []test{first}; first.leftOut != "" {
		return tests
	}
	for _, size := range sizes[1:] {
		tests = append(tests, t.fitted(ctx, b, size, v, first))
	}
	return tests
}

// firstTest finds out how a benchmark takes its address and its time, and what it prints.
func (t *trial) firstTest(ctx context.Context, b benchmark, size record.Size) (first test, v values) {
	addresses, lengths := t.addresses[:1], []string{"1"}
	if b.takes(address) {
		addresses = t.addresses
	}
	if b.takes(seconds) { // many take only whole seconds, and run for none or for ever on this
		lengths = []string{fmt.Sprint(goodLength.Seconds()), "1"}
	}
	for _, length := range lengths {
		for _, address := range addresses {
			v = values{address, firstCount, length}
			entry := b.test(size, v)
			if entry.leftOut != "" {
				return entry, v
			}
			out := t.launch(ctx, entry, b.limit())
			if out.ran() && (length == "1" || out.length() >= goodLength && out.length() < time.Second) {
				if out.Records == nil {
					entry = b.gating(entry, b.figuresOf(out))
				}
				if entry.leftOut != "" { // this says more than the failure of another address
					first = entry
				} else if entry = t.fitted(ctx, b, size, v, entry); entry.leftOut == "" {
					return entry, v
				}
			} else if out.failure != nil {
				entry.leftOut = out.failure.Reason
			}
			if first.leftOut == "" {
				first = entry
			}
		}
	}
	return first, v
}

func (b benchmark) limit() time.Duration {
	if b.takes(messageCount) || b.takes(seconds) || b.takes(milliseconds) {
		return shortLimit
	}
	return longLimit
}

// figuresOf gives those that are best gated in a launch's output, if no reader knows it.
func (b benchmark) figuresOf(out outcome) []figure {
	return b.bestFigures(string(out.Client.Printed()), string(out.ServerSaid))
}

// fitted gives the test at one size, with a count that makes it last about goodLength, once
// that has run. It reads its output as the model does, unless that output shows a better way.
func (t *trial) fitted(ctx context.Context, b benchmark, size record.Size, v values, model test) test {
	entry, out := t.fit(ctx, b, size, v, model)
	if found := b.figuresOf(out); out.ran() && entry.figures != nil && found != nil && !found[0].unsure {
		// A unit may change with the size, and a launch that was too short may have lacked its rate.
		if sameMetric := found[0].metric == entry.figures[0].metric; sameMetric == (out.failure != nil) {
			model.figures = found
			if other, otherOut := t.fit(ctx, b, size, v, model); otherOut.failure == nil {
				entry, out = other, otherOut
			}
		}
	}
	switch {
	case out.failure != nil:
		entry.leftOut, _, _ = strings.Cut(out.failure.Reason, ". To read a figure")
	case entry.timed && usageIn(string(out.Client.Printed())) != "":
		entry.leftOut = "it printed only its usage"
	case entry.timed && out.Client.Elapsed < goodLength/10:
		entry.leftOut = "it printed no figure, and ended too soon to be timed"
	case out.length() > slowLaunch:
		entry.note = fmt.Sprintf("A launch took %s. If an argument can shorten it, the verdict will be sharper.", words.Duration(out.length().Seconds()))
	}
	return entry
}

// fit gives the test with its count, if it takes one, and a launch of that.
func (t *trial) fit(ctx context.Context, b benchmark, size record.Size, v values, model test) (test, outcome) {
	withCount := func(count int) test {
		v.count = count
		entry := b.test(size, v)
		entry.figures, entry.timed = model.figures, model.timed
		return entry
	}
	entry := withCount(leastCount)
	if entry.entry() != withCount(mostCount).entry() {
		entry = withCount(fitCount(func(count int) span {
			out := t.launch(ctx, withCount(count), shortLimit)
			if model.timed {
				return span{ran: out.ran(), whole: out.length()}
			}
			return span{out.ran(), out.length(), timedPart(out.Records, count, size, b.makesRoundTrips())}
		}))
	}
	return entry, t.launch(ctx, entry, b.limit())
}
