package suite

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Filter chooses cases by a regular expression. A nil Filter chooses all.
type Filter struct {
	re   *regexp.Regexp
	prog *syntax.Prog
}

// NewFilter compiles an expression; "" gives nil.
func NewFilter(expr string) (*Filter, error) {
	if expr == "" {
		return nil, nil
	}
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, badFilter(expr, err)
	}
	f := new(Filter)
	if f.prog, err = syntax.Compile(parsed.Simplify()); err == nil {
		f.re, err = regexp.Compile(expr)
	}
	return f, err
}

// badFilter words an expression that does not compile. Most are a shell's wildcard, or an
// id with a bracket in it.
func badFilter(expr string, err error) error {
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		err = fmt.Errorf("%s at %#q", bad.Code, bad.Expr)
	}
	meant := strings.ReplaceAll(regexp.QuoteMeta(expr), `\*`, ".*")
	return fmt.Errorf("--filter %#q is not a regular expression: %w; for that text, with * as a wildcard, write --filter %s",
		expr, err, shellquote.Join(meant))
}

// Exactly gives the expression that chooses one id.
func Exactly(id string) string { return "^" + regexp.QuoteMeta(id) + "$" }

// String gives the expression.
func (f *Filter) String() string { return f.re.String() }

// Matches reports whether a case is chosen, by its id or its test's name.
func (f *Filter) Matches(test, id string) bool {
	return f == nil || f.re.MatchString(id) || f.re.MatchString(test)
}

// Reaches reports whether a match that begins within a test's name could go on
// into a row or a size that only the test's output will show. It runs the
// expression over the name and a slash, and asks whether any attempt is alive.
func (f *Filter) Reaches(test string) bool {
	if f == nil {
		return true
	}
	var alive []uint32
	before := rune(-1)
	for _, r := range test + "/" {
		alive = f.advance(append(alive, uint32(f.prog.Start)), syntax.EmptyOpContext(before, r), r)
		before = r
	}
	return len(alive) > 0
}

// advance moves each attempt past the rune r.
func (f *Filter) advance(attempts []uint32, context syntax.EmptyOp, r rune) (alive []uint32) {
	visited := make(map[uint32]bool)
	for i := 0; i < len(attempts); i++ {
		pc := attempts[i]
		if visited[pc] {
			continue
		}
		visited[pc] = true
		switch inst := &f.prog.Inst[pc]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			attempts = append(attempts, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			attempts = append(attempts, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				attempts = append(attempts, inst.Out)
			}
		case syntax.InstMatch:
			alive = append(alive, pc)
		case syntax.InstFail:
		default:
			if inst.MatchRune(r) {
				alive = append(alive, inst.Out)
			}
		}
	}
	return alive
}
