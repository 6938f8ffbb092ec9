package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// timedCases leaves out a suite's counts, which are too easy to judge to say anything of noise.
const timedCases = `(lat|bw|rate|default|rendezvous)/\d+$`

func shipped(suite string) string { return filepath.Join(testenv.Root(), "ci", "suites", suite) }

// hasUCX reports whether the two builds are there, and says so if not.
func hasUCX(suite string) bool {
	for _, prefix := range []string{*ucxBase, *ucxCandidate} {
		if _, err := os.Stat(filepath.Join(prefix, "lib", "libucp.so.0")); err != nil {
			fmt.Printf("\n%s: not run: there is no UCX in %s; see --ucx-base and --ucx-candidate\n", suite, prefix)
			return false
		}
	}
	return true
}

// checkUCX pairs the two builds. It gives nil if they are not there.
func checkUCX(ctx context.Context, suite string, args ...string) *result.Run {
	if !hasUCX(suite) {
		return nil
	}
	return runCheck(ctx, ".", append(args, "--suite", shipped(suite), "--base", *ucxBase, "--candidate", *ucxCandidate)...)
}

func ucxAtTwoPercent(ctx context.Context) {
	if run := checkUCX(ctx, "ucx-engine.yaml", "--threshold", "2%", "--budget", "1m", "--filter", timedCases); run != nil {
		printTarget("ucx-engine.yaml, harmless, threshold 2%", coverage(run)+remarks(run), "10 of 12 judged in 60 s",
			judged(run) >= 10 && run.ExitCode() == result.ExitOK)
	}
}

func ucxCurves(ctx context.Context) {
	if run := checkUCX(ctx, "ucx.yaml", "--budget", "2m", "--filter", timedCases); run != nil {
		printTarget("ucx.yaml, harmless, threshold 5%", coverage(run)+remarks(run), "95% judged in 2 minutes",
			100*judged(run) >= 95*len(run.Cases) && run.ExitCode() == result.ExitOK)
	}
}

// rendezvousLoss sets UCX's default threshold against a base that has 128 KiB.
// The setting would override that of the tests which force rendezvous.
func rendezvousLoss(ctx context.Context) {
	if run := checkUCX(ctx, "ucx.yaml", "--budget", "30s", "--filter", "/default", "--base-env", "UCX_RNDV_THRESH=128k"); run != nil {
		printTarget("ucx.yaml, the default rendezvous threshold against 128 KiB", coverage(run)+remarks(run, result.Inconclusive), "caught",
			run.ExitCode() == result.ExitFailed)
	}
}

//go:embed ucx-commits.txt
var commitList string

// ucxCommits judges real commits with `check --build`, in a clone of its own.
func ucxCommits(ctx context.Context) {
	clone := cloneAt(ctx, "UCX", *ucxClone, *ucxBuild, "HEAD")
	if clone == "" {
		return
	}
	fmt.Println("\ncommits of UCX")
	var red rate
	for line := range strings.Lines(commitList) {
		var base, commit, kind, suite, budget string
		if n, _ := fmt.Sscan(line, &base, &commit, &kind, &suite, &budget); n < 5 || base == "#" ||
			len(*commits) > 0 && !slices.Contains(*commits, commit) {
			continue
		}
		git(ctx, "-C", clone, "checkout", "--force", "--detach", commit)
		run := runCheck(ctx, clone, "--suite", shipped(suite), "--budget", budget, "--build", *ucxBuild, "--base-ref", base)
		fmt.Printf("  %s (%s), %s: %s%s\n", commit, kind, suite, coverage(run), remarks(run, result.Inconclusive))
		if kind == "routine" {
			red.add(run.ExitCode() != result.ExitOK)
		}
	}
	fmt.Println("  routine commits that were red:", red)
}

func git(ctx context.Context, args ...string) {
	if said, err := exec.CommandContext(ctx, "git", args...).CombinedOutput(); err != nil {
		check(fmt.Errorf("git %s: %w\n%s", strings.Join(args, " "), err, said))
	}
}
