package report

import (
	"html/template"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/report/chart"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// explained gives the finding's cases that have an explanation, worst first.
func (f finding) explained() []*result.Case {
	list := slices.DeleteFunc(slices.Clone(f), func(c *result.Case) bool { return c.Explanation == nil })
	slices.SortStableFunc(list, worse)
	return list
}

// causes gives the sentences that say why the finding's worst size is slower.
func (f finding) causes() []string {
	if list := f.explained(); len(list) > 0 {
		return mapped(list[0].Explanation.Lines, words.Printable)
	}
	return nil
}

// namesAFunction reports whether the explanation could say where the added time lies.
func (f finding) namesAFunction() bool {
	list := f.explained()
	return len(list) > 0 && len(list[0].Explanation.Functions) > 0 && list[0].Explanation.Functions[0].Name != result.UnnamedCode
}

// hintLines says what would let the explanation see more.
func (f finding) hintLines() []string {
	if list := f.explained(); len(list) > 0 {
		return mapped(list[0].Explanation.Hints, func(hint string) string { return "hint: " + words.Printable(hint) })
	}
	return nil
}

func labelled(label string, texts []string) []fact {
	return mapped(texts, func(text string) fact { return fact{Label: label, Text: words.Printable(text)} })
}

func commands(e *result.Explanation) []fact {
	return append(labelled("the base was launched as", e.Commands.Base), labelled("the candidate was launched as", e.Commands.Candidate)...)
}

func pprofCommand(p result.Profiles) string {
	if p.Base == "" {
		return ""
	}
	return shellquote.Join("go", "tool", "pprof", "-top", "-diff_base", p.Base, p.Candidate)
}

// explanationView is the part of report.html that says why one case is slower.
type explanationView struct {
	Size            string // set where the finding has several
	Lines, Hints    []string
	Differences     []string // those that Lines had no room for
	Flame           template.HTML
	Per, Launches   string
	Commands        []fact
	Temporary       bool // Commands name a build's folder by its side
	Profiles        result.Profiles
	ProfilesCommand string
}

func (f finding) explanationViews() []explanationView {
	explained := f.explained()
	return mapped(explained, func(c *result.Case) explanationView {
		e := c.Explanation
		view := explanationView{
			Hints:       mapped(e.Hints, words.Printable),
			Differences: mapped(otherDifferences(e), words.Printable),
			Flame:       chart.Flame(e.Flame, "where the time of "+caseName(c)+" goes"),
			Per:         words.Printable(e.Per), Launches: words.Count(e.Launches, "launch"),
			Commands: commands(e), Profiles: e.Profiles, ProfilesCommand: words.Printable(pprofCommand(e.Profiles)),
		}
		view.Temporary = slices.ContainsFunc(view.Commands, func(command fact) bool { return namesTemporaryPath(command.Text) })
		if c != explained[0] { // whose lines head the finding
			view.Lines = mapped(e.Lines, words.Printable)
		}
		if len(f) > 1 {
			view.Size = c.Size.String()
		}
		return view
	})
}

// otherDifferences gives the differences that the explanation's sentences do not repeat.
func otherDifferences(e *result.Explanation) []string {
	told := strings.ToLower(strings.Join(e.Lines, "\n"))
	return slices.DeleteFunc(slices.Clone(e.Differences), func(d string) bool { return strings.Contains(told, strings.ToLower(d)) })
}
