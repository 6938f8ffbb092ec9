package measure

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/kept"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Keeper is a Launcher whose builds can be kept.
type Keeper interface {
	// Survey has the first launch of each target note what it needs of the candidate,
	// whose prefix may be "".
	Survey(ctx context.Context, prefix string)
	// Needs gives that, or why the build cannot be kept for the target.
	Needs(*Target) (result.Needs, error)
	// Try launches the copy of a kept build, and says for which targets it cannot be
	// paired with the candidate, and why.
	Try(ctx context.Context, targets []*Target, build *kept.Copy, candidate string) map[*Target]error
}

// ErrUsesNoBuild is the lot of a test of the machine itself.
var ErrUsesNoBuild = errors.New("it uses no build")

var errOtherHosts = errors.New("it runs on other hosts, where no copy can be installed; pair it with --base on a shared file system")

// remoteStarter matches the programs that start others on other hosts.
var remoteStarter = lazy.Compile(`/(ssh|rsh|srun|jsrun|aprun|blaunch|qrsh|flux|pbs_tmrsh)$`)

// opened is what a launch opened in the candidate's prefix, or why that is not known.
type opened struct {
	files   []string
	err     error
	sources map[string]string // what it read of the checkout, outside that prefix
}

type scanned struct {
	tree *kept.Tree
	err  error
}

// Survey is that of a Keeper.
func (r *Runner) Survey(ctx context.Context, prefix string) {
	r.surveyed = &prefix
	if prefix != "" {
		r.findCheckout(ctx)
	}
}

func (r *Runner) findCheckout(ctx context.Context) *kept.Checkout {
	if r.checkout == nil {
		r.checkout = kept.FindCheckout(ctx)
	}
	return r.checkout
}

// surveyFirst makes a launch, and watches it if it is the first.
func (r *Runner) surveyFirst(group []*Target, launch func()) {
	if r.surveyed == nil || *r.surveyed == "" || group[0].Remote() || !slices.ContainsFunc(group, func(t *Target) bool { return t.opened == nil }) {
		launch()
		return
	}
	var build kept.Opened
	var o opened
	// Of a checkout that is too large to watch, only programs and libraries are followed.
	beside, _ := r.watch(r.checkout.Root, func() { build, o.err = r.watch(*r.surveyed, launch) })
	if o.files = build.Files; o.err == nil {
		o.sources = r.checkout.Sources(slices.DeleteFunc(withoutOurs(r.checkout.Root, beside.Files), func(path string) bool {
			return r.scan(*r.surveyed).tree.Holds(filepath.Join(r.checkout.Root, path))
		}))
	}
	for _, t := range group {
		t.opened = &o
	}
}

// watch makes a launch in any event.
func (r *Runner) watch(prefix string, launch func()) (kept.Opened, error) {
	s := r.scan(prefix)
	if s.err != nil {
		launch()
		return kept.Opened{}, s.err
	}
	return s.tree.Watch(launch)
}

func (r *Runner) scan(prefix string) scanned {
	s, known := r.trees[prefix]
	if !known {
		s.tree, s.err = kept.Scan(prefix)
		r.trees[prefix] = s
	}
	return s
}

// Needs is that of a Keeper.
func (r *Runner) Needs(t *Target) (needs result.Needs, err error) {
	prefix := *r.surveyed
	first, launched := t.sides[side{Candidate, prefix}]
	builtin := t.Test.Engine != nil && t.Test.Engine.Builtin()
	switch {
	case !launched, prefix == "" && (!builtin || t.Remote()):
		return needs, ErrUsesNoBuild
	case prefix == "":
		needs.Engine = first.Ends[0].Benchmark.Path
		if kept.OfSystem(needs.Engine) {
			return needs, fmt.Errorf("%s: %w", needs.Engine, kept.ErrSystem)
		}
		return needs, nil
	case t.Remote(), t.Test.Spread(), slices.ContainsFunc(first.Ends, startsElsewhere):
		return needs, errOtherHosts
	case t.opened.err != nil:
		return needs, t.opened.err
	}
	needs.Prefix, needs.Files, needs.Sources = prefix, t.opened.files, t.opened.sources
	if !builtin {
		needs.Files = withoutOurs(prefix, needs.Files)
	}
	if len(needs.Files) == 0 {
		return needs, ErrUsesNoBuild
	}
	for _, path := range outsideCode(first.Ends, r.scan(prefix).tree) {
		needs.Outside = append(needs.Outside, provenance.BuildID(path))
	}
	return needs, nil
}

func startsElsewhere(end provenance.Files) bool {
	return slices.ContainsFunc(end.Programs, remoteStarter().MatchString)
}

