package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

var (
	ofiClone = pflag.String("libfabric-clone", "", "the `DIR` of a clone of libfabric, for its commit "+mutexCommit)
	ofiBuild = pflag.String("libfabric-build", "", "the `COMMAND` that builds it into {prefix}")
)

// mutexCommit put a mutex on libfabric's data path.
const mutexCommit = "64b31bea3e"

// countingTime times a whole check of one counted case, from the command to its reports.
func countingTime(ctx context.Context) {
	const suite, target = "ucx-engine.yaml", 2 * time.Second
	if !hasUCX(suite) {
		return
	}
	var took []time.Duration
	for range 5 {
		began := time.Now()
		run := checkUCX(ctx, suite, "--filter", "^ucp/tag_counts/8$")
		if took = append(took, time.Since(began).Round(10*time.Millisecond)); judged(run) != len(run.Cases) {
			check(fmt.Errorf("the case was not counted:%s", remarks(run)))
		}
	}
	printTarget("a check of one counted case of UCX, in two builds", fmt.Sprint(took), target.String(), slices.Max(took) <= target)
}

// firstStatement finds the first statement of ucp_tag_send_nbx that a release build keeps.
var firstStatement = regexp.MustCompile(`(?s)ucp_tag_send_nbx,.*?UCP_WORKER_THREAD_CS_ENTER_CONDITIONAL[^;]*;\n`)

func fiveInstructions(ctx context.Context) {
	clone := cloneAt(ctx, "UCX", *ucxClone, *ucxBuild, "HEAD")
	if clone == "" {
		return
	}
	path := filepath.Join(clone, "src/ucp/tag/tag_send.c")
	source, err := os.ReadFile(path)
	check(err)
	at := firstStatement.FindIndex(source)
	if at == nil {
		check(fmt.Errorf("%s has no ucp_tag_send_nbx to add instructions to", path))
	}
	check(os.WriteFile(path, slices.Insert(source, at[1], []byte(`asm volatile("nop; nop; nop; nop; nop");`+"\n")...), 0o644))
	run := runCheck(ctx, clone, "--suite", shipped("ucx-engine.yaml"), "--filter", "^ucp/tag_counts/8$", "--build", *ucxBuild, "--base-ref", "HEAD")
	printNamed("five instructions in UCX's send path", run, "5 more "+catalog.Instructions, "ucp_tag_send_nbx")
}

func libfabricMutex(ctx context.Context) {
	clone := cloneAt(ctx, "libfabric", *ofiClone, *ofiBuild, mutexCommit)
	if clone == "" {
		return
	}
	run := runCheck(ctx, clone, "--suite", shipped("libfabric.yaml"), "--filter", "^shm/tag_lat_counts", "--build", *ofiBuild, "--base-ref", "HEAD~")
	printNamed("libfabric "+mutexCommit, run, "more "+catalog.Atomics, "pthread_mutex_lock")
}

// cloneAt checks a commit out in a clone of its own. It gives "" if the project was not named.
func cloneAt(ctx context.Context, project, from, build, commit string) string {
	if from == "" || build == "" {
		fmt.Printf("\n%s: not run: see --%[2]s-clone and --%[2]s-build\n", project, strings.ToLower(project))
		return ""
	}
	clone, err := os.MkdirTemp(scratch, project)
	check(err)
	git(ctx, "clone", "--shared", "--no-checkout", from, clone)
	git(ctx, "-C", clone, "checkout", "--detach", commit)
	return clone
}

func printNamed(title string, run *result.Run, count, function string) {
	var lines []string
	for i := range run.Cases {
		lines = append(lines, report.CountLines(&run.Cases[i])...)
	}
	named := slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, " "+count) && strings.Contains(line, function) })
	printTarget(title, strings.Join(append([]string{coverage(run)}, lines...), "\n    "), "the count and the function are named", named)
}
