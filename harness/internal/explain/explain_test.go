package explain_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// slowed is a repository whose working tree has each message go through a slow
// function and a system call, whose own lines it does not edit, with both builds in it.
func slowed(t *testing.T) *gitrepo.Repo {
	t.Helper()
	testenv.Need(t, "cc", "gcc")
	repo := gitrepo.New(t)
	if err := os.CopyFS(repo.Dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	repo.Write("suite.yaml", "version: 1\ntests:\n  - {name: codec, command: ['{prefix}/bin/bench']}\n")
	repo.Commit("Add a codec")
	build := func(prefix string) {
		shell(t, repo.Dir, `mkdir -p "$0/bin" "$0/lib" && cc -O2 -g -shared -fPIC -o "$0/lib/libcodec.so" codec.c &&
			cc -O2 -g -o "$0/bin/bench" bench.c -L"$0/lib" -lcodec`, prefix)
	}
	build("base")
	repo.Replace("codec.c", "	mix(size);", "	mix(size);\n	verify(size);\n	note_parent();")
	build("candidate")
	return repo
}

func shell(t *testing.T, dir string, script ...string) {
	t.Helper()
	if out := testenv.Run(t, dir, nil, append([]string{"sh", "-c"}, script...)...); out.Code != 0 {
		t.Fatal(out)
	}
}

func results(t *testing.T, dir string) (run result.Run) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "wiregauge-out", "results.json"))
	if err == nil {
		err = json.Unmarshal(text, &run)
	}
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func wantAll(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("no %s in:\n%s", pattern, text)
		}
	}
}

var pairFlags = []string{"--suite", "suite.yaml", "--base", "base", "--candidate", "candidate", "--base-ref", "main"}

func TestARegressionIsTracedToItsFunctionAndItsSystemCall(t *testing.T) {
	repo := slowed(t)
	dir := repo.Dir
	// A second test of the same name, which did not change, is not the one to profile.
	repo.Write("suite.yaml", `version: 1
tests:
  - {name: codec, command: [sh, -c, 'echo BenchmarkIdle 1 5 ns/op', '{size}'], sizes: [1]}
  - {name: codec, command: ['{prefix}/bin/bench', '{size}'], sizes: [2]}
`)
	// Without its capabilities, root may sample and trace no more than anyone.
	argv := append([]string{testenv.Bin(t, "wiregauge"), "check"}, pairFlags...)
	if os.Geteuid() == 0 {
		argv = append([]string{testenv.Need(t, "setpriv", "util-linux"), "--bounding-set=-all", "--inh-caps=-all"}, argv...)
	}
	out := testenv.Run(t, dir, nil, argv...)
	e := results(t, dir).Cases[1].Explanation
	if out.Code != result.ExitFailed || e == nil {
		t.Fatal(out)
	}
	if e.Flame == nil {
		testenv.Missing(t, strings.Join(e.Hints, " "))
	}
	wantAll(t, out.Stdout,
		`audit \(libcodec.so, codec.c:1[45].*: about .* more a message, \d+% of the slowdown, reached from encode \(codec.c:32, touched by this change\)`,
		`getppid: 0 -> .*, called from encode \(libcodec.so, codec.c:33, touched by this change\)`)
	if slices.ContainsFunc(e.Functions, func(fn result.Function) bool { return fn.Name == "mix" }) {
		t.Errorf("an innocent function is named: %+v", e.Functions)
	}

	file, err := os.ReadFile(filepath.Join(dir, "wiregauge-out", e.Profiles.Candidate))
	if err != nil {
		t.Fatal(err)
	}
	saved, err := profile.ParseData(file)
	if err != nil || !slices.ContainsFunc(saved.Function, func(fn *profile.Function) bool { return fn.Name == "audit" }) {
		t.Errorf("the profile lacks audit: %v\n%v", err, saved)
	}
	wantAll(t, testenv.Run(t, "", nil, "sh", "-c", e.Commands.Candidate[0]).Stdout, `"latency"`)

	again := testenv.Run(t, dir, nil, append(argv, "--no-explain")...)
	if _, err := os.Stat(filepath.Join(dir, "wiregauge-out", e.Profiles.Candidate)); err == nil || again.Code != out.Code || strings.Contains(again.Stdout, "why:") {
		t.Errorf("with --no-explain, the old profile is left, or more than the explanation changed: %v", again)
	}
}

