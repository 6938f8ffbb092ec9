package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/explain/compare"
	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// explain launches the case and puts together what was found.
func (s *study) explain(ctx context.Context) *result.Explanation {
	e := &result.Explanation{Per: perLaunch, Functions: []result.Function{}, Syscalls: []result.Syscall{}, Differences: []string{}}
	if err := s.gather(ctx); err != nil {
		e.Lines = []string{fmt.Sprintf("This could not be explained: %v.", err)}
		return e
	}
	e.Commands = result.Commands{Base: s.commands(base), Candidate: s.commands(candidate)}
	differences := s.differences(ctx)
	for _, d := range differences {
		e.Differences = append(e.Differences, d.text)
	}
	in, per := s.observed()
	if len(in.Sampled.Base) >= 2 {
		e.Per = per
		s.compare(in, e)
	}
	e.Hints = s.hints
	e.Lines = lines(e, differences)
	return e
}

func (s *study) compare(in compare.Input, e *result.Explanation) {
	// Where a slowdown is certain, the question is only where it lies. Otherwise
	// a function must by itself be enough to fail the case.
	if in.Least = min(s.c.Threshold, 0.05); regressed(s.c) {
		in.Least /= 3
	}
	var files [2][]observe.File
	for _, p := range s.sampled {
		for side, l := range p {
			for _, end := range l.ends {
				files[side] = append(files[side], end.Files...)
			}
		}
	}
	changed := make(map[symbols.Function]bool)
	in.Changed = func(fn symbols.Function) bool {
		if _, known := changed[fn]; !known {
			changed[fn] = s.symbols.Digest(files[base], fn) != s.symbols.Digest(files[candidate], fn)
		}
		return changed[fn]
	}
	in.Edited = func(l symbols.Line) bool { return s.edits.HasLine(l.File, l.Number) }
	in.Touched = func(f symbols.Frame) bool {
		if lines := f.Lines(); lines != nil {
			return slices.ContainsFunc(lines, in.Edited)
		}
		return !f.InRuntime() && s.edits.HasFunction(f.Name)
	}
	found := compare.Compare(in)
	e.Functions, e.Waiting, e.Syscalls, e.Counters, e.Flame = found.Functions, found.Waiting, found.Syscalls, found.Counters, found.Flame
	if e.Slowdown = found.Slowdown; s.exactCalls != nil {
		e.Syscalls = s.exactCalls
	}
	if found.Flame != nil {
		e.Launches = len(in.Sampled.Base)
		e.Profiles = s.saveProfiles(found, e.Per)
	}
	s.hintAtLimits(in, found)
}

func (s *study) hint(format string, args ...any) {
	if hint := fmt.Sprintf(format, args...); !slices.Contains(s.hints, hint) {
		s.hints = append(s.hints, hint)
	}
}

// hintAtLimits says what could not be seen, where seeing it would have helped.
func (s *study) hintAtLimits(in compare.Input, found compare.Comparison) {
	for _, l := range slices.Concat(in.Sampled.Candidate[:1], in.Counted.Base, in.Counted.Candidate) {
		for _, end := range l.Ends {
			if end.NoSamples != "" {
				s.hint("Functions were not sampled: %s.", end.NoSamples)
			}
			if end.NoCalls != "" {
				s.hint("System calls were not counted: %s.", end.NoCalls)
			}
		}
	}
	if len(in.Counted.Candidate) > 0 && in.Counted.Candidate[0].Ends[0].Calls != nil && !found.Counted {
		s.hint("System calls were not counted: the time for tracing ran out before the timed loop began.")
	}
	if found.Crowded {
		s.hint("The benchmark often had to wait for a CPU, so these times are rough; a quieter machine gives better ones.")
	}
	var stripped, withoutLines []string
	for _, fn := range found.Functions[:min(len(found.Functions), 2)] {
		switch runtime := (symbols.Function{Name: fn.Name, Library: fn.Library}).InRuntime(); {
		case fn.Name == symbols.Unnamed && runtime && fn.Library != "[vdso]":
			s.hint("%s has no names for its inner functions; its debug package, such as libc6-dbg, adds them.", fn.Library)
		case fn.Name == symbols.Unnamed && !runtime:
			stripped = append(stripped, fn.Library)
		case !runtime && fn.File == "":
			withoutLines = append(withoutLines, fn.Library)
		case runtime && fn.Caller != nil && fn.Caller.File == "":
			withoutLines = append(withoutLines, fn.Caller.Library)
		}
		if fn.Caller == nil && fn.Name != "main" {
			s.hint("Build with -fno-omit-frame-pointer to see who calls a function.")
		}
	}
	if stripped != nil {
		s.hint("%s is stripped, or is not on this host; build with -g, and install without strip, to get its functions' names.", stripped[0])
	} else if withoutLines != nil {
		s.hint("Build %s with -g to get source lines.", words.List(slices.Compact(withoutLines), 2))
	}
	kernelRose := slices.ContainsFunc(found.Counters, func(c result.Counter) bool { return c.Name == compare.InKernel && c.Rose })
	if kernelRose && !in.Sampled.Candidate[0].Ends[0].SeesKernel && len(found.Syscalls) == 0 {
		s.hint("With kernel.perf_event_paranoid at 1, time in the kernel is given to the function that caused it.")
	}
}

// commands gives the shell lines that launch one side, without the wrapper.
func (s *study) commands(side int) (lines []string) {
	ends := slices.Clone(s.sampled[0][side].Ends)
	slices.SortStableFunc(ends, func(a, b measure.Ran) int { return cmp.Compare(b.End, a.End) })
	for _, end := range ends {
		var argv []string
		if env := slices.DeleteFunc(slices.Clone(end.Env), isOurs); len(env) > 0 {
			argv = append([]string{"env"}, env...)
		}
		if len(end.CPUs) > 0 {
			argv = append(argv, "taskset", "-c", topo.FormatCPUList(end.CPUs))
		}
		line := shellquote.Join(append(argv, end.Argv...)...)
		if end.End != ends[len(ends)-1].End {
			line += " &"
		}
		if end.Host != "" {
			line += " # on " + end.Host
		}
		lines = append(lines, line)
	}
	return lines
}
