package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// change is a checkout whose one file is "base" when committed and "edited"
// in the working tree, with a command that notes each build in a tally.
type change struct {
	*gitrepo.Repo
	Options
	tally string
}

func newChange(t *testing.T) change {
	c := change{Repo: gitrepo.New(t), tally: filepath.Join(t.TempDir(), "tally")}
	t.Setenv("TALLY", c.tally)
	t.Chdir(c.Dir)
	c.Write("version", "base\n")
	c.Options = Options{
		Command: `cp version {prefix}/; cat version >> "$TALLY"`,
		Source:  result.Source{MergeBase: c.Commit("Start")},
	}
	c.Write("version", "edited\n")
	return c
}

func newBuilder(t *testing.T, opt Options) *Builder {
	t.Helper()
	b, err := New(t.Context(), opt)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

// pair builds, checks both prefixes, and frees them.
func (c change) pair(t *testing.T) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b := newBuilder(t, c.Options)
	defer b.Close()
	base, candidate, err := b.Pair(ctx)
	if err != nil {
		t.Fatal(err)
	}
	if got := read(base+"/version") + read(candidate+"/version"); got != "base\nedited\n" {
		t.Errorf("the prefixes hold %q", got)
	}
}

func (c change) expectBuilds(t *testing.T, base, edited int) {
	t.Helper()
	if tally := read(c.tally); strings.Count(tally, "base") != base || strings.Count(tally, "edited") != edited {
		t.Errorf("built %q, want the base %d times and the working tree %d times", tally, base, edited)
	}
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestRealProjectWithAnRpath(t *testing.T) {
	repo := gitrepo.Frame(t)
	t.Chdir(repo.Dir)
	// The project's Makefile does not quote its prefix.
	t.Setenv("WIREGAUGE_CACHE", filepath.Join(t.TempDir(), "it's a cache%2F@2"))
	opt := Options{Command: "make install PREFIX='{prefix}'", Source: result.Source{MergeBase: repo.Git("rev-parse", "HEAD")}}
	repo.Replace("frame.c", "UINT32_MAX", "1")
	before := repo.Fingerprint()

	base, candidate, err := newBuilder(t, opt).Pair(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.Remove(filepath.Dir(filepath.Dir(base))) }) // the link to the cache
	if out := testenv.Run(t, "", nil, base+"/bin/frame_bench", "8"); !strings.Contains(out.Stdout, `"latency"`) {
		t.Errorf("the base did not run with its own library: %v", out)
	}
	if out := testenv.Run(t, "", []string{"LC_ALL=C"}, candidate+"/bin/frame_bench", "8"); !strings.Contains(out.Stderr, "round trip: Message") {
		t.Errorf("the candidate did not run with the edited library: %v", out)
	}
	if len(base) != len(candidate) {
		t.Errorf("%s and %s differ in length", base, candidate)
	}
	if diff := cmp.Diff(before, repo.Fingerprint()); diff != "" {
		t.Errorf("the checkout changed:\n%s", diff)
	}
}

func TestBaseIsCachedByCommitCommandFlagsAndCPU(t *testing.T) {
	c := newChange(t)
	c.pair(t)
	c.pair(t)
	c.expectBuilds(t, 1, 2)
	c.Command += "; true"
	c.pair(t)
	c.expectBuilds(t, 2, 3)
	t.Setenv("CFLAGS", "-O1 -DOTHER")
	c.pair(t)
	c.expectBuilds(t, 3, 4)
	c.Git("commit", "-q", "--allow-empty", "-m", "Another base")
	c.Source.MergeBase = c.Git("rev-parse", "HEAD")
	c.pair(t)
	c.expectBuilds(t, 4, 5)
	defer func(model int) { cpuid.CPU.Model = model }(cpuid.CPU.Model)
	cpuid.CPU.Model++
	c.pair(t)
	c.expectBuilds(t, 5, 6)
}

func TestOutputGoesToTheLogFile(t *testing.T) {
	c := newChange(t)
	var progress strings.Builder
	c.Command, c.Log, c.LogFile = c.Command+"; echo compiled $(cat version)", &progress, filepath.Join(t.TempDir(), "out", "build.log")
	c.pair(t)
	if log := read(c.LogFile); !strings.Contains(log, "\ncompiled edited\n") || !strings.Contains(log, "\ncompiled base\n") || strings.Contains(progress.String(), "compiled") {
		t.Errorf("the file has:\n%s\nand the progress:\n%s", log, &progress)
	}
}

