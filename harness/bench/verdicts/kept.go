package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// The parts here check against a baseline that has kept its build.

var (
	ucxPrefix = pflag.String("ucx-prefix", "", "the `PREFIX` that both builds of UCX were configured for, if it does not exist; each is installed there in turn")
	checks    = pflag.Int("checks", 20, "checks of each slowed command; the other parts with a kept build have a quarter as many")
)

// shell runs a script in the scratch folder.
func shell(ctx context.Context, script string, args ...string) {
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = scratch
	if said, err := cmd.CombinedOutput(); err != nil {
		check(fmt.Errorf("%s: %w\n%s", script, err, said))
	}
}

// refreshAnew makes a new store, and gives the flags that check against it.
func refreshAnew(ctx context.Context, args ...string) []string {
	args = append(args, "--db", filepath.Join(scratch, "baselines.db"))
	shell(ctx, `rm -f baselines.db; wiregauge baseline refresh --reason bench "$@" | grep '^kept the build'`, args...)
	return args
}

func fewChecks() int { return max(*checks/4, 1) }

func keptEngine(ctx context.Context) {
	var passed rate
	var lines string
	args := refreshAnew(ctx)
	for range fewChecks() {
		run := runCheck(ctx, scratch, append(args, "--threshold", "2%", "--budget", "30s")...)
		for _, c := range run.Cases {
			passed.add(c.Verdict == result.Pass)
		}
		lines += "\n  " + coverage(run) + remarks(run)
	}
	printTarget("the built-in suite, unchanged, against its kept engine at 2%", fmt.Sprintf("%v pass%s", passed, lines), "90% pass in 30 s", 10*passed.hits >= 9*passed.of)
}

func keptUCX(ctx context.Context) {
	if !hasUCX("ucx-engine.yaml") {
		return
	}
	prefix := cmp.Or(*ucxPrefix, filepath.Join(scratch, "ucx-prefix"))
	check(os.Mkdir(prefix, 0o755))
	defer os.RemoveAll(prefix)
	const install = `rm -r "$2"; cp -a "$1/." "$2"`
	shell(ctx, install, *ucxBase, prefix)
	args := refreshAnew(ctx, "--suite", shipped("ucx-engine.yaml"), "--candidate", prefix)
	shell(ctx, install, *ucxCandidate, prefix)
	for range fewChecks() {
		run := runCheck(ctx, scratch, append(args, "--threshold", "2%", "--budget", "1m", "--filter", timedCases)...)
		printTarget("ucx-engine.yaml, harmless, against its kept build at 2%", coverage(run)+remarks(run), "10 of 12 judged in 60 s, none red",
			judged(run) >= 10 && run.ExitCode() == result.ExitOK)
	}
}

// scaled is a program of a build that runs a benchmark, and scales the figure that it
// prints by the build's own factor. So the noise is real, and the slowdown exact.
const scaled = `#!/bin/sh
read -r factor <"${0%/*}/factor"
"$@" | awk -v factor="$factor" "$FIGURE"' END { print "BenchmarkScaled 1", ns * factor, "ns/op" }'
`

func keptCommand(ctx context.Context) {
	shell(ctx, `cp -R "$1" frame; make -s -C frame install PREFIX="$PWD/scaled"`, filepath.Join(testenv.Root(), "ci", "examples", "frame"))
	check(os.WriteFile(filepath.Join(scratch, "scaled", "bin", "scaled"), []byte(scaled), 0o755))
	for _, c := range []struct{ name, test string }{
		{"the example project's frame_bench", `
    command: ['{prefix}/bin/scaled', '{prefix}/bin/frame_bench', '16384']
    env: {FIGURE: '{ ns = $NF * 1e9 }'}`},
		{"ucx_perftest's am_lat over shared memory", `
    server: [ucx_perftest, -p, '{port}', -t, am_lat, -d, memory, -x, posix]
    command: ['{prefix}/bin/scaled', ucx_perftest, '{server_host}', -p, '{port}', -t, am_lat, -d, memory, -x, posix, -n, '20000', -w, '2000', -f]
    env: {FIGURE: '$1 ~ /^[0-9]+$/ { ns = $2 * 1000 }'}`},
	} {
		shell(ctx, `echo 1 >scaled/bin/factor`)
		args := refreshAnew(ctx, "--suite", suiteFile("\n  - name: scaled"+c.test), "--candidate", "scaled")
		shell(ctx, `echo 1.1 >scaled/bin/factor`)
		var caught rate
		var ends []string
		for range *checks {
			run := runCheck(ctx, scratch, append(args, "--budget", "1m")...)
			caught.add(run.ExitCode() == result.ExitFailed)
			ends = append(ends, fmt.Sprintf("%s in %.0f s", run.Cases[0].Verdict, run.Seconds))
		}
		printTarget(c.name+", 10% slower than its kept build", fmt.Sprintf("caught %v: %s", caught, strings.Join(ends, ", ")), "95% caught", 100*caught.hits >= 95*caught.of)
	}
}
