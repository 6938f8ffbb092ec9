package fabric_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// site is a folder that the real program is run in, on a cluster's head node or
// else on this machine.
type site struct {
	*testing.T
	*cluster.Cluster
	dir, hostfile string
	env           []string
}

func newCluster(t *testing.T, o cluster.Options) site {
	o.SSH = true
	c := cluster.Start(t, o)
	return site{T: t, Cluster: c, dir: t.TempDir(), hostfile: c.Hostfile()}
}

func newLocal(t *testing.T, hosts string) site {
	s := site{T: t, dir: t.TempDir(), hostfile: "hosts"}
	s.write("hosts", hosts)
	return s
}

func (s site) write(name, text string) string {
	s.Helper()
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		s.Fatal(err)
	}
	s.must(os.WriteFile(path, []byte(text), 0o755))
	return path
}

func (s site) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(text)
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) wiregauge(args ...string) testenv.Outcome {
	s.Helper()
	return testenv.Run(s, s.dir, s.env, append([]string{testenv.Bin(s, "wiregauge")}, args...)...)
}

// running is a fabric run in progress.
type running struct {
	site
	cmd    *exec.Cmd
	output *bytes.Buffer
	done   chan struct{}
}

func (s site) start(args ...string) running {
	s.Helper()
	pairs := []string{"--duration", "40ms", "--size", "64KiB"}
	if s.Cluster == nil {
		pairs = append(pairs, "--launcher", "local")
	}
	return s.launch(append(pairs, args...)...)
}

func (s site) launch(args ...string) running {
	s.Helper()
	argv := []string{testenv.Bin(s, "wiregauge"), "fabric", "run", "--hostfile", s.hostfile}
	if s.Cluster != nil {
		argv = s.Head.Argv(s.dir, argv...)
	}
	r := running{site: s, cmd: exec.Command(argv[0], append(argv[1:], args...)...), output: new(bytes.Buffer), done: make(chan struct{})}
	r.cmd.Dir, r.cmd.Env, r.cmd.Stdout, r.cmd.Stderr = s.dir, append(append(os.Environ(), "WIREGAUGE_LOCK_DIR="+s.dir), s.env...), r.output, r.output
	s.must(r.cmd.Start())
	go func() {
		_ = r.cmd.Wait()
		close(r.done)
	}()
	s.Cleanup(func() {
		_ = r.cmd.Process.Kill()
		<-r.done
	})
	return r
}

func (r running) ended() bool {
	select {
	case <-r.done:
		return true
	case <-time.After(5 * time.Millisecond):
		return false
	}
}

// rounds counts the lines of rounds in the journal.
func (s site) rounds() int {
	return strings.Count(s.read("wiregauge-out/fabric-journal.jsonl"), `"round":`)
}

func (r running) awaitRounds(n int) {
	r.Helper()
	for r.rounds() < n {
		if r.ended() {
			r.Fatalf("the run ended before round %d:\n%s", n, r.output)
		}
	}
}

// expect waits for the run, and checks its status and that it blames exactly
// these instances, each for a reason that holds the given text.
func (r running) expect(code int, blamed map[string]string) *result.Run {
	r.Helper()
	select {
	case <-r.done:
	case <-time.After(5 * time.Minute):
		r.Fatal("the run does not end")
	}
	run, err := report.Load(filepath.Join(r.dir, "wiregauge-out", "results.json"))
	// Real traffic on a busy machine can leave a doubt. The command's scripts test that with made-up figures.
	inDoubt := func(c result.Case) bool { return c.Instance == "in doubt" }
	if err == nil && code == 0 && slices.ContainsFunc(run.Cases, inDoubt) {
		code = 3
	}
	if got := r.cmd.ProcessState.ExitCode(); got != code || err != nil {
		r.Fatalf("exit %d, want %d; %v\n%s", got, code, err, r.output)
	}
	failed := slices.DeleteFunc(slices.Clone(run.Cases), func(c result.Case) bool { return inDoubt(c) || !c.Verdict.Failed() && c.Verdict != result.Error })
	unexpected := func(c result.Case) bool {
		return blamed[c.Instance] == "" || !strings.Contains(c.Reason, blamed[c.Instance])
	}
	if len(failed) != len(blamed) || slices.ContainsFunc(failed, unexpected) {
		r.Fatalf("want the blame on %q\n%s", blamed, r.output)
	}
	return run
}

func (s site) expectIdle() {
	s.Helper()
	if left := s.Leftovers(); len(left) > 0 {
		s.Errorf("left running: %q", left)
	}
}

func caseOf(run *result.Run, instance string) result.Case {
	return run.Cases[slices.IndexFunc(run.Cases, func(c result.Case) bool { return c.Instance == instance })]
}
