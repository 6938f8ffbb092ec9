// Command explain measures whether 'wiregauge explain' names the cause of a
// slowdown. It plants three sets of faults, one at a time, in two C libraries, and
// checks that the lines' parts add up. It also compares builds that do not differ.
package main

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

//go:embed wire sqlite
var sources embed.FS

// library is what faults are planted in.
type library struct {
	name      string
	faults    []fault
	unchanged int // pairs
	// build installs it into a prefix, given a folder that holds the sources.
	build func(dir, prefix string, f fault) error
	suite func(fault) (test string)
}

// fault is how a candidate differs from its base.
type fault struct {
	name string
	// The fault is code, or else a variable in the environment.
	code, function, env string
	// cause is what the lines must hold. It is "" where nothing has changed.
	cause       string
	size, count int // of libwire's messages
}

// mostMissed is the target for a set of faults. For unchanged pairs it is none.
const mostMissed = 1

type bench struct {
	program, dir string
	only         *regexp.Regexp
}

func main() {
	bin := pflag.String("bin", "bin", "the `DIR` that holds wiregauge")
	only := pflag.String("only", "", "run only the trials that match `REGEX`, such as 'SQLite, a lock'")
	keep := pflag.String("keep", "", "keep the builds and the reports in `DIR`, and use the builds that are there")
	pflag.Parse()
	if err := run(*bin, *only, *keep); err != nil {
		fmt.Fprintln(os.Stderr, "bench-explain:", err)
		os.Exit(1)
	}
}

