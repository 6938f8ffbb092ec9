// Package gitrepo makes real git repositories for tests.
package gitrepo

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// Author is who makes every commit.
const Author = "Test Author <author@example.com>"

// Repo is a repository in a temporary folder.
type Repo struct {
	Dir string
	tb  testing.TB
}

var ciVariable = regexp.MustCompile(`^(BUILD_|JOB_|CHANGE_|BRANCH_|TAG_NAME|STAGE_NAME|WORKSPACE|GIT_|GERRIT_|ghprb|gitlab|sha1$|GITHUB_|GITLAB_|GITEA_|FORGEJO_|GH_|CI_|TF_BUILD|SYSTEM_|BUILDKITE|WIREGAUGE_(DB|RECORD|TOKEN|UNSTABLE)$)`)

// Isolate hides the CI system that runs the test, and the user's git settings,
// build cache and CPU locks, from the test and from what it starts.
func Isolate(tb testing.TB) {
	tb.Helper()
	testenv.Need(tb, "git", "git")
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); ciVariable.MatchString(name) {
			tb.Setenv(name, "") // so that it is put back afterwards
			os.Unsetenv(name)
		}
	}
	settings := filepath.Join(tb.TempDir(), "gitconfig")
	text := "[user]\nname = Test Author\nemail = author@example.com\n[protocol \"file\"]\nallow = always\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	if err := os.WriteFile(settings, []byte(text), 0o644); err != nil {
		tb.Fatal(err)
	}
	tb.Setenv("GIT_CONFIG_GLOBAL", settings)
	tb.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	tb.Setenv("WIREGAUGE_CACHE", tb.TempDir())
	tb.Setenv("WIREGAUGE_LOCK_DIR", tb.TempDir())
}

// place gives a path with all the awkward characters of a Jenkins workspace.
func place(tb testing.TB) string {
	return filepath.Join(tb.TempDir(), "my job_feature%2Ffast@2")
}

// New makes an empty repository on the branch main, and calls Isolate.
func New(tb testing.TB) *Repo {
	tb.Helper()
	Isolate(tb)
	r := &Repo{place(tb), tb}
	r.check(os.Mkdir(r.Dir, 0o755))
	r.Git("init", "--quiet", "--initial-branch=main")
	return r
}

// Frame makes a repository whose one commit is the example C project.
func Frame(tb testing.TB) *Repo {
	tb.Helper()
	testenv.Need(tb, "cc", "gcc")
	testenv.Need(tb, "make", "make")
	r := New(tb)
	r.check(os.CopyFS(r.Dir, os.DirFS(filepath.Join(testenv.Root(), "ci", "examples", "frame"))))
	r.Commit("Add libframe")
	return r
}

// SlowDown makes Frame's checksum go over a share of each message once more.
// The checksum is about nine tenths of the latency.
func (r *Repo) SlowDown(percent int) {
	r.tb.Helper()
	r.Replace("frame.c", "\treturn hash;", fmt.Sprintf(
		"\tfor (size_t n = 0, i = 0; n < size * %d / 100; n++, i = i + 1 < size ? i + 1 : 0)\n\t\thash = (hash ^ data[i]) * 16777619u;\n\treturn hash;", percent))
}

// Clone clones the repository, as over a network.
func (r *Repo) Clone(tb testing.TB, flags ...string) *Repo {
	tb.Helper()
	clone := &Repo{place(tb), tb}
	(&Repo{r.Dir, tb}).Git(append([]string{"clone", "--quiet", r.url(), clone.Dir}, flags...)...)
	return clone
}

// Fetch makes a checkout as CI systems do: a new repository with only what
// `git fetch origin` gets with these arguments, detached at the first ref.
func (r *Repo) Fetch(tb testing.TB, args ...string) *Repo {
	tb.Helper()
	agent := &Repo{place(tb), tb}
	(&Repo{r.Dir, tb}).Git("init", "--quiet", "--initial-branch=unborn", agent.Dir)
	agent.Git("config", "remote.origin.url", r.url())
	agent.Git(append([]string{"fetch", "--quiet", "--no-tags", "origin"}, args...)...)
	agent.Git("checkout", "--quiet", "--detach", "FETCH_HEAD")
	return agent
}

func (r *Repo) url() string { return "file://" + strings.ReplaceAll(r.Dir, "%", "%25") }

// Git runs git, which must succeed, and gives its output.
func (r *Repo) Git(args ...string) string {
	r.tb.Helper()
	out := testenv.Run(r.tb, r.Dir, nil, append([]string{"git"}, args...)...)
	if out.Code != 0 {
		r.tb.Fatalf("git %q: %v", args, out)
	}
	return strings.TrimSpace(out.Stdout)
}

// Commit commits every change, if there is any, and gives the commit's id.
func (r *Repo) Commit(message string) string {
	r.tb.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}

// Merge merges a revision with a merge commit, and gives that commit's id.
func (r *Repo) Merge(revision string) string {
	r.tb.Helper()
	r.Git("merge", "--quiet", "--no-ff", "--no-edit", revision)
	return r.Git("rev-parse", "HEAD")
}

// Write saves a file.
func (r *Repo) Write(name, text string) {
	r.tb.Helper()
	path := filepath.Join(r.Dir, name)
	r.check(os.MkdirAll(filepath.Dir(path), 0o755))
	r.check(os.WriteFile(path, []byte(text), 0o644))
}

// Read gives a file's text.
func (r *Repo) Read(name string) string {
	r.tb.Helper()
	text, err := os.ReadFile(filepath.Join(r.Dir, name))
	r.check(err)
	return string(text)
}

// Replace changes a piece of a file, which must be there.
func (r *Repo) Replace(name, from, to string) {
	r.tb.Helper()
	text := r.Read(name)
	if !strings.Contains(text, from) {
		r.tb.Fatalf("%s lacks %q", name, from)
	}
	r.Write(name, strings.Replace(text, from, to, 1))
}

// Fingerprint gives a digest of every file, git's own included, by its name.
func (r *Repo) Fingerprint() map[string]string {
	r.tb.Helper()
	digests := make(map[string]string)
	r.check(fs.WalkDir(os.DirFS(r.Dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			digests[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(r.Read(name))))
		}
		return err
	}))
	return digests
}

func (r *Repo) check(err error) {
	r.tb.Helper()
	if err != nil {
		r.tb.Fatal(err)
	}
}