// withoutOurs leaves out wiregauge's two programs, which serve both builds of a pair
// even if they lie in the prefix of one.
func withoutOurs(prefix string, paths []string) []string {
	self, _ := os.Executable()
	engine, _ := host.Engine()
	ours := []string{provenance.Resolve(self), provenance.Resolve(engine)}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.Contains(ours, provenance.Resolve(filepath.Join(prefix, path)))
	})
}

// outsideCode lists what a launch ran or loaded from neither its build nor the system.
// A change may alter that too, and both builds of a pair would then have the new code.
func outsideCode(ends []provenance.Files, build *kept.Tree) (paths []string) {
	for _, end := range ends {
		paths = append(paths, end.Programs...)
		for _, library := range end.Libraries {
			paths = append(paths, library.Path)
		}
	}
	return slices.DeleteFunc(withoutOurs("", paths), func(path string) bool { return kept.OfSystem(path) || build.Holds(path) })
}

// Try is that of a Keeper.
func (r *Runner) Try(ctx context.Context, targets []*Target, build *kept.Copy, candidate string) map[*Target]error {
	faults := make(map[*Target]error)
	for _, group := range groups(targets) {
		err := r.try(ctx, group, build, candidate)
		if errors.As(err, new(leak)) {
			// The kernel does not say who opened a file, and another job may have.
			err = r.try(ctx, group, build, candidate)
		}
		for _, t := range group {
			faults[t] = err
		}
	}
	return faults
}

// leak is a file of another build that a copy has opened.
type leak string

func (l leak) Error() string {
	return "a copy of it still opens " + string(l) + "; name the build only as {prefix} in the suite and not in the job's own variables, " +
		"give --candidate the very path that it was built for, or have it find its files relative to its programs"
}

func (r *Runner) try(ctx context.Context, group []*Target, build *kept.Copy, candidate string) (err error) {
	if err := r.findCheckout(ctx).Serves(build); err != nil {
		return err
	}
	spec := options{}.spec(group, Build{Role: Base, Prefix: build.Prefix, Kept: true})
	for _, e := range endsOf(&spec) {
		e.Job.Trace = true
	}
	var out Output
	var own kept.Opened
	launch := func() {
		var failure *proc.Failure
		own, err = r.watch(build.Prefix, func() { out, failure = Run(ctx, spec) })
		if failure != nil {
			err = fmt.Errorf("a copy of it does not run (%w); it must work from any folder under $TMPDIR", failure)
		}
	}
	if build.Originals == nil { // an engine is one file
		launch()
		return err
	}
	if leaked := r.watchOthers(slices.Concat(build.Originals, []string{candidate}), launch); leaked != nil {
		return leaked
	}
	if i := slices.IndexFunc(own.Files, build.Lacks); i >= 0 {
		return fmt.Errorf("a copy of it opens %s, which was not kept, since it is hidden or had not been needed", own.Files[i])
	}
	switch {
	case err != nil:
		return err
	case len(own.Files) == 0:
		return errors.New("the test opens nothing of a copy; name the build as {prefix} in the suite")
	}
	return r.changedOutside(out, build)
}

// watchOthers makes a launch, and fails if that opens anything under some prefixes.
func (r *Runner) watchOthers(prefixes []string, launch func()) (err error) {
	if len(prefixes) == 0 {
		launch()
		return nil
	}
	prefix, rest := prefixes[0], prefixes[1:]
	if prefix == "" || slices.Contains(rest, prefix) {
		return r.watchOthers(rest, launch)
	}
	seen, unwatched := r.watch(prefix, func() { err = r.watchOthers(rest, launch) })
	if unwatched != nil && !errors.Is(unwatched, fs.ErrNotExist) && !errors.Is(unwatched, fs.ErrPermission) && !errors.Is(unwatched, kept.ErrSystem) {
		return unwatched
	}
	if paths := withoutOurs(prefix, slices.Concat(seen.Files, seen.Folders)); len(paths) > 0 {
		return leak(filepath.Join(prefix, paths[0]))
	}
	return err
}

// changedOutside fails if a copy has run other code than its build did.
func (r *Runner) changedOutside(out Output, build *kept.Copy) error {
	var ends []provenance.Files
	for _, exit := range exitsOf(out) {
		if exit.Files != nil {
			ends = append(ends, *exit.Files)
		}
	}
	for _, path := range outsideCode(ends, r.scan(build.Prefix).tree) {
		if !slices.Contains(build.Outside, provenance.BuildID(path)) {
			return fmt.Errorf("it runs %s, which lies outside its prefix and has changed; install that in the prefix too", path)
		}
	}
	return nil
}
