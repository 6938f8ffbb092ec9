// Command layout measures whether 'wiregauge check --build' tells code that moved from
// code that is slower. In a Go library and in a C library it makes 30 harmless edits that
// move the hot function, and 10 real slowdowns.
//
// Half of the slowdowns also move it to its worst place, so that a second layout has its
// chance to excuse them. A slowdown's own size is set apart from that, between builds that are aligned
// alike, since the same work costs more on one processor than on another.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

type bench struct {
	program string
	only    *regexp.Regexp
	budget  time.Duration
}

func main() {
	bin := pflag.String("bin", "bin", "the `DIR` that holds wiregauge")
	only := pflag.String("only", "", "run only the trials that match `REGEX`, such as '^C, slowdown'")
	budget := pflag.Duration("budget", 20*time.Second, "the `TIME` that each check may measure for")
	pflag.Parse()
	if err := run(*bin, *only, *budget); err != nil {
		fmt.Fprintln(os.Stderr, "bench-layout:", err)
		os.Exit(1)
	}
}

func run(bin, only string, budget time.Duration) (err error) {
	b := bench{budget: budget}
	if b.only, err = regexp.Compile(only); err != nil {
		return err
	}
	if b.program, err = filepath.Abs(filepath.Join(bin, "wiregauge")); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "wiregauge-bench-layout-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Setenv("WIREGAUGE_CACHE", filepath.Join(dir, "cache")); err != nil {
		return err
	}
	for _, lib := range []library{goLibrary, cLibrary} {
		err = errors.Join(err, b.score(&project{library: lib, dir: filepath.Join(dir, lib.name)}))
	}
	return err
}

// trial is one pull request.
type trial struct {
	name     string
	harmless edit
	slowdown *slowdown // nil if it is harmless
	moves    bool      // the slowdown comes with a move
}

func (b bench) trials(lib library) (all []trial) {
	for _, kind := range lib.harmless {
		for n := 1; n <= sizes; n++ {
			move := kind.times(n+1, 0)
			all = append(all, trial{name: lib.name + ", harmless, " + move.name, harmless: move})
		}
	}
	for i, slowdown := range lib.slowdowns {
		all = append(all, trial{name: lib.name + ", slowdown, " + slowdown.name, slowdown: &slowdown, moves: i < len(lib.slowdowns)/2})
	}
	return slices.DeleteFunc(all, func(t trial) bool { return !b.only.MatchString(t.name) })
}

// tally counts the trials of one kind.
type tally struct {
	trials, moved, confirmed, secondLayouts, red int
}

// score runs a library's trials, and gives an error if it misses a target.
func (b bench) score(p *project) error {
	trials := b.trials(p.library)
	if len(trials) == 0 {
		return nil
	}
	if err := os.MkdirAll(p.dir, 0o755); err != nil {
		return err
	}
	base, spread, err := p.commitBase()
	if err != nil {
		return err
	}
	pinnedBase, err := p.install(p.pinned)
	if err != nil {
		return err
	}
	fmt.Printf("%s: in its worst place, %s is %.0f%% slower than in the base's\n", p.name, p.hot, 100*spread)

	var harmless, slower tally
	var slowdowns []string
	for _, t := range trials {
		edits, count := []edit{t.harmless}, &harmless
		if t.slowdown != nil {
			sized, size, err := p.calibrate(*t.slowdown, pinnedBase)
			if err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
			edits, count = []edit{sized}, &slower
			if t.moves {
				edits = append(edits, p.worstShift)
			}
			slowdowns = append(slowdowns, fmt.Sprintf("%.0f%%", 100*size))
			t.name += fmt.Sprintf(" (by itself %+.0f%%)", 100*size)
		}
		o, err := b.check(p, base, edits)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		count.add(o)
		o.print(t)
	}

	fmt.Printf("\n%s, harmless edits that were red: %d of %d (target: 0)\n", p.name, harmless.red, harmless.trials)
	fmt.Printf("%s, harmless edits that moved the hot function: %d; that were confirmed slower in the first layout: %d\n", p.name, harmless.moved, harmless.confirmed)
	fmt.Printf("%s, real slowdowns that were red: %d of %d (target: all); that had a second layout: %d\n", p.name, slower.red, slower.trials, slower.secondLayouts)
	fmt.Printf("%s, their sizes: %s\n\n", p.name, strings.Join(slowdowns, " "))
	if harmless.red > 0 || slower.red < slower.trials {
		return fmt.Errorf("a target was missed with the %s library", p.name)
	}
	return nil
}

// outcome is what a check made of a trial.
type outcome struct {
	result.Case
	exit         int
	movedBy      int64
	secondLayout bool
	took         time.Duration
}

var candidatePrefix = regexp.MustCompile(`building the working tree into (\S+)`)

func (b bench) check(p *project, base string, edits []edit) (o outcome, err error) {
	out := filepath.Join(p.dir, "out")
	if err := errors.Join(p.write(edits...), os.RemoveAll(out)); err != nil {
		return o, err
	}
	began := time.Now()
	log, failure := command(p.repository(), b.program, "check", "--suite", "perf.yaml", "--build", p.build, "--base-ref", "HEAD",
		"--budget", b.budget.String(), "--no-explain", "--out", out)
	o.took = time.Since(began)
	var run result.Run
	text, err := os.ReadFile(filepath.Join(out, "results.json"))
	if err == nil {
		err = json.Unmarshal(text, &run)
	}
	builds := candidatePrefix.FindAllStringSubmatch(log, -1)
	if err != nil || len(run.Cases) != 1 || run.Cases[0].Change == nil || builds == nil {
		return o, errors.Join(errors.New("the check compared nothing"), err, failure)
	}
	o.Case, o.exit, o.secondLayout = run.Cases[0], run.ExitCode(), len(builds) > 1
	from, err := p.hotAddress(base)
	to, toErr := p.hotAddress(builds[0][1])
	o.movedBy = int64(to - from)
	return o, errors.Join(err, toErr)
}

// isWrong holds for a harmless edit that does not exit 0, and a slowdown that does not exit 1.
func (o outcome) isWrong(t trial) bool {
	return t.slowdown == nil && o.exit != result.ExitOK || t.slowdown != nil && o.exit != result.ExitFailed
}

func (o outcome) print(t trial) {
	mark := "right"
	if o.isWrong(t) {
		mark = "WRONG"
	}
	fmt.Printf("%s %s: moved by %d bytes, %+.0f%%, %s, in %.0f s\n", mark, t.name, o.movedBy, 100**o.Change, o.Verdict, o.took.Seconds())
	if o.isWrong(t) {
		fmt.Printf("        %s\n", strings.Join(append([]string{o.Reason}, o.Evidence...), "\n        "))
	} else if o.secondLayout {
		fmt.Printf("        %s\n", o.Evidence[len(o.Evidence)-1])
	}
}

func (t *tally) add(o outcome) {
	t.trials++
	if o.movedBy != 0 {
		t.moved++
	}
	if o.Verdict == result.Regression || o.Verdict == result.Advisory {
		t.confirmed++
	}
	if o.secondLayout {
		t.secondLayouts++
	}
	if o.exit == result.ExitFailed {
		t.red++
	}
}
