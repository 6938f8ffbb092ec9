package host

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// forgetRank keeps the program from taking itself for the only rank of an MPI
// job: the launcher is only how it got there.
const forgetRank = "unset OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE PMI_RANK PMI_SIZE PMI_FD PMI_PORT" +
	" PMIX_RANK PMIX_NAMESPACE SLURM_PROCID SLURM_NTASKS SLURM_STEP_NUM_TASKS"

// timeoutSlack lets the harness's own time-out, which names the cause, come first.
const timeoutSlack = 5 * time.Second

// script gives the shell commands that run spec on the far host.
func script(spec proc.Spec) string {
	steps := []string{forgetRank}
	if dir, err := os.Getwd(); err == nil {
		steps = append(steps, quote("cd", dir)+" 2>/dev/null")
	}
	if len(spec.Env) > 0 {
		steps = append(steps, "export "+quote(spec.Env...))
	}
	command := quote(spec.Argv...)
	if spec.Stdin != nil {
		return strings.Join(append(steps, "exec "+command), "; ")
	}
	return strings.Join(append(steps, watched(command, spec.Timeout)...), "; ")
}

// watched runs command beside a watcher that ends the command's process group
// when standard input closes, or at the time-out if the network is cut and it
// never does. The watcher has a session of its own, so that it survives a
// launcher that kills the script's group.
func watched(command string, timeout time.Duration) []string {
	await := "cat"
	if timeout > 0 {
		await = fmt.Sprintf("timeout --foreground %.0f cat", (timeout + timeoutSlack).Seconds())
	}
	watcher := await + `; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"`
	return []string{
		"exec 3<&0",
		"setsid " + command + " </dev/null 3<&- & job=$!",
		"setsid sh -c " + quote(watcher) + " watcher $job <&3 >/dev/null 2>&1 & watcher=$!",
		"wait $job",
		"status=$?",
		"kill -s KILL -- -$job $watcher -$watcher 2>/dev/null",
		"wait $watcher 2>/dev/null",
		"exit $status",
	}
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// quote joins words for a shell. go-shellquote leaves a leading # bare, which
// would turn the rest of the script into a comment.
func quote(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
