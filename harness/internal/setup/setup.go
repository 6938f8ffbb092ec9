// Package setup gives a project its first gate: it looks at a repository, and
// writes a suite and a CI file to start from. It reads each benchmark's usage and
// output from its source, which gives a guess. With the user's leave it builds the
// project and launches the benchmarks, and then writes only what has run.
//
// The rules are meant to leave a benchmark out sooner than gate the wrong thing:
//
//   - Every address is of the loopback interface, and a client with no server is not run.
//   - Of a program's arguments, only an address, a size, a count, a duration and a
//     number of threads are filled in. Other options keep their defaults.
//   - A known format's figures come first. Of others, an average goes before an
//     extreme, and a total time comes last. A setting, such as a target rate, is never
//     taken, nor is a rate of something unknown, whose direction is in doubt.
//   - A program that takes a duration lasts as long in every build, so it is left out
//     unless it prints another figure. A duration that is fixed in its source is not seen.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/ci"
	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const suitePath = "perf.yaml"

// Options overrules what would be found out.
type Options struct {
	CI    string // one of Systems
	Build string // the command that installs into {prefix}
	// MayTry is asked before any of the project's code is run. Nil means no. It is asked
	// again, with no build, about programs that only the build has shown.
	MayTry func(build string, programs []string) bool
	Log    io.Writer // gets a line for each build, and each benchmark that is tried
}

// Summary is what Run found and did, in sentences for the user.
type Summary struct {
	Done, Next []string
}

