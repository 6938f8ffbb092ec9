package report

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// builds says in a line for each side what was measured: the software that gave its
// version, and where the build came from.
func builds(run *View) (facts []fact) {
	for _, side := range grouped(run.Programs, func(p result.Program) string { return p.Role }) {
		role := side[0].Role
		facts = append(facts, fact{Label: role, Text: join(", ", words.List(software(run, side), 3), origin(run, role))})
	}
	slices.SortStableFunc(facts, func(a, b fact) int { return cmp.Compare(a.Label, b.Label) })
	return facts
}

// software names one library of each version that is known, since a stack's libraries
// share theirs. With none, it names the programs and the build's own libraries.
func software(run *View, programs []result.Program) []string {
	var versions, versioned, files, own []string
	for _, p := range programs {
		files = append(files, join(" ", filepath.Base(p.Path), p.Version))
		for _, library := range p.Libraries {
			if library.Version != "" && !slices.Contains(versions, library.Version) {
				versions, versioned = append(versions, library.Version), append(versioned, release(library))
			}
			if slices.ContainsFunc(run.Prefixes, func(at result.Prefix) bool {
				return at.Role == p.Role && strings.HasPrefix(library.Path, shownPath(at)+"/")
			}) {
				own = append(own, filepath.Base(library.Path))
			}
		}
	}
	if versioned != nil {
		return versioned
	}
	return mapped(grouped(append(files, own...), func(name string) string { return name }), func(same []string) string { return same[0] })
}

// release gives "libucp 1.22.0", or a version that has its own name, as "Open MPI 4.1.4" does.
func release(library record.Library) string {
	if strings.Contains(library.Version, " ") {
		return library.Version
	}
	stem, _, _ := strings.Cut(filepath.Base(library.Path), ".so")
	return stem + " " + library.Version
}

func origin(run *View, role string) string {
	i := slices.IndexFunc(run.Prefixes, func(p result.Prefix) bool { return p.Role == role })
	switch {
	case i < 0:
		return ""
	case run.Prefixes[i].Temporary:
		return run.Prefixes[i].Origin
	}
	return "in " + run.Prefixes[i].Path
}

// briefMachine gives the machine and the placement in a line, and every rule that held,
// so that no limit is relaxed in silence.
func briefMachine(run *View) []fact {
	m := run.Machine
	return append([]fact{{Label: "machine", Text: join("; ", join(", ", m.Model, m.Microarch), optional("placement %s", placementText(m)))}}, ruleFacts(m)...)
}

func placementText(m result.Machine) string {
	return join(", ", m.Placement, optional("CPUs %s", strings.Join(mapped(m.CPUs, strconv.Itoa), " and ")))
}

func ruleFacts(m result.Machine) []fact { return labelled("rule", mapped(m.Rules, ruleText)) }

// machineAndBuild says in full where and on what the run was made.
func machineAndBuild(run *View) []fact {
	m, s := run.Machine, run.Source
	var sockets string
	if m.Sockets > 0 {
		sockets = words.Count(m.Sockets, "socket")
	}
	facts := slices.Concat([]fact{
		{Label: "machine", Text: join(", ", m.Host, m.Model, m.Microarch, sockets, optional("kernel %s", m.Kernel))},
		{Label: "class", Text: m.Class},
		{Label: "placement", Text: placementText(m)},
	}, ruleFacts(m), []fact{{Label: "suite", Text: run.Suite}, {Label: "source", Text: sourceText(s)}}, builds(run))
	for _, w := range s.Waivers {
		cases := strings.Join(w.Cases, ", ")
		if w.UpTo > 0 {
			cases += " up to " + words.ExactPercent(w.UpTo)
		}
		excuse := result.Excuse{Kind: cases, Author: w.Author, Reason: w.Reason, Commit: w.Commit}
		facts = append(facts, fact{Label: "waiver", Text: excuseText(&excuse)})
	}
	return printableFacts(append(facts, link("build", s.BuildURL), link("report", s.ReportURL)))
}

// programs lists every program that ran, with the libraries that it loaded.
func programs(run *View) (facts []fact) {
	for _, p := range run.Programs {
		facts = append(facts, fact{Label: p.Role, Text: fileText(p.Path, p.Version, p.BuildID)})
		for _, lib := range p.Libraries {
			facts = append(facts, fact{Text: "loads " + fileText(lib.Path, lib.Version, lib.BuildID)})
		}
	}
	return printableFacts(facts)
}

func link(label, address string) fact {
	return fact{label, address, strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")}
}

func printableFacts(facts []fact) []fact {
	facts = slices.DeleteFunc(facts, func(f fact) bool { return f.Text == "" })
	return mapped(facts, func(f fact) fact { return fact{words.Printable(f.Label), words.Printable(f.Text), f.Link} })
}

func sourceText(s result.Source) string {
	var shallow string
	if s.Shallow {
		shallow = "shallow clone"
	}
	return join(", ", join(" on ", words.ShortID(s.Commit), s.Branch),
		join(" ", optional("pull request %s", s.PullRequest), optional("into %s", s.Target)),
		optional("merge base %s", words.ShortID(s.MergeBase)), shallow)
}

func fileText(path, version, buildID string) string {
	return path + optional(" (%s)", join(", ", version, optional("build id %s", words.ShortID(buildID))))
}
