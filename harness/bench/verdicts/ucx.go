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

// buildUCXTwice replaces the two builds with two of one commit, if a clone was named
// and they were not. Each is compiled in a tree of its own.
func buildUCXTwice(ctx context.Context) {
	if *ucxBase != *ucxCandidate || *ucxClone == "" || *ucxBuild == "" {
		return
	}
	for _, prefix := range []*string{ucxBase, ucxCandidate} {
		clone := cloneAt(ctx, "UCX", *ucxClone, *ucxBuild, "HEAD")
		*prefix = clone + "-install"
		build := exec.CommandContext(ctx, "sh", "-c", strings.ReplaceAll(*ucxBuild, "{prefix}", *prefix))
		build.Dir = clone
		if said, err := build.CombinedOutput(); err != nil {
			check(fmt.Errorf("building UCX: %w\n%s", err, said))
		}
	}
}

// ucxAtOnePercent counts the timed cases of a shipped suite that each of some runs
// settles. The target is a share of them: at least least in every outOf.
func ucxAtOnePercent(suite, budget string, runs, least, outOf int) func(context.Context) {
	return func(ctx context.Context) {
		if buildUCXTwice(ctx); !hasUCX(suite) {
			return
		}
		builds := "two builds"
		if *ucxBase == *ucxCandidate {
			builds = "one build against itself (see --ucx-clone and --ucx-build for two)"
		}
		var figures []string
		met := true
		for range runs {
			run := checkUCX(ctx, suite, "--threshold", "1%", "--budget", budget, "--filter", timedCases)
			figures = append(figures, coverage(run)+remarks(run))
			met = met && outOf*judged(run) >= least*len(run.Cases) && run.ExitCode() == result.ExitOK
		}
		printTarget(fmt.Sprintf("%s at 1%% in %s, %s", suite, budget, builds), strings.Join(figures, "\n  "),
			fmt.Sprintf("%d in %d judged, in every run", least, outOf), met)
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