// Run writes the suite, its schema and the CI file at the top of the repository, unless they exist.
// A build that fails gives a *build.Error, and nothing is written.
func Run(ctx context.Context, opt Options) (out Summary, err error) {
	if opt.Build != "" && (!strings.Contains(opt.Build, "{prefix}") || strings.ContainsAny(opt.Build, "\r\n")) {
		return out, errors.New("--build must be one line that installs into {prefix}, as in --build 'make install PREFIX={prefix}'")
	}
	p, err := open(ctx, &out)
	if err != nil {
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
	p.askForSubmodules(recipe, &out)

	if recipe.shipped != "" {
		err = p.addShippedSuite(recipe.shipped, &out)
	} else {
		err = p.addOwnSuite(ctx, recipe, opt, &out)
	}
	if err != nil {
		return out, err
	}
	out.Next = append(out.Next, "Try the gate. It compares your working tree with your last commit, so slow something down to see it fail:\n"+
		"wiregauge check --suite "+suitePath+" --build "+quoted(recipe.build)+" --base-ref HEAD")
	if err := p.addSchema(&out); err != nil {
		return out, err
	}
	return out, p.addJob(system, recipe.build, &out)
}

// open goes to the top of the repository, where the build and the benchmarks will run.
func open(ctx context.Context, out *Summary) (p *project, err error) {
	p = new(project)
	switch repo, err := source.Open(ctx, ""); {
	case err == nil:
		if err := os.Chdir(repo.Root); err != nil {
			return nil, err
		}
		p.remote = repo.RemoteAddress(ctx)
		if repo.Subdir != "" {
			out.Done = append(out.Done, "The paths below start at the top of the repository, "+words.Printable(repo.Root)+".")
		}
	case errors.Is(err, source.ErrNoRepo):
		out.Next = append(out.Next, "Make this folder a git repository, and commit: the gate compares commits.")
	default:
		return nil, err
	}
	if p.root, err = os.OpenRoot("."); err != nil {
		return nil, err
	}
	// One that a developer has generated is in no commit. A tarball has no commit yet.
	committed, err := git.Command{}.Run(ctx, "ls-tree", "HEAD", "configure")
	p.released = p.has("configure") && (committed != "" || err != nil)
	return p, nil
}

var submodulePath = lazy.Compile(`(?m)^\s*path\s*=\s*(.*\S)`)

// askForSubmodules names those that are empty, and so will be in each build's copy.
func (p *project) askForSubmodules(r recipe, out *Summary) {
	command := []string{"git", "submodule", "update", "--init", "--recursive", "--"}
	var empty []string
	for _, dir := range namesIn(p.read(".gitmodules"), submodulePath) {
		if files, _ := fs.ReadDir(p.root.FS(), dir); len(files) == 0 && p.has(dir) && !slices.Contains(r.unneeded, dir) {
			empty = append(empty, words.Printable(dir))
		}
	}
	if empty != nil {
		out.Next = append(out.Next, "Check out the submodules that are empty. A build that needs one fails without it:\n"+shellquote.Join(append(command, empty...)...))
	}
}

func (p *project) addShippedSuite(name string, out *Summary) error {
	text, err := ci.Files.ReadFile("suites/" + name + ".yaml")
	if err != nil {
		return err
	}
	created, err := p.create(suitePath, withOwnSchema(string(text)))
	if created {
		out.Done = append(out.Done, "Wrote "+suitePath+", a copy of the suite that comes with wiregauge.")
	} else if err == nil {
		out.Done = append(out.Done, keptSuite)
	}
	return err
}

const (
	keptSuite = "Kept " + suitePath + ", which exists."
	noClient  = "it seems to be a server, and no client was found for it"
)

// addOwnSuite writes the suite of a project's own benchmarks. A suite that has been
// tried takes the place of a guess that nobody has edited.
func (p *project) addOwnSuite(ctx context.Context, r recipe, opt Options, out *Summary) (err error) {
	tests := p.guess(r.programs)
	guessed := suiteOf(tests)
	isUsers := func() bool { return p.has(suitePath) && p.read(suitePath) != guessed }
	tried := !isUsers() && opt.MayTry != nil && opt.MayTry(r.build, pathsOf(r.programs))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if tried {
		if tests, err = p.try(ctx, r, opt); err != nil {
			return err
		}
	}
	written, err := p.create(suitePath, suiteOf(tests))
	// A build takes long enough for the user to edit the guess.
	if err == nil && !written && tried && !isUsers() {
		written, err = true, renameio.WriteFile(suitePath, []byte(suiteOf(tests)), 0o666)
	}
	switch {
	case err != nil:
	case written:
		out.describe(tests, tried)
	case tried:
		out.Done = append(out.Done, "Kept "+suitePath+", which was edited while init ran. To have it written anew, remove it.")
	default:
		out.Done = append(out.Done, keptSuite+" To have it written anew, remove it.")
	}
	return err
}

// guess gives the tests as far as the source tells them.
func (p *project) guess(programs []program) (tests []test) {
	benchmarks, lonely := benchmarksOf(programs)
	address := p.addresses(programs)[0]
	for _, b := range benchmarks {
		tests = append(tests, b.guess(address)...)
	}
	return append(tests, unused(lonely, noClient)...)
}

// unused gives the comments for some programs.
func unused(programs []program, why string) (tests []test) {
	for _, b := range programs {
		tests = append(tests, test{name: b.name, command: b.argv(), leftOut: why})
	}
	return tests
}

func (out *Summary) describe(tests []test, tried bool) {
	running, leftOut := namesOf(tests)
	switch {
	case running == nil:
		out.Done = append(out.Done, "Wrote "+suitePath+", with a blank to fill in: no benchmark that runs was found.")
		out.Next = append(out.Next, "Put your benchmark's command into "+suitePath+". If the build leaves the benchmarks out, delete that file, and run init again with a --build that makes them.")
	case tried:
		out.Done = append(out.Done, fmt.Sprintf("Wrote %s, which runs %s. Each of its tests has run.", suitePath, words.List(running, 5)))
	default:
		out.Done = append(out.Done, fmt.Sprintf("Wrote %s, which runs %s. It is a guess from the source: nothing was built or run.", suitePath, words.List(running, 5)))
	}
	if !tried {
		out.Next = append(out.Next, "Let init build the project and run its benchmarks, to correct the suite and fit the length of each launch:\nwiregauge init --try")
	}
	if leftOut != nil {
		out.Next = append(out.Next, fmt.Sprintf("See LEFT OUT in %s for what stood in the way of %s.", suitePath, words.List(leftOut, 5)))
	}
}

// quoted makes one word for the shell, in the plainest form.
func quoted(command string) string {
	if !strings.Contains(command, "'") {
		return "'" + command + "'"
	}
	return shellquote.Join(command)
}