func TestWhereSamplingIsForbiddenTheRestIsGiven(t *testing.T) {
	dir := slowed(t).Dir
	shell(t, dir, "cc -o forbid forbid.c")
	out := testenv.Run(t, dir, nil, append([]string{"./forbid", testenv.Bin(t, "wiregauge"), "explain", "--candidate-env", "CODEC_MODE=strict"}, pairFlags...)...)
	if out.Code != result.ExitOK {
		t.Fatal(out)
	}
	wantAll(t, out.Stdout, `getppid: 0 -> `, `CODEC_MODE is now strict, was not set`, `perf_event_paranoid`)
}

func TestAStrippedLibraryIsNamedUnderMpirun(t *testing.T) {
	repo := slowed(t)
	shell(t, repo.Dir, "strip base/lib/* candidate/lib/*")
	repo.Write("suite.yaml", fmt.Sprintf("version: 1\ntests:\n  - {name: codec, command: [%q, -n, 1, '{prefix}/bin/bench'], env: {LD_LIBRARY_PATH: '{prefix}/lib'}}\n",
		testenv.Need(t, "mpirun.mpich", "mpich")))
	out := testenv.Run(t, repo.Dir, nil, append([]string{testenv.Bin(t, "wiregauge"), "explain"}, pairFlags...)...)
	if e := results(t, repo.Dir).Cases[0].Explanation; e != nil && e.Flame == nil {
		testenv.Missing(t, strings.Join(e.Hints, " "))
	}
	wantAll(t, out.Stdout, `why: Unnamed code in libcodec.so: `, `getppid: 0 -> `, `libcodec.so is stripped`)
}

func TestBothEndsOfAnEngineTestAreSampledOnTheirOwnHosts(t *testing.T) {
	program := testenv.Bin(t, "wiregauge")
	hosts := cluster.Start(t, cluster.Options{Hosts: 2, SSH: true, Path: []string{filepath.Dir(program)}})
	dir := t.TempDir()
	suite := "version: 1\ntests:\n  - {name: tcp, engine: {test: am_lat, transport: tcp, sizes: [8]}, hosts: [node0, node1]}\n"
	if err := os.WriteFile(filepath.Join(dir, "suite.yaml"), []byte(suite), 0o644); err != nil {
		t.Fatal(err)
	}
	out := hosts.Head.Run(t, dir, nil, program, "explain", "--suite", "suite.yaml", "--candidate-env", "UNUSED=1", "--budget", "2s")
	e := results(t, dir).Cases[0].Explanation
	if out.Code != result.ExitOK || e == nil {
		t.Fatal(out)
	}
	if e.Flame == nil {
		testenv.Missing(t, strings.Join(e.Hints, " "))
	}
	if ends := e.Flame.Calls; len(ends) != 2 || ends[0].Name != "client" || ends[1].Name != "server" {
		t.Errorf("the flame graph does not stand on a client and a server: %v", out)
	}
	wantAll(t, out.Stdout, `UNUSED is now 1`)
	wantAll(t, strings.Join(e.Commands.Base, "\n"), ` & # on node0`)
	wantAll(t, strings.Join(e.Commands.Candidate, "\n"), `env UNUSED=1 .* # on node1`)
}

func TestAMovedProtocolSwitchIsNotedInAGreenRun(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	dir := t.TempDir()
	suite := "version: 1\nthreshold: 90%\ntests:\n  - {name: tag, command: ['{prefix}/bin/ucx_perftest', -l, -t, tag_lat, -n, '100'], env: {UCX_TLS: self}}\n"
	if err := os.WriteFile(filepath.Join(dir, "suite.yaml"), []byte(suite), 0o644); err != nil {
		t.Fatal(err)
	}
	out := testenv.Run(t, dir, nil, testenv.Bin(t, "wiregauge"), "check", "--suite", "suite.yaml", "--candidate", testenv.NewUCX(t), "--budget", "1s",
		"--base-env", "UCX_RNDV_THRESH=128k", "--candidate-env", "UCX_RNDV_THRESH=5029")
	if out.Code == result.ExitFailed {
		t.Fatal(out)
	}
	wantAll(t, strings.Join(results(t, dir).Notes, "\n"), `rendezvous now starts at 5,029 B, was 128 KiB \(in tag\)`)
}
