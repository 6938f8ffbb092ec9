// Package git runs git. Every command ends with the harness, and one that
// waits for a remote says so.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// CheckoutVariables tie git to one checkout. Git sets them for its hooks, and
// they would turn a command that is meant for a copy against the user's own files.
var CheckoutVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}

// ErrNo is how git answers no, as when a search finds nothing.
var ErrNo = errors.New("exited with status 1")

// Command is how one git command is run.
type Command struct {
	Dir   string
	Env   []string // added to the harness's own
	Stdin io.Reader
	Out   io.Writer // if set, it gets the output in place of the caller
	// Remote names what the command waits for, if it uses the network. Given
	// --progress too, the command is stopped once it has long been silent.
	Remote string
	// Query promises that the command only reads what every clone has: settings,
	// refs and the commits that they name. For any other object, a partial clone
	// may start a fetch.
	Query bool
}

// Run gives the command's output without its last newline. If it had to be
// stopped, the error is ctx's cause or ErrSilent.
func (c Command) Run(ctx context.Context, args ...string) (string, error) {
	var stdout bytes.Buffer
	stderr := newStderrWatcher()
	if c.Remote != "" {
		var done func()
		ctx, done = stderr.watchRemote(ctx, c.Remote, slices.Contains(args, "--progress"))
		defer done()
	}
	role := proc.Git
	if c.Query {
		role = proc.Query
	}
	out := proc.Run(ctx, proc.Spec{
		Argv: append([]string{"git"}, args...), Role: role, Dir: c.Dir,
		Env: append([]string{"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"}, c.Env...), Unset: CheckoutVariables,
		Stdin: c.Stdin, Watch: cmp.Or[io.Writer](c.Out, &stdout), WatchStderr: stderr,
	})
	said := strings.Join(strings.Fields(progress().ReplaceAllString(strings.ReplaceAll(stderr.text.String(), "\r", "\n"), "")), " ")
	switch {
	case out.Failure == nil:
		return strings.TrimSuffix(stdout.String(), "\n"), nil
	case out.Code < 0 && ctx.Err() != nil:
		return "", context.Cause(ctx)
	case said != "":
		return "", errors.New("git: " + strings.TrimPrefix(said, "fatal: "))
	case out.Code == 1:
		return "", fmt.Errorf("git %s: %w", strings.Join(args, " "), ErrNo)
	}
	return "", fmt.Errorf("git %s: %w", strings.Join(args, " "), out.Failure)
}

// progress matches the lines that --progress adds.
var progress = lazy.Compile(`(?m)^(remote: )?(\w+ (objects|deltas): +\d|Delta compression |Total \d).*$`)

// Setting is one of git's settings.
type Setting struct{ Key, Value string }

// Environ gives the variables that add settings to those in the environment.
// A token among them is then never on a command line or in a file.
// Git reads these variables from version 2.31 on.
func Environ(settings []Setting) (env []string) {
	if len(settings) == 0 {
		return nil
	}
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for _, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, s.Key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, s.Value))
		count++
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count))
}
