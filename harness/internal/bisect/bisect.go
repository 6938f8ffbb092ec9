// Package bisect finds the commit that made a case slower.
//
// Every step is a paired run of two builds, so it does not matter that the
// machine drifts during the search. A step only has to say whether a commit is
// nearer to the good end or the bad one. The culprit is confirmed by a fresh run
// against its parent.
package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/build"
	"github.com/wiregauge/wiregauge/harness/internal/explain"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/layout"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	defaultBudget = 30 * time.Second
	// doubtFactor multiplies the budget of a comparison that ended in doubt.
	doubtFactor = 3
)

// Options says what to search.
type Options struct {
	Good, Bad string       // revisions
	Command   string       // as for build.Options
	Gate      gate.Options // what to measure; its Budget is that of one comparison, and its Log must be set
	NoExplain bool
	Out       string // if set, the folder for the culprit's profiles
}

// Unmeasured is the error for a commit that cannot be built or run.
type Unmeasured struct {
	Output string // the end of what the build or the benchmark printed
	cause  string
}

func (u *Unmeasured) Error() string { return u.cause }

// Run searches. The checkout is left as it is.
func Run(ctx context.Context, opt Options) (*Answer, error) {
	builder, err := build.New(ctx, build.Options{Command: opt.Command, Log: opt.Gate.Log})
	if err != nil {
		return nil, err
	}
	defer builder.Close()
	good, err := builder.Repo.Resolve(ctx, opt.Good)
	if err != nil {
		return nil, fmt.Errorf("--good: %w", err)
	}
	bad, err := builder.Repo.Resolve(ctx, opt.Bad)
	if err != nil {
		return nil, fmt.Errorf("--bad: %w", err)
	}
	line, err := lineBetween(ctx, builder.Repo, good, bad)
	if err != nil {
		return nil, err
	}
	m := &measurer{builder: builder, options: opt.Gate, runs: make(map[*result.Case]*result.Run)}
	defer m.close()
	m.options.Suite, m.options.Budget = withoutLimits(opt.Gate.Suite), cmp.Or(opt.Gate.Budget, defaultBudget)
	answer, err := (&search{builder.Repo, m.compare, opt.Gate.Log}).run(ctx, line, 0)
	if err != nil {
		return nil, err
	}
	answer.Evidence = m.runs[cmp.Or(answer.step, answer.total)]
	repeatBy(answer.Evidence, opt.Gate.Flags)
	if worse(answer.step) && !opt.NoExplain {
		if err := m.explain(ctx, answer, opt.Out); err != nil {
			answer.notes = append(answer.notes, "the slowdown was not explained: "+err.Error())
		}
	}
	if !worse(answer.total) {
		answer.notes = answer.Evidence.Warnings // such as that both builds are the same file
	}
	answer.notes = append(answer.notes, builder.Warnings...)
	return answer, nil
}

// repeatBy gives a comparison's cases the command that makes it again. A check could
// not, since its candidate is the working tree.
func repeatBy(run *result.Run, flags []string) {
	for i := range run.Cases {
		if c := &run.Cases[i]; c.Again != "" {
			command := []string{"wiregauge", "bisect", "--good", words.ShortID(run.Source.MergeBase), "--bad", words.ShortID(run.Source.Commit), "--filter", suite.Exactly(c.ID)}
			c.Again = shellquote.Join(append(command, flags...)...)
		}
	}
}

// withoutLimits gives the suite without its limits and rules. They say what fails
// a build, and the question here is only what is slower.
func withoutLimits(s *suite.Suite) *suite.Suite {
	bare := &suite.Suite{Path: s.Path, Threshold: s.Threshold}
	for _, test := range s.Tests {
		copied := *test
		copied.Limits = nil
		bare.Tests = append(bare.Tests, &copied)
	}
	return bare
}

// measurer compares commits by building and measuring them. Of the cases that
// the filter chooses, it follows the one that its first comparison finds worst.
type measurer struct {
	builder  *build.Builder
	options  gate.Options
	followed *result.Case
	runs     map[*result.Case]*result.Run

	// The latest comparison stays open until the next, so that it can be explained.
	latest *result.Case
	plan   *gate.Plan
	// releaseBuilds lets the cache evict its two builds.
	releaseBuilds context.CancelFunc
}

func (m *measurer) close() {
	m.closePlan()
	if m.releaseBuilds != nil {
		m.releaseBuilds()
	}
}

func (m *measurer) closePlan() {
	if m.plan != nil {
		m.plan.Close()
	}
	m.plan, m.latest = nil, nil
}