func TestBuildThatWasKilledIsMadeAgain(t *testing.T) {
	c := newChange(t)
	e, held, _, err := newBuilder(t, c.Options).lockCommit(t.Context(), c.Source.MergeBase, "the base")
	if err != nil {
		t.Fatal(err)
	}
	held.Close()
	left := e.prefix()
	if err := errors.Join(os.MkdirAll(left, 0o755), os.WriteFile(left+"/half", nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	c.pair(t)
	if _, err := os.Stat(left + "/half"); err == nil {
		t.Error("the unfinished build was kept")
	}
}

func TestConcurrentRunsShareOneBase(t *testing.T) {
	c := newChange(t)
	c.Command = "sleep 0.2; " + c.Command
	var bases, candidates [4]string
	var runs errgroup.Group
	for i := range bases {
		b := newBuilder(t, c.Options)
		runs.Go(func() (err error) {
			bases[i], candidates[i], err = b.Pair(t.Context())
			return err
		})
	}
	if err := runs.Wait(); err != nil {
		t.Fatal(err)
	}
	c.expectBuilds(t, 1, len(bases))
	seen := make(map[string]bool)
	for i, candidate := range candidates {
		if seen[candidate] || bases[i] != bases[0] || read(candidate+"/version") != "edited\n" {
			t.Errorf("bases %q, candidates %q", bases, candidates)
		}
		seen[candidate] = true
	}
}

func TestFailedBuilds(t *testing.T) {
	c := newChange(t)
	for command, want := range map[string]string{
		"echo no such header; false; touch {prefix}/x": "building the working tree failed: exited with status 1: no such header",
		"touch {prefix}/x; grep edited version":        "building the merge base " + c.Source.MergeBase[:12] + " failed",
		"echo {prefix}":                                "installed nothing",
	} {
		c.Command = command
		for range 2 { // a failure is never cached as a success
			_, _, err := newBuilder(t, c.Options).Pair(t.Context())
			if failed, ok := errors.AsType[*Error](err); !ok || !strings.Contains(fmt.Sprint(failed, ": ", failed.Output), want) {
				t.Errorf("%s: got %v, want %q", command, err, want)
			}
		}
	}
}

func TestBadUsageBuildsNothing(t *testing.T) {
	c := newChange(t)
	for want, spoil := range map[string]func(*Options){
		"must install into {prefix}": func(o *Options) { o.Command = "make install" },
		"not in a git checkout":      func(*Options) { t.Chdir(t.TempDir()) },
		"its own head":               func(o *Options) { o.Source.PullRequest = "7" },
		"--base-ref":                 func(o *Options) { o.Source = result.Source{} },
		"git fetch --unshallow":      func(o *Options) { o.Source = result.Source{Target: "main", Shallow: true} },
	} {
		t.Chdir(c.Dir)
		opt := c.Options
		spoil(&opt)
		b, err := New(t.Context(), opt)
		if err == nil {
			_, _, err = b.Pair(t.Context())
		}
		if err == nil || errors.As(err, new(*Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a usage error with %q", err, want)
		}
	}
	c.expectBuilds(t, 0, 0)
}

func TestStoppedBuildLeavesNoProcess(t *testing.T) {
	c := newChange(t)
	c.Command = `(trap '' TERM; exec sleep 600) >/dev/null 2>&1 & echo $! > "$TALLY"; wait; touch {prefix}/x`
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for read(c.tally) == "" && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		cancel()
	}()
	if _, _, err := newBuilder(t, c.Options).Pair(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	cmdline := "/proc/" + strings.TrimSpace(read(c.tally)) + "/cmdline"
	for deadline := time.Now().Add(20 * time.Second); read(cmdline) != ""; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the build's child is still running")
		}
	}
}

func TestEvictionSparesBuildsInUse(t *testing.T) {
	c := newChange(t)
	inUse, _, err := newBuilder(t, c.Options).Pair(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for range keptBuilds + 6 {
		c.Command += ";:"
		c.pair(t)
	}
	// Two are in use, and the last was made after the last eviction.
	if kept, _ := filepath.Glob(inUse + "/../../*/prefix"); len(kept) > keptBuilds+3 || len(kept) < keptBuilds || read(inUse+"/version") != "base\n" {
		t.Errorf("the cache holds %d builds, and %q in the one in use", len(kept), read(inUse+"/version"))
	}
}

func TestBuildsInTheSameSubfolder(t *testing.T) {
	c := newChange(t)
	c.Write("lib/version", "base\n")
	c.Write("version", "top\n")
	c.Source.MergeBase = c.Commit("Add a folder")
	c.Write("lib/version", "edited\n")
	t.Chdir("lib")
	c.pair(t)
}
