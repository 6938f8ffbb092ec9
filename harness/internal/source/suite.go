package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// maxSuiteBytes keeps a wrong path from being read whole. The suite's parser has a lower limit.
const maxSuiteBytes = 16 << 20

// Suite is the version of a suite file that a change is held to.
type Suite struct {
	Text    []byte
	Name    string // for messages, such as perf.yaml@main
	Warning string
	// AtFork is the merge base's version, where the target has changed the file since.
	AtFork []byte
	// Edited says that the change has another version of the file.
	Edited bool
	// First says that the target has none, so this is the change's own.
	First bool
}

// SuiteFromTarget reads the file at path, which is relative to dir, as the
// target has it. It takes the target's newest version and not the merge
// base's, so that an old branch cannot keep a gate that was tightened since.
//
// The path "" is the built-in suite. The Suite has no Name where the change cannot
// reach the file, so that it is read as usual.
func SuiteFromTarget(ctx context.Context, dir string, src result.Source, path string) (Suite, error) {
	repo, noRepo := Open(ctx, dir)
	if path == "" && noRepo == nil && repo.CheckBase(ctx, src) == nil {
		path = repo.builtInSuite(ctx)
	}
	switch {
	case path == "":
		return Suite{}, nil
	case src.Merging():
	case src.CI != "":
		return Suite{}, nil
	default:
		return ownSuite(dir, path, "--suite-from-target: this run has no target, so the checkout's own suite was used; name one with --base-ref")
	}
	if noRepo != nil {
		here, _ := filepath.Abs(dir)
		repo = &Repo{Root: cmp.Or(currentJob().workspace, here)}
	}
	tracked, inside := repo.fromTop(dir, path)
	if resolved, err := filepath.EvalSymlinks(path); !inside && err == nil {
		tracked, inside = repo.fromTop(dir, resolved)
	}
	if !inside {
		return Suite{}, nil
	}
	suite, err := Suite{}, noRepo
	if err == nil {
		suite, err = repo.suiteAtTarget(ctx, dir, src, path, tracked)
	}
	if err != nil {
		return Suite{}, fmt.Errorf("a change is held to its target's version of the suite, and that cannot be read: %w\n"+
			"To trust the change's own %s, give --suite-from-target=false", err, path)
	}
	return suite, nil
}

// builtInSuite gives the built-in suite's file where the checkout holds wiregauge's
// own source, so that the change may have built its own version in. Otherwise it is "".
func (r *Repo) builtInSuite(ctx context.Context) string {
	const program = "harness/cmd/wiregauge/main.go"
	found, _ := r.git(ctx, "ls-files", "-z", "--", ":(glob)**/"+program)
	if top, _, ok := strings.Cut(found, program); ok {
		path, _ := filepath.Rel(filepath.Join(".", r.Subdir), filepath.Join(top, "ci", "default.yaml"))
		return path
	}
	return ""
}

func ownSuite(dir, path, warning string) (Suite, error) {
	file := path
	if !filepath.IsAbs(path) {
		file = filepath.Join(dir, path)
	}
	text, err := textfile.Read(file, maxSuiteBytes)
	return Suite{Text: text, Name: path, Warning: warning}, err
}

func (r *Repo) suiteAtTarget(ctx context.Context, dir string, src result.Source, path, tracked string) (Suite, error) {
	if err := r.CheckBase(ctx, src); err != nil {
		return Suite{}, err
	}
	if strings.Contains(path, "\n") {
		return Suite{}, errors.New("its name has a line break")
	}
	name := cmp.Or(src.Target, words.ShortID(src.TargetCommit))
	text, err := r.readFile(ctx, src.TargetCommit, tracked)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return Suite{}, fmt.Errorf("%s on %s: %w", path, name, err)
	case err == nil:
		suite := Suite{Text: text, Name: path + "@" + name}
		if r.differs(ctx, src.MergeBase, "HEAD", tracked) {
			suite.Edited = exists(filepath.Join(r.Root, tracked))
			suite.Warning = fmt.Sprintf("this branch changes %s; the version on %s was used, and the change takes effect once it is merged", path, name)
		}
		if r.differs(ctx, src.MergeBase, src.TargetCommit, tracked) {
			// The file may be newer than the fork, which then had no tests.
			old, _ := r.readFile(ctx, src.MergeBase, tracked)
			suite.AtFork = append([]byte{}, old...)
		}
		return suite, nil
	}
	// The pull request that brings the first suite has no gate to loosen.
	if added, _ := r.git(ctx, "diff-tree", "-r", "--name-only", "--diff-filter=A", src.MergeBase, "HEAD", "--", ":(literal)"+tracked); added != "" {
		suite, err := ownSuite(dir, path, fmt.Sprintf("%s has no %s yet, so the one that this branch adds was used", name, path))
		suite.First = true
		return suite, err
	}
	return Suite{}, fmt.Errorf("%s has no file %s; check the path, or commit the suite first", name, tracked)
}

// differs reports whether two commits have different versions of a file.
func (r *Repo) differs(ctx context.Context, from, to, path string) bool {
	changed, _ := r.git(ctx, "diff-tree", "-r", "--name-only", from, to, "--", ":(literal)"+path)
	return changed != ""
}

// fromTop gives a path as git names it. It follows no link inside the
// checkout, where a pull request could have put one.
func (r *Repo) fromTop(dir, path string) (tracked string, inside bool) {
	if filepath.IsAbs(path) {
		here, _ := filepath.Abs(dir)
		fromHere, _ := filepath.Rel(here, path)
		if tracked = filepath.Join(r.Subdir, fromHere); !filepath.IsLocal(tracked) {
			tracked, _ = filepath.Rel(r.Root, path) // dir leads to the checkout through a link
		}
	} else {
		tracked = filepath.Join(r.Subdir, path)
	}
	return tracked, filepath.IsLocal(tracked)
}

// readFile gives a file of a commit, following that commit's links.
func (r *Repo) readFile(ctx context.Context, commit, path string) ([]byte, error) {
	found, err := git.Command{Dir: r.Root, Stdin: strings.NewReader(commit + ":" + path + "\n")}.Run(ctx, "cat-file", "--batch-check", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(found, " missing") {
		return nil, fs.ErrNotExist
	}
	fields := strings.Fields(found) // id, type and size
	if len(fields) != 3 || fields[1] != "blob" {
		return nil, errNotFile
	}
	if size, _ := strconv.Atoi(fields[2]); size > maxSuiteBytes {
		return nil, fmt.Errorf("it has %d bytes, which is too many for a suite", size)
	}
	var raw bytes.Buffer
	if _, err := (git.Command{Dir: r.Root, Out: &raw}).Run(ctx, "cat-file", "blob", fields[0]); err != nil {
		return nil, err
	}
	return textfile.ReadAll(path, &raw, maxSuiteBytes)
}

var errNotFile = errors.New("it is neither a file nor a link to one in the repository")