func (m *measurer) compare(ctx context.Context, base, candidate source.Commit, threshold float64) (c *result.Case, err error) {
	m.close()
	ctx, m.releaseBuilds = context.WithCancel(ctx)
	opt := m.options
	opt.Source = result.Source{Commit: candidate.ID, MergeBase: base.ID}
	if opt.Base, err = m.build(ctx, base); err != nil {
		return nil, err
	}
	if opt.Candidate, err = m.build(ctx, candidate); err != nil {
		return nil, err
	}
	opt.Threshold = cmp.Or(threshold, opt.Threshold)
	if c, err = m.measure(ctx, opt); err == nil && inDoubt(c) {
		opt.Budget *= doubtFactor
		fmt.Fprintf(opt.Log, "in doubt about %s: %s; measuring again for up to %v\n", words.ShortID(candidate.ID), figures(c), opt.Budget)
		c, err = m.measure(ctx, opt)
	}
	if err != nil || m.followed != nil {
		return c, err
	}
	m.followed = c
	m.options.Filter, err = suite.NewFilter(suite.Exactly(c.ID))
	return c, err
}

// explain says why the commit that was found is slower than the one before it.
func (m *measurer) explain(ctx context.Context, answer *Answer, out string) error {
	// A plan knows its cases only from its launches. That of a merge was closed to
	// search the merged branches, so the merge is launched again.
	if m.latest != answer.step {
		if _, err := m.compare(ctx, answer.before, answer.suspects[0], answer.step.Threshold); err != nil {
			return err
		}
	}
	explain.Commit(ctx, m.plan, answer.Evidence, out)
	return nil
}

func (m *measurer) build(ctx context.Context, commit source.Commit) (prefix string, err error) {
	prefix, err = m.builder.Commit(ctx, commit.ID)
	if failed, ok := errors.AsType[*build.Error](err); ok && ctx.Err() == nil {
		return "", &Unmeasured{failed.Output, failed.Error()}
	}
	if errors.Is(err, source.ErrSubmodule) || errors.Is(err, build.ErrUnlike) {
		return "", &Unmeasured{cause: words.Printable(err.Error())}
	}
	return prefix, err
}

func (m *measurer) measure(ctx context.Context, opt gate.Options) (*result.Case, error) {
	run, err := m.check(ctx, opt)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && m.followed != nil: // the input was fine for other commits
		return nil, &Unmeasured{cause: words.Printable(err.Error())}
	case err != nil:
		return nil, err
	}
	// It points into the run, so that it gets the run's explanation.
	c := &run.Cases[0]
	for i, other := range run.Cases {
		if m.compareCases(other, *c) < 0 {
			c = &run.Cases[i]
		}
	}
	_, measured := slowdown(c)
	if m.isOther(*c) && measured {
		return nil, &Unmeasured{cause: "it gave no result for " + name(m.followed)}
	}
	if !measured && !inDoubt(c) {
		return nil, &Unmeasured{c.Output, fmt.Sprintf("%s at %s: %s", name(c), words.ShortID(opt.Source.Commit), words.Printable(c.Reason))}
	}
	m.runs[c], m.latest = run, c
	return c, nil
}

// check takes the steps of a check, and leaves the plan open. So a commit that is slower
// only because code moved counts as good.
func (m *measurer) check(ctx context.Context, opt gate.Options) (run *result.Run, err error) {
	m.closePlan()
	if m.plan, err = gate.NewPlan(ctx, opt); err != nil {
		return nil, err
	}
	if err := m.plan.Launch(ctx, nil); err != nil {
		return nil, err
	}
	facts := m.plan.Compare()
	layout.Examine(ctx, m.plan, facts, func(alignment int) (base, candidate string, err error) {
		aligned := m.builder.Aligned(alignment)
		if base, err = aligned.Commit(ctx, opt.Source.MergeBase); err == nil {
			candidate, err = aligned.Commit(ctx, opt.Source.Commit)
		}
		return base, candidate, err
	})
	run = m.plan.Decide(facts)
	for i := range run.Prefixes {
		p := &run.Prefixes[i]
		commit := opt.Source.Commit
		if p.Role == measure.Base {
			commit = opt.Source.MergeBase
		}
		p.Temporary, p.Origin = true, "built from commit "+words.ShortID(commit)
	}
	return run, nil
}

func (m *measurer) isOther(c result.Case) bool {
	return m.followed != nil && (c.ID != m.followed.ID || c.Instance != m.followed.Instance || c.Metric != m.followed.Metric)
}

// compareCases puts the followed case first, and others in order of how surely and
// how much they are slower.
func (m *measurer) compareCases(a, b result.Case) int {
	rank := func(c result.Case) (tier int, change float64) {
		change, measured := slowdown(&c)
		switch {
		case m.isOther(c):
			return 4, 0
		case !measured:
			return 3, 0
		case worse(&c):
			return 0, change
		case inDoubt(&c):
			return 1, change
		}
		return 2, change
	}
	tierA, changeA := rank(a)
	tierB, changeB := rank(b)
	return cmp.Or(cmp.Compare(tierA, tierB), cmp.Compare(changeB, changeA))
}
