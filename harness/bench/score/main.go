// Score runs the gate on real regressions of other projects, and prints the table
// of docs/figures.md. That page says how the folder of builds is laid out.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"
)

var (
	bin    = pflag.String("bin", "bin", "the `DIR` that holds the two programs")
	builds = pflag.String("builds", "", "the `DIR` that holds PROJECT/COMMIT and PROJECT/COMMIT^, each an installed build")
	only   = pflag.StringSlice("only", nil, "the `COMMITS` or projects to run (default: all)")
	budget = pflag.Duration("budget", 0, "the `TIME` that each check may go on launching (default: the gate's own)")
	out    = pflag.String("out", "build/score", "the `DIR` in which each check leaves its reports and its log")
)

func main() {
	pflag.Parse()
	if err := score(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "score:", err)
		os.Exit(1)
	}
}

func score(ctx context.Context) (err error) {
	if *builds == "" {
		return errors.New("--builds must name a folder of builds; see docs/figures.md")
	}
	for _, dir := range []*string{bin, builds, out} {
		if *dir, err = filepath.Abs(*dir); err != nil {
			return err
		}
	}
	chosen, err := choose(*only)
	if err != nil {
		return err
	}
	// A missing build is told now, and not after the rows before it have run.
	for _, r := range chosen {
		for _, path := range []string{r.candidate(), r.base(), r.suiteFile()} {
			if _, err := os.Stat(path); err != nil {
				return fmt.Errorf("%w; add it, or name the other rows with --only", err)
			}
		}
	}

	fmt.Println(header)
	var caught, named, hinted int
	for _, r := range chosen {
		o, err := r.check(ctx)
		if err != nil {
			return err
		}
		fmt.Println(o.row())
		switch red, told := len(o.regressions()) > 0, o.cause() != ""; {
		case red && told:
			caught, named = caught+1, named+1
		case red:
			caught++
		case told:
			hinted++
		}
	}
	fmt.Printf("\nThe gate caught %d of %d, and named the cause in %d of those. In %d that it missed, a count or a note named it.\n",
		caught, len(chosen), named, hinted)
	return nil
}

// choose gives the regressions that are named by commit or by project, or all for no name.
func choose(names []string) ([]regression, error) {
	all, err := readRegressions()
	if err != nil || len(names) == 0 {
		return all, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(r regression) bool { return r.is(name) }) {
			return nil, fmt.Errorf("--only: commits.yaml has no commit or project %q", name)
		}
	}
	return slices.DeleteFunc(all, func(r regression) bool { return !slices.ContainsFunc(names, r.is) }), nil
}
