package build

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestBothSidesGetLFSDataOrNeither(t *testing.T) {
	testenv.Need(t, "git-lfs", "git-lfs")
	server := gitrepo.New(t)
	server.Git("lfs", "install")
	server.Write(".gitattributes", "*.bin filter=lfs -text\n")
	server.Write("table.bin", "base\n")
	opt := Options{Command: "cp table.bin {prefix}/version", Source: result.Source{MergeBase: server.Commit("Start")}}
	server.Write("table.bin", "edited\n")
	server.Commit("Change the data")

	// Like actions/checkout, this leaves pointers.
	t.Setenv("GIT_LFS_SKIP_SMUDGE", "1")
	agent := server.Clone(t)
	t.Chdir(agent.Dir)
	origin := agent.Git("remote", "get-url", "origin")
	agent.Git("remote", "set-url", "origin", "file:///nowhere")
	b := newBuilder(t, opt)
	base, candidate, err := b.Pair(t.Context())
	if err != nil || strings.Count(read(base+"/version")+read(candidate+"/version"), "oid sha256") != 2 || !strings.Contains(strings.Join(b.Warnings, ""), "table.bin") {
		t.Fatalf("with no data to be had, want pointers on both sides and a warning; got %v, %q", err, b.Warnings)
	}

	agent.Write("table.bin", "edited\n")
	if _, _, err := newBuilder(t, opt).Pair(t.Context()); !errors.Is(err, ErrUnlike) || !strings.Contains(err.Error(), "git lfs fetch") {
		t.Fatalf("with data on one side, got %v", err)
	}

	agent.Git("checkout", "table.bin")
	agent.Git("remote", "set-url", "origin", origin)
	change{Options: opt}.pair(t)
	if !strings.Contains(agent.Read("table.bin"), "oid sha256") {
		t.Error("the checkout changed")
	}
}

func TestWithoutACacheNothingIsSharedOrLeft(t *testing.T) {
	c := newChange(t)
	temporary := filepath.Join(t.TempDir(), "job@tmp")
	if err := os.Mkdir(temporary, 0o755); err != nil {
		t.Fatal(err)
	}
	c.pair(t)
	t.Setenv("WIREGAUGE_CACHE", "none")
	t.Setenv("TMPDIR", temporary)
	c.pair(t)
	c.pair(t)
	c.expectBuilds(t, 3, 3)
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