func run(bin, only, dir string) (err error) {
	var b bench
	if b.only, err = regexp.Compile(only); err != nil {
		return err
	}
	if b.program, err = filepath.Abs(filepath.Join(bin, "wiregauge")); err != nil {
		return err
	}
	if dir == "" {
		if dir, err = os.MkdirTemp("", "wiregauge-bench-explain-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	if b.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.CopyFS(b.dir, sources); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return errors.Join(b.score(wire), b.score(sqlite), b.score(heldOut))
}

// score runs a library's trials, and gives an error if it misses a target.
func (b bench) score(lib library) error {
	trials := slices.Clone(lib.faults)
	for i, f := range lib.faults[:lib.unchanged] {
		trials = append(trials, fault{name: fmt.Sprintf("unchanged %d", i+1), size: f.size})
	}
	var faults, named, unchanged, falselyNamed, overdrawn int
	var shares []float64
	var longest time.Duration
	for _, f := range trials {
		name := lib.name + ", " + f.name
		if !b.only.MatchString(name) {
			continue
		}
		c, took, err := b.explain(lib, f)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		e, outcome := c.Explanation, "right"
		if f.cause == "" {
			if unchanged++; namesAnything(e) {
				falselyNamed, outcome = falselyNamed+1, "WRONG"
			}
		} else if faults++; regexp.MustCompile(f.cause).MatchString(strings.Join(e.Lines, "\n")) {
			named++
		} else {
			outcome = "MISSED"
		}
		if share, fits := accounted(c); !fits {
			overdrawn, outcome = overdrawn+1, "EXCESS"
		} else if f.cause != "" {
			shares = append(shares, share)
		}
		longest = max(longest, took)
		fmt.Printf("%-6s %s: %.0f ns -> %.0f ns, explained in %.1f s\n", outcome, name, c.Reference*1e9, c.Value*1e9, took.Seconds())
		fmt.Printf("         %s\n", strings.Join(e.Lines, "\n         "))
	}
	if faults+unchanged == 0 {
		return nil
	}
	fmt.Printf("\n%s, faults whose cause is in the three lines: %d of %d (target: %d of %d)\n", lib.name, named, faults, len(lib.faults)-mostMissed, len(lib.faults))
	fmt.Printf("%s, explanations whose parts add up to more than the slowdown: %d (target: 0)\n", lib.name, overdrawn)
	if shares != nil {
		fmt.Printf("%s, share of the slowdown that the lines account for: median %.0f%%\n", lib.name, stats.Median(shares))
	}
	if unchanged > 0 {
		fmt.Printf("%s, unchanged pairs that name anything: %d of %d (target: 0)\n", lib.name, falselyNamed, unchanged)
	}
	fmt.Printf("%s, longest time to explain: %.1f s (target: 15)\n\n", lib.name, longest.Seconds())
	if faults-named > mostMissed || falselyNamed+overdrawn > 0 {
		return fmt.Errorf("a target was missed with %s", lib.name)
	}
	return nil
}

var linePart = regexp.MustCompile(`(?i:about|up to) ([\d.]+) (\w+) more an? \w+, (?:under 5|(\d+))% of the slowdown`)

// accounted adds up the parts as a reader of the lines would. It gives their
// percentage, and whether both that and their time fit into the slowdown.
func accounted(c result.Case) (percent float64, fits bool) {
	units := map[string]float64{"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
	var seconds float64
	for _, part := range linePart.FindAllStringSubmatch(strings.Join(c.Explanation.Lines, "\n"), -1) {
		number, _ := strconv.ParseFloat(part[1], 64)
		share, _ := strconv.ParseFloat(part[3], 64)
		seconds, percent = seconds+number*units[part[2]], percent+share
	}
	return percent, percent <= 100 && seconds <= 1.000001*max(0, c.Value-c.Reference)
}

// namesAnything also counts an explanation without samples, which names nothing
// only because it is blind.
func namesAnything(e *result.Explanation) bool {
	return e.Flame == nil || len(e.Functions)+len(e.Waiting)+len(e.Syscalls)+len(e.Differences) > 0 ||
		slices.ContainsFunc(e.Counters, func(c result.Counter) bool { return c.Rose })
}

// prepare builds both sides of a trial apart, in a folder that it gives.
func (b bench) prepare(lib library, f fault) (dir string, err error) {
	dir = filepath.Join(b.dir, "trials", lib.name, strings.ReplaceAll(f.name, " ", "-"))
	suite := filepath.Join(dir, "suite.yaml")
	if _, err := os.Stat(suite); err == nil {
		return dir, nil
	}
	for side, planted := range map[string]fault{"base": {}, "candidate": f} {
		prefix := filepath.Join(dir, side)
		if err := errors.Join(os.MkdirAll(prefix+"/lib", 0o755), os.MkdirAll(prefix+"/bin", 0o755)); err != nil {
			return "", err
		}
		if err := lib.build(b.dir, prefix, planted); err != nil {
			return "", err
		}
	}
	return dir, os.WriteFile(suite, []byte("version: 1\ntests:\n  - "+lib.suite(f)+"\n"), 0o644)
}

// explain gives a trial's case, and the time that explaining added to measuring.
func (b bench) explain(lib library, f fault) (c result.Case, took time.Duration, err error) {
	dir, err := b.prepare(lib, f)
	if err != nil {
		return c, 0, err
	}
	args := []string{"explain", "--suite", "suite.yaml", "--base", "base", "--candidate", "candidate", "--budget", "1s", "--out", "out"}
	if f.env != "" {
		args = append(args, "--candidate-env", f.env)
	}
	began := time.Now()
	if err := command(dir, b.program, args...); err != nil {
		return c, 0, err
	}
	took = time.Since(began)
	var run result.Run
	text, err := os.ReadFile(filepath.Join(dir, "out", "results.json"))
	if err == nil {
		err = json.Unmarshal(text, &run)
	}
	if err != nil || len(run.Cases) != 1 || run.Cases[0].Explanation == nil {
		return c, 0, errors.Join(err, errors.New("results.json has no explanation"))
	}
	return run.Cases[0], took - time.Duration(run.Seconds*float64(time.Second)), nil
}

// cc compiles as a release is compiled, without frame pointers.
func cc(dir string, args ...string) error {
	return command(dir, "cc", append([]string{"-O2", "-g"}, args...)...)
}

func command(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, out)
	}
	return nil
}
