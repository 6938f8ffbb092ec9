package source

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
)

// inCopy makes a copy, and checks what a script prints in it.
func inCopy(t *testing.T, dir string, fill func(r *Repo, to *Copy) error, script, want string) {
	t.Helper()
	r, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	dst := filepath.Join(t.TempDir(), "copy")
	if err := fill(r, &Copy{Dir: dst}); err != nil {
		t.Fatal(err)
	}
	if out := testenv.Run(t, dst, nil, "sh", "-ec", "unset GIT_DIR GIT_INDEX_FILE; "+script); out.Code != 0 || out.Stdout != want {
		t.Errorf("%v\nwant %q", out, want)
	}
}

func TestCopies(t *testing.T) {
	library := gitrepo.New(t)
	library.Write("lib.c", "old library\n")
	library.Commit("Start")

	repo := gitrepo.New(t)
	repo.Git("submodule", "add", "--quiet", library.Dir, "vendor")
	repo.Git("config", "submodule.recurse", "true")
	repo.Write("main.c", "old\n")
	repo.Write("gone.c", "")
	repo.Write(".gitignore", "*.o\n")
	old := repo.Commit("Start")
	repo.Git("tag", "-am", "First", "v1")
	repo.Write("vendor/lib.c", "new library\n")
	repo.Git("-C", "vendor", "commit", "-qam", "Change")
	repo.Commit("Update the library")
	for name, text := range map[string]string{"main.c": "edited\n", "new file.c": "untracked\n", "main.o": "", "cache/x": ""} {
		repo.Write(name, text)
	}
	if err := os.Rename(filepath.Join(repo.Dir, "gone.c"), filepath.Join(repo.Dir, "gone.o")); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("main.c", filepath.Join(repo.Dir, "link.c")); err != nil {
		t.Fatal(err)
	}
	before := repo.Fingerprint()
	// As in a hook, where they would lead git back to the user's checkout.
	t.Setenv("GIT_DIR", filepath.Join(repo.Dir, ".git"))
	t.Setenv("GIT_INDEX_FILE", filepath.Join(repo.Dir, ".git", "index"))

	inCopy(t, repo.Dir, func(r *Repo, to *Copy) error { return r.CopyCommit(t.Context(), old, to) },
		"cat main.c vendor/lib.c; git describe --dirty", "old\nold library\nv1\n")
	inCopy(t, repo.Dir, func(r *Repo, to *Copy) error {
		return r.CopyWorkTree(t.Context(), filepath.Join(r.Root, "cache"), to)
	},
		"LC_ALL=C ls; readlink link.c; cat main.c vendor/lib.c; git describe --abbrev=0 --dirty",
		"link.c\nmain.c\nnew file.c\nvendor\nmain.c\nedited\nnew library\nv1-dirty\n")
	if diff := cmp.Diff(before, repo.Fingerprint()); diff != "" {
		t.Errorf("the checkout changed:\n%s", diff)
	}
}

func TestCopyFromIncompleteClones(t *testing.T) {
	repo := gitrepo.New(t)
	repo.Git("config", "uploadpack.allowFilter", "true")
	repo.Commit("Start")
	repo.Write("src/main.c", "old\n")
	old := repo.Commit("Old")
	repo.Write("src/main.c", "new\n")
	repo.Commit("New")
	linked := filepath.Join(t.TempDir(), "linked")
	repo.Git("worktree", "add", "--quiet", "--detach", linked)
	for name, dir := range map[string]string{
		"shallow": repo.Clone(t, "--depth=2").Dir, "partial": repo.Clone(t, "--filter=blob:none").Dir,
		"sparse": repo.Clone(t, "--sparse").Dir, "linked work tree": linked,
	} {
		t.Run(name, func(t *testing.T) {
			inCopy(t, dir, func(r *Repo, to *Copy) error { return r.CopyCommit(t.Context(), old, to) },
				"cat src/main.c; git log --format=%s | head -1", "old\nOld\n")
		})
	}
}

