// Command explain measures whether 'wiregauge explain' names the cause of a
// slowdown. It plants ten faults, one at a time, in a small messaging library,
// and also compares ten pairs of builds that do not differ.
package main

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

//go:embed wire
var sources embed.FS

// trial is one comparison of two builds.
type trial struct {
	name  string
	size  int
	count int // of round trips, where the usual number would take seconds
	// macro plants the fault in the candidate, or env does.
	macro, env string
	// cause is what the lines must hold. It is "" where nothing has changed.
	cause string
}

var faults = []trial{
	{name: "a lock", size: 4096, macro: "FAULT_LOCK", cause: `pthread_mutex_(un)?lock .*put_fragment`},
	{name: "a system call", size: 256, macro: "FAULT_SYSCALL", cause: `getpid: 0 -> 1 a message`},
	{name: "extra copies", size: 8192, macro: "FAULT_COPY", cause: `mem(cpy|move).*prepare`},
	{name: "an allocation", size: 2048, macro: "FAULT_ALLOCATION", cause: `alloc|free`},
	{name: "a cache-hostile stride", size: 2048, macro: "FAULT_STRIDE", cause: `(?m)^record_fragment`},
	{name: "a sleep", size: 256, count: 2000, macro: "FAULT_SLEEP", cause: `nanosleep: 0 -> 1 a message`},
	{name: "a changed setting", size: 2048, env: "WIRE_FRAGMENT=16", cause: `WIRE_FRAGMENT is now 16`},
	{name: "a linear search", size: 256, macro: "FAULT_SEARCH", cause: `(?m)^find_route`},
	{name: "a log message", size: 256, macro: "FAULT_LOGGING", cause: `printf`},
	{name: "a fresh mapping", size: 256, count: 5000, macro: "FAULT_MAPPING", cause: `(mmap|munmap|Page faults): 0 -> 1 a message`},
}

// leastNamed is the target for the faults. For unchanged pairs it is none.
const leastNamed = 9

func main() {
	bin := pflag.String("bin", "bin", "the `DIR` that holds wiregauge")
	only := pflag.String("only", "", "run only the trials whose name holds `TEXT`")
	pflag.Parse()
	if err := run(*bin, *only); err != nil {
		fmt.Fprintln(os.Stderr, "bench-explain:", err)
		os.Exit(1)
	}
}

func run(bin, only string) (err error) {
	var b bench
	if b.program, err = filepath.Abs(filepath.Join(bin, "wiregauge")); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "wiregauge-bench-explain-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := os.CopyFS(b.dir, sources); err != nil {
		return err
	}
	trials := slices.Clone(faults)
	for i := range len(faults) {
		trials = append(trials, trial{name: fmt.Sprintf("unchanged %d", i+1), size: faults[i].size})
	}
	var named, falselyNamed int
	var longest time.Duration
	for _, t := range trials {
		if !strings.Contains(t.name, only) {
			continue
		}
		c, took, err := b.explain(t)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		e, outcome := c.Explanation, "right"
		switch {
		case t.cause == "" && namesAnything(e):
			falselyNamed, outcome = falselyNamed+1, "WRONG"
		case t.cause == "":
		case regexp.MustCompile(t.cause).MatchString(strings.Join(e.Lines, "\n")):
			named++
		default:
			outcome = "MISSED"
		}
		longest = max(longest, took)
		fmt.Printf("%-6s %s: %.0f ns -> %.0f ns, explained in %.1f s\n", outcome, t.name, c.Reference*1e9, c.Value*1e9, took.Seconds())
		fmt.Printf("         %s\n", strings.Join(e.Lines, "\n         "))
	}
	fmt.Printf("\nfaults whose cause is in the three lines: %d of %d (target: %d)\n", named, len(faults), leastNamed)
	fmt.Printf("unchanged pairs that name anything: %d of %d (target: 0)\n", falselyNamed, len(faults))
	fmt.Printf("longest time to explain: %.1f s (target: 15)\n", longest.Seconds())
	if only == "" && (named < leastNamed || falselyNamed > 0) {
		return errors.New("a target was missed")
	}
	return nil
}

func namesAnything(e *result.Explanation) bool {
	return len(e.Functions)+len(e.Waiting)+len(e.Syscalls)+len(e.Differences) > 0 ||
		slices.ContainsFunc(e.Counters, func(c result.Counter) bool { return c.Rose })
}

type bench struct{ dir, program string }

const usualCount = 30000

const suite = `version: 1
tests:
  - name: wire
    command: ["{prefix}/bin/pingpong", "{size}", "%d"]
    sizes: [%d]
`

// explain builds both sides apart, and gives the explained case and the time
// that explaining added to measuring.
func (b bench) explain(t trial) (c result.Case, took time.Duration, err error) {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return c, 0, err
	}
	base, candidate := filepath.Join(dir, "base"), filepath.Join(dir, "candidate")
	if err := errors.Join(b.build(base, ""), b.build(candidate, t.macro),
		os.WriteFile(filepath.Join(dir, "suite.yaml"), fmt.Appendf(nil, suite, cmp.Or(t.count, usualCount), t.size), 0o644)); err != nil {
		return c, 0, err
	}
	args := []string{"explain", "--suite", "suite.yaml", "--base", base, "--candidate", candidate, "--budget", "1s", "--out", "out"}
	if t.env != "" {
		args = append(args, "--candidate-env", t.env)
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

// build compiles as a release is compiled, without frame pointers.
func (b bench) build(prefix, macro string) error {
	flags := []string{"-O2", "-g", "-Wall", "-Wextra", "-Werror"}
	if macro != "" {
		flags = append(flags, "-D"+macro)
	}
	lib, bin, source := filepath.Join(prefix, "lib"), filepath.Join(prefix, "bin"), filepath.Join(b.dir, "wire")
	if err := errors.Join(os.MkdirAll(lib, 0o755), os.MkdirAll(bin, 0o755)); err != nil {
		return err
	}
	if err := command(source, "cc", append(flags, "-shared", "-fPIC", "-pthread", "-o", lib+"/libwire.so", "wire.c")...); err != nil {
		return err
	}
	return command(source, "cc", append(flags, "-o", bin+"/pingpong", "pingpong.c", "-L"+lib, "-lwire")...)
}

func command(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, out)
	}
	return nil
}
