// Package setup gives a project its first gate: it looks at a repository, and
// writes a suite and a CI file to start from. It runs none of the project's
// code, so what it writes is a guess, to be tried before it is committed.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	suitePath = "perf.yaml"
	// maxFiles and maxFileBytes bound the look at a huge repository.
	maxFiles     = 200_000
	maxFileBytes = 1 << 20
)

// Options overrules what would be found out.
type Options struct {
	CI    string // one of Systems
	Build string // the command that installs into {prefix}
}

// Summary is what Run found and did, in sentences for the user.
type Summary struct {
	Done, Next []string
}

// project is the files of a repository.
type project struct {
	root   *os.Root
	files  []string
	remote string // the address of origin
}

func (p *project) has(name string) bool {
	_, err := p.root.Lstat(name)
	return err == nil
}

// read gives a file's text, or "" if it cannot be read or is too large for source.
func (p *project) read(name string) string {
	if info, err := p.root.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return ""
	}
	text, _ := p.root.ReadFile(name)
	return string(text)
}

// list finds the project's own files, without vendored or built ones.
func (p *project) list() {
	skipped := []string{"vendor", "third_party", "external", "node_modules", "subprojects", "testdata", "target", "build"}
	_ = fs.WalkDir(p.root.FS(), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".": // a folder that cannot be read has no benchmark for us
		case len(p.files) >= maxFiles:
			return fs.SkipAll
		case !d.IsDir():
			p.files = append(p.files, name)
		case d.Name()[0] == '.' || slices.Contains(skipped, d.Name()) || p.has(name+"/.git"):
			return fs.SkipDir
		}
		return nil
	})
}

// create writes a new file, and reports false if there is one of that name.
func (p *project) create(name, text string) (bool, error) {
	if err := p.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return false, err
	}
	f, err := p.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Close()); err != nil {
		return false, errors.Join(err, p.root.Remove(name))
	}
	return true, nil
}

// Run writes the suite and the CI file at the top of the repository, unless they exist.
func Run(ctx context.Context, opt Options) (out Summary, err error) {
	if opt.Build != "" && (!strings.Contains(opt.Build, "{prefix}") || strings.ContainsAny(opt.Build, "\r\n")) {
		return out, errors.New("--build must be one line that installs into {prefix}, as in --build 'make install PREFIX={prefix}'")
	}
	p, top := new(project), "."
	switch repo, err := source.Open(ctx, ""); {
	case err == nil:
		top, p.remote = repo.Root, repo.RemoteAddress(ctx)
		if repo.Subdir != "" {
			out.Done = append(out.Done, "The paths below start at the top of the repository, "+words.Printable(top)+".")
		}
	case errors.Is(err, source.ErrNoRepo):
		out.Next = append(out.Next, "Make this folder a git repository, and commit: the gate compares commits.")
	default:
		return out, err
	}
	if p.root, err = os.OpenRoot(top); err != nil {
		return out, err
	}
	defer p.root.Close()
	system, why, err := p.ciSystem(opt.CI)
	if err != nil {
		return out, err
	}
	p.list()
	recipe := p.recipe()
	recipe.build = cmp.Or(opt.Build, recipe.build)
	out.Done = append(out.Done, recipe.found, why)

	if err := p.addSuite(recipe, &out); err != nil {
		return out, err
	}
	out.Next = append(out.Next, "Try the gate. It compares your working tree with your last commit, so slow something down to see it fail:\n"+
		"wiregauge check --suite "+suitePath+" --build "+quoted(recipe.build)+" --base-ref HEAD")
	return out, p.addJob(system, recipe.build, &out)
}

func (p *project) addSuite(r recipe, out *Summary) error {
	switch created, err := p.create(suitePath, r.suite()); {
	case err != nil:
		return err
	case !created:
		out.Done = append(out.Done, "Kept "+suitePath+", which exists.")
	case r.shipped != "":
		out.Done = append(out.Done, "Wrote "+suitePath+", a copy of the suite that comes with wiregauge.")
	case len(r.benchmarks) == 0:
		out.Done = append(out.Done, "Wrote "+suitePath+", with a blank to fill in: no benchmark was found.")
		out.Next = append(out.Next, "Put your benchmark's command into "+suitePath+".")
	default:
		var names []string
		for _, b := range r.benchmarks {
			names = append(names, words.Printable(b.name))
		}
		out.Done = append(out.Done, fmt.Sprintf("Wrote %s, which runs %s.", suitePath, words.List(names, 5)))
		out.Next = append(out.Next, "Read "+suitePath+", and add any arguments that the benchmarks need. Each should run for under a second.")
	}
	return nil
}

// quoted makes one word for the shell, in the plainest form.
func quoted(command string) string {
	if !strings.Contains(command, "'") {
		return "'" + command + "'"
	}
	return shellquote.Join(command)
}