func TestSparseWorkTreeIsCopiedWhole(t *testing.T) {
	repo := gitrepo.New(t)
	repo.Write("src/main.c", "whole\n")
	repo.Commit("Start")
	inCopy(t, repo.Clone(t, "--sparse").Dir, func(r *Repo, to *Copy) error { return r.CopyWorkTree(t.Context(), "/none", to) }, "cat src/main.c", "whole\n")
}

// withLibrary makes a project whose submodule, old, has a relative URL.
func withLibrary(t *testing.T) (repo *gitrepo.Repo, first string) {
	library, repo := gitrepo.New(t), gitrepo.New(t)
	library.Write("lib.c", "first\n")
	library.Commit("Start")
	if err := os.Symlink(library.Dir, filepath.Join(repo.Dir, "..", "library")); err != nil {
		t.Fatal(err)
	}
	repo.Git("submodule", "add", "--quiet", "../library", "old")
	return repo, repo.Commit("Start")
}

func TestSubmodulesOfAnOlderCommit(t *testing.T) {
	repo, first := withLibrary(t)
	copyFirst := func(r *Repo, to *Copy) error { return r.CopyCommit(t.Context(), first, to) }
	// One that the checkout leaves empty stays empty, and the build can fetch it by its relative URL.
	const fetchedByTheBuild = "ls old; git submodule -q update --init; cat old/lib.c"
	inCopy(t, repo.Clone(t).Dir, copyFirst, fetchedByTheBuild, "first\n")

	repo.Git("mv", "old", "moved")
	repo.Commit("Move the library")
	inCopy(t, repo.Clone(t).Dir, copyFirst, fetchedByTheBuild, "first\n")
	moved := repo.Clone(t, "--recurse-submodules")

	repo.Git("rm", "--quiet", "moved")
	repo.Commit("Drop the library")
	removed := repo.Clone(t, "--recurse-submodules")
	inCopy(t, removed.Dir, copyFirst, "cat old/lib.c", "first\n")

	// Without the library's server, only what is in the clone will do.
	if err := os.Remove(filepath.Join(repo.Dir, "..", "library")); err != nil {
		t.Fatal(err)
	}
	inCopy(t, moved.Dir, copyFirst, "cat old/lib.c", "first\n")
	inCopy(t, repo.Dir, copyFirst, "cat old/lib.c", "first\n")
	err := copyFirst(&Repo{Root: removed.Dir}, &Copy{Dir: filepath.Join(t.TempDir(), "copy")})
	if !errors.Is(err, ErrSubmodule) || !strings.Contains(err.Error(), "of old") {
		t.Errorf("got %v", err)
	}
}

func TestCheckoutOfAnotherUser(t *testing.T) {
	testenv.NeedRoot(t)
	repo, _ := withLibrary(t)
	repo.Write("src/main.c", "")
	expectOK := func(argv ...string) {
		if out := testenv.Run(t, "/", nil, argv...); out.Code != 0 {
			t.Fatal(out)
		}
	}
	expectOK("chown", "-R", "12345", repo.Dir)
	open := func() error {
		r, err := Open(t.Context(), filepath.Join(repo.Dir, "src"))
		if err == nil {
			_, err = r.CheckedOutSubmodules(t.Context())
		}
		return err
	}
	for _, refused := range []string{"the checkout", "its submodule"} {
		_, remedy, found := strings.Cut(fmt.Sprint(open()), "run: ")
		if !found {
			t.Fatalf("%s: got %v, want a remedy", refused, open())
		}
		expectOK("sh", "-c", remedy)
	}
	if err := open(); err != nil {
		t.Fatal(err)
	}
	inCopy(t, repo.Dir, func(r *Repo, to *Copy) error { return r.CopyCommit(t.Context(), "HEAD", to) }, "cat old/lib.c", "first\n")
}
