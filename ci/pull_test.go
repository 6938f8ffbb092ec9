package ci_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
)

// project has benchmarks that print a count, and a branch named pull. Its gate
// has the flags of the shipped jobs, paired or against a store.
type project struct {
	*gitrepo.Repo
	store string // "" for the paired gate
}

// eachGate runs a test for both kinds of gate.
func eachGate(t *testing.T, test func(*testing.T, project)) {
	for _, kind := range []string{"paired", "stored"} {
		t.Run(kind, func(t *testing.T) {
			p := newProject(t)
			if kind == "stored" {
				p.store = filepath.Join(t.TempDir(), "baselines.db")
				p.refresh(t)
			}
			test(t, p)
		})
	}
}

// onPath puts a wiregauge on the PATH that explains nothing, since profiling would take most of a job's time.
func onPath(t *testing.T) {
	bin := t.TempDir()
	wrapper := fmt.Sprintf("#!/bin/sh\nif [ $1 = check ]; then set -- \"$@\" --no-explain; fi\nexec %s \"$@\"\n", shellquote.Join(testenv.Bin(t, "wiregauge")))
	if err := os.WriteFile(filepath.Join(bin, "wiregauge"), []byte(wrapper), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func newProject(t *testing.T) project {
	onPath(t)
	p := project{Repo: gitrepo.New(t)}
	p.Write("perf.yaml", "version: 1\ntests:\n")
	p.Write(".gitignore", "wiregauge-out\n")
	p.add(t, "send")
	p.Commit("Start")
	p.Git("branch", "pull")
	return p
}

func (p project) add(t *testing.T, name string) {
	p.Write(name, "#!/bin/sh\necho \"copies: $((10 * ${1:-1}))\"\n")
	expect(t, testenv.Run(t, p.Dir, nil, "chmod", "+x", name), 0)
	p.Write("perf.yaml", p.Read("perf.yaml")+fmt.Sprintf(
		"  - name: %s\n    command: ['{prefix}/%[1]s']\n    extract: [{metric: copies, pattern: 'copies: (\\d+)', unit: count, better: lower}]\n", name))
}

func (p project) refresh(t *testing.T) {
	if p.store != "" {
		expect(t, testenv.Run(t, p.Dir, nil, "wiregauge", "baseline", "refresh", "--reason", "test", "--suite", "perf.yaml", "--candidate", ".", "--db", p.store, "--budget", "1s"), 0)
	}
}

// gate checks the pull request as Jenkins has it, and gives its summary.
func (p project) gate(t *testing.T, code int, says ...string) (summary string) {
	t.Helper()
	agent := p.Fetch(t, "+refs/heads/pull:refs/remotes/origin/PR-7", "+refs/heads/main:refs/remotes/origin/main")
	flags := []string{"--build", "cp -R * {prefix}"}
	if p.store != "" {
		flags = []string{"--candidate", ".", "--db", p.store}
	}
	expect(t, testenv.Run(t, agent.Dir, strings.Fields("BUILD_NUMBER=3 CHANGE_ID=7 CHANGE_TARGET=main"),
		append(strings.Fields("wiregauge check --suite perf.yaml"), flags...)...), code, says...)
	return agent.Read("wiregauge-out/summary.md")
}

var (
	againLine  = regexp.MustCompile(`wiregauge check .*`)
	waiverLine = regexp.MustCompile(`Wiregauge-Waive: .* --`)
)

func TestBenchmarkAddedOnTheTarget(t *testing.T) {
	eachGate(t, func(t *testing.T, p project) {
		p.add(t, "receive")
		p.Commit("Measure receiving too")
		p.refresh(t)
		p.Git("checkout", "-q", "pull")
		p.Commit("Change the docs")
		p.gate(t, 0, "no-baseline")
	})
}

func TestModeAddedOnTheTarget(t *testing.T) {
	p := newProject(t)
	p.Replace("send", "echo", `[ $# = 0 ] || exit 2; echo`)
	p.Commit("Refuse unknown options")
	p.Git("branch", "-f", "pull")
	p.add(t, "receive")
	p.Replace("perf.yaml", "receive']", "send', '2']")
	p.Replace("send", "$# = 0", "$# -le 1")
	p.Commit("Measure in another mode")
	p.Git("checkout", "-q", "pull")
	p.Commit("Change the docs")
	p.gate(t, 0, "rebase to have it measured")
}

func TestRenamedBenchmarkPassesWithTheWaiverThatIsOffered(t *testing.T) {
	eachGate(t, func(t *testing.T, p project) {
		p.add(t, "receive")
		p.Commit("Measure receiving too")
		p.refresh(t)
		p.Git("checkout", "-qB", "pull")
		p.Git("mv", "send", "transmit")
		p.Write("perf.yaml", strings.ReplaceAll(p.Read("perf.yaml"), "send", "transmit"))
		p.Commit("Rename a benchmark")
		p.Commit("Explain\n\n" + waiverLine.FindString(p.gate(t, 3)) + " renamed")
		p.gate(t, 0, "renamed")
	})
}

// The case is one that the suite lacked when the author's branch began.
func TestAgainWorksInTheAuthorsClone(t *testing.T) {
	p := newProject(t)
	p.Replace("perf.yaml", "send']", "send', '{size}']\n    sizes: [8]")
	p.Commit("Measure at a size")
	p.Git("checkout", "-q", "pull")
	p.Replace("send", "10", "20")
	p.Commit("Copy twice")
	again := againLine.FindString(p.gate(t, 1))
	expect(t, testenv.Run(t, p.Clone(t).Dir, nil, "sh", "-c", again), 1, "send/8")
}
