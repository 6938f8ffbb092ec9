package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// gitLimit bounds one git command, so that a server that only trickles cannot hang a build.
const gitLimit = 10 * time.Minute

// copyVariable names a branch of the checkout that is read in place of $WIREGAUGE_DB.
// A job fetches a private store there before it runs code that must get no credential.
const copyVariable = "WIREGAUGE_DB_COPY"

var errTooLong = fmt.Errorf("did not finish in %v", gitLimit)

var (
	unsafeInName = lazy.Compile(`[^A-Za-z0-9]+`)
	// accessSettings matches the settings of git that say how to reach a remote.
	accessSettings = lazy.Compile(`^((http|credential|url|ssh|protocol)\.|core\.(sshcommand|askpass|gitproxy)$|remote\..+\.(url|pushurl|proxy|uploadpack|receivepack)$)`)
)

// OnBranch reports whether db names a branch, and not a file.
func OnBranch(db string) bool {
	return strings.HasPrefix(db, "git:") && !strings.HasPrefix(db, "git://")
}

// remote fetches and pushes one branch through a temporary repository. The
// project's checkout supplies its remotes and credentials, and is never changed:
// a shallow fetch there would make the whole checkout count as shallow.
type remote struct {
	db        string // as the user wrote it
	name, ref string
	root      string // the checkout's, which a remote's path may be relative to
	isCopy    bool   // see copyVariable
	dir       string
	close     func() // removes dir
	env       []string
	committer identity // once it is needed
	tip       string   // as last fetched; "" if the branch does not exist
}

// openRemote reads git:BRANCH or git:REMOTE#BRANCH.
func openRemote(ctx context.Context, db string) (*remote, error) {
	name, branch, named := strings.Cut(strings.TrimPrefix(db, "git:"), "#")
	if !named {
		name, branch = "origin", name
	}
	if secret.WithoutLogins(db) != db {
		return nil, errors.New("--db holds a password or a token, which reports would show; put the address in a git remote, and give git:REMOTE#BRANCH")
	}
	r := &remote{db: db, name: name, ref: "refs/heads/" + strings.TrimPrefix(branch, "refs/heads/")}
	if _, err := r.git(ctx, nil, "check-ref-format", r.ref); errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%s: a store on a branch needs git, which is not installed", db)
	} else if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil || name == "" {
		return nil, fmt.Errorf("%q names no branch; write git:BRANCH for a branch of origin, or git:REMOTE#BRANCH", db)
	}
	// Outside a checkout the remote can still be an address or a path.
	root, outside := r.git(ctx, nil, "rev-parse", "--show-toplevel")
	settings, _ := r.git(ctx, nil, "config", "--list", "--null", "--local", "--includes")
	format, _ := r.git(ctx, nil, "rev-parse", "--show-object-format")
	if local := os.Getenv(copyVariable); local != "" && db == os.Getenv("WIREGAUGE_DB") {
		r.root, r.name, r.ref, r.isCopy = root, ".", "refs/heads/"+local, true
	} else if strings.Contains(settings, "remote."+name+".url\n") {
		r.root = root
	} else if _, err := os.Stat(name); err != nil && !strings.ContainsAny(name, ":/") {
		return nil, fmt.Errorf("%s: cannot find the remote %s (%w); run this in the project's checkout, or give git:URL#BRANCH",
			db, name, cmp.Or(outside, errors.New("this checkout has none of that name")))
	}
	var err error
	if r.dir, r.close, err = proc.TempDir("wiregauge-store-"); err != nil {
		return nil, err
	}
	r.env = append(accessEnv(settings), "GIT_DIR="+r.dir, "GIT_DEFAULT_HASH="+cmp.Or(format, "sha1"))
	if _, err := r.git(ctx, nil, "init", "--quiet", "--bare", "--template="); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// accessEnv gives the variables that pass on a checkout's access settings.
func accessEnv(settings string) (env []string) {
	var access []git.Setting
	for setting := range strings.SplitSeq(settings, "\x00") {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		if accessSettings().MatchString(key) {
			access = append(access, git.Setting{Key: key, Value: value})
		}
	}
	return git.Environ(access)
}

// fetch takes the branch's newest commit alone.
func (r *remote) fetch(ctx context.Context) (err error) {
	const local = "refs/heads/fetched"
	switch err = r.fetchInto(ctx, local, 1); {
	case err == nil:
		r.tip, err = r.git(ctx, nil, "rev-parse", local)
		return err
	case strings.Contains(strings.ToLower(err.Error()), "couldn't find remote ref"):
		r.tip = ""
		return nil
	}
	return err
}

// fetchHistory takes all the branch's commits, and leaves the tip as it is.
func (r *remote) fetchHistory(ctx context.Context) error {
	return r.fetchInto(ctx, "refs/heads/history", math.MaxInt32)
}

func (r *remote) fetchInto(ctx context.Context, local string, depth int) error {
	_, err := r.git(ctx, nil, "fetch", "--progress", fmt.Sprint("--depth=", depth), "--no-tags", "--no-recurse-submodules", "--", r.name, "+"+r.ref+":"+local)
	if err != nil {
		return fmt.Errorf("cannot fetch the store: %w", err)
	}
	return nil
}

// commit writes files on top of a parent, if any, and deletes those with no content.
func (r *remote) commit(ctx context.Context, parent, author, subject string, files map[string][]byte) (string, error) {
	const local = "refs/heads/next"
	script := bytes.NewBufferString(r.beginCommit(ctx, local, author, subject))
	if parent != "" {
		fmt.Fprintf(script, "from %s\n", parent)
	}
	for name, content := range files {
		if content == nil {
			fmt.Fprintf(script, "D %s\n", name)
		} else {
			fmt.Fprintf(script, "M 100644 inline %s\ndata %d\n%s\n", name, len(content), content)
		}
	}
	if _, err := r.git(ctx, script, "fast-import", "--quiet", "--force"); err != nil {
		return "", err
	}
	return r.git(ctx, nil, "rev-parse", local)
}

func (r *remote) push(ctx context.Context, commit string, options ...string) error {
	_, err := r.git(ctx, nil, slices.Concat([]string{"push", "--quiet", "--progress", "--no-verify"}, options, []string{"--", r.name, commit + ":" + r.ref})...)
	return err
}

// git runs one command, and gives its output without the last newline.
func (r *remote) git(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	return r.gitTo(ctx, nil, stdin, args...)
}

// gitTo is git that sends the output to stdout, unless that is nil.
func (r *remote) gitTo(ctx context.Context, stdout io.Writer, stdin io.Reader, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, gitLimit, fmt.Errorf("git %s %w", args[0], errTooLong))
	defer cancel()
	if r.isCopy && args[0] == "push" {
		return "", fmt.Errorf("only a copy of the store is at hand, as $%s says", copyVariable)
	}
	command := git.Command{Dir: r.root, Env: r.env, Stdin: stdin, Out: stdout}
	if args[0] == "fetch" || args[0] == "push" {
		command.Remote = fmt.Sprintf("%s (git %s)", r.db, args[0])
	}
	// Only an indexed pack shows its progress outside a terminal.
	out, err := command.Run(ctx, slices.Concat([]string{"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "fetch.unpackLimit=1"}, args)...)
	if err == nil || ctx.Err() != nil || errors.Is(err, git.ErrSilent) || errors.Is(err, exec.ErrNotFound) {
		return out, err
	}
	return "", errors.New(words.Printable(secret.WithoutLogins(err.Error())))
}
