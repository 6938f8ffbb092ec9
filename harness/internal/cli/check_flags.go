package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

type checkFlags struct {
	measureFlags
	reportFlags
	db                        *string
	build, baseRef, threshold string
	baseEnv, candidateEnv     []string

	// brokenSuite says why the change's own version of the suite cannot be read.
	brokenSuite error

	noExplain, suiteFromTarget, requireBaseline, requireAll, strict bool
}

func (c *checkFlags) register(cmd *cobra.Command) {
	c.measureFlags.register(cmd)
	f := cmd.Flags()
	f.String("base", "", "compare --candidate with the build that is installed in the folder `PREFIX`")
	f.StringVar(&c.build, "build", "", "the shell `COMMAND` that builds the project and installs it into {prefix}; it is run for the working tree and for the merge base, whose build is cached in $WIREGAUGE_CACHE")
	f.StringVar(&c.baseRef, "base-ref", "", "the `BRANCH`, tag or commit that this code merges into (default: the pull request's target, as CI names it)")
	f.StringArrayVar(&c.baseEnv, "base-env", nil, "set `NAME=VALUE` for the base only; with one build, that build is both sides; may be repeated")
	f.StringArrayVar(&c.candidateEnv, "candidate-env", nil, "set `NAME=VALUE` for the candidate only, in the same way")
	f.BoolVar(&c.suiteFromTarget, "suite-from-target", false, "read the suite as the target branch has it, so that a change cannot loosen it; for a suite that the job generates, give =false (default: on in a pull-request build)")
	f.StringVar(&c.threshold, "threshold", "", "the smallest `SLOWDOWN` that matters, such as 2%, for every test (default: the suite's, or 5%)")
	c.db = dbFlag(cmd)
	f.BoolVar(&c.requireAll, "require-all", true, "exit 3 if a case was not measured, unless it is optional, waived or retired; with =false it is skipped")
	f.BoolVar(&c.requireBaseline, "require-baseline", false, "exit 3 if even a new case has nothing to be compared with, unless a waiver names it")
	f.BoolVar(&c.strict, "strict", false, "exit 3 if any case is inconclusive, which means too noisy to judge within the budget")
	c.reportFlags.register(cmd)
}

var assignment = regexp.MustCompile(`^[^=\s]+=`)

// conflict finds flags that do not go together.
func (c *checkFlags) conflict(has func(flag string) bool) error {
	for _, setting := range slices.Concat(c.baseEnv, c.candidateEnv) {
		if !assignment.MatchString(setting) {
			return fmt.Errorf("%q does not set a variable; write NAME=VALUE", setting)
		}
	}
	switch {
	case *c.db == "":
		return errors.New("--db is empty, as from a variable that is not set; name the store, or leave the flag out")
	case has("build") && c.build == "":
		return errors.New("--build is empty; give the command that installs into {prefix}")
	case has("build") && (has("base") || has("candidate")):
		return errors.New("--build makes both builds; leave out --base and --candidate")
	case has("base") && !has("candidate"):
		return errors.New("--base needs --candidate, the build to compare with it")
	case has("results") && slices.ContainsFunc([]string{"base", "build", "base-env", "candidate-env"}, has):
		return errors.New("--results launches nothing, so it cannot be paired; leave out --base, --build, --base-env and --candidate-env")
	}
	return nil
}

func (c *checkFlags) options(cmd *cobra.Command) (opt gate.Options, warnings []string, err error) {
	secret.LearnSettings(slices.Concat(c.baseEnv, c.candidateEnv)...)
	if err := c.conflict(cmd.Flags().Changed); err != nil {
		return opt, nil, err
	}
	src, warnings := source.Detect(cmd.Context(), "", c.baseRef)
	src.ReportURL = source.ReportURL(c.out)
	load, file := suite.Load, source.Suite{}
	if !cmd.Flags().Changed("suite-from-target") && src.PullRequest != "" {
		// As if it were given, so that the command which repeats a case has it too.
		_ = cmd.Flags().Set("suite-from-target", "true")
	}
	if c.suiteFromTarget {
		load = func(path string) (*suite.Suite, error) {
			var err error
			if file, err = source.SuiteFromTarget(cmd.Context(), "", src, path); err != nil {
				return nil, err
			}
			chosen, notes, err := c.trustedSuite(path, file)
			warnings = append(warnings, notes...)
			return chosen, err
		}
	}
	if opt, err = c.optionsWith(cmd, load); err != nil {
		return opt, nil, err
	}
	opt.FirstSuite = file.First
	if file.AtFork != nil {
		opt.NewerTests = testsNotIn(file.AtFork, opt.Suite)
	}
	if cmd.Flags().Changed("threshold") {
		if opt.Threshold, err = suite.ParseThreshold(c.threshold); err != nil {
			return opt, nil, fmt.Errorf("--threshold: %w", err)
		}
	}
	opt.Source, opt.DB, opt.BaseEnv, opt.CandidateEnv = src, *c.db, c.baseEnv, c.candidateEnv
	opt.KeepBuild, opt.MergedWaivers = true, source.MergedWaivers(cmd.Context(), "", src)
	opt.DBNamed, opt.Built = storeNamed(cmd), c.build != ""
	opt.RequireBaseline, opt.RequireAll, opt.Strict = c.requireBaseline, c.requireAll, c.strict
	opt.RefreshFlags = given(cmd, "suite", "candidate", "results", "format", "cpus", "sysroot", "db")
	opt.Flags = source.ForAuthor(cmd.Context(), "", src, given(cmd,
		"suite", "suite-from-target", "base", "candidate", "build", "base-ref", "base-env", "candidate-env", "threshold",
		"results", "format", "cpus", "sysroot", "db", "require-baseline", "require-all"))
	opt.Base, err = prefixFlag(cmd, "base")
	return opt, warnings, err
}

// trustedSuite reads the target's version of the suite at path. The change's own
// serves only where it mends one that cannot be read.
func (c *checkFlags) trustedSuite(path string, file source.Suite) (s *suite.Suite, warnings []string, err error) {
	if file.Name == "" {
		s, err = suite.Load(path)
		return s, nil, err
	}
	if file.Warning != "" {
		warnings = append(warnings, file.Warning)
	}
	s, err = suite.Parse(path, file.Name, file.Text)
	if !file.Edited {
		return s, warnings, err
	}
	own, ownErr := suite.Load(path)
	if err != nil && ownErr == nil {
		return own, append(warnings, "the target's suite cannot be read, so this branch's was used after all: "+err.Error()), nil
	}
	c.brokenSuite = ownErr
	return s, warnings, err
}

// testsNotIn names the tests of a suite that an earlier text of it lacks. Of a
// text that cannot be read, nothing is known to be lacking.
func testsNotIn(earlier []byte, s *suite.Suite) (names []string) {
	old, err := suite.Parse(s.Path, s.Path, earlier)
	if len(earlier) == 0 {
		old = suite.Empty()
	} else if err != nil {
		return nil
	}
	for _, test := range s.Tests {
		if !slices.ContainsFunc(old.Tests, func(t *suite.Test) bool { return t.Name == test.Name }) {
			names = append(names, test.Name)
		}
	}
	return names
}
