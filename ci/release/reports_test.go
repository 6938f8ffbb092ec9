package release_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jstemmer/go-junit-report/v2/junit"
)

// fixed is a suite whose commands print the same figures every time: 100 ns, or
// what the build's prefix holds.
const fixed = `version: 1
relax: {sandybridge: off, far-socket: off}
tests:
  - name: codec.v2
    command: [sh, -c, "echo BenchmarkEncode-2 1000 $(cat {prefix}/ns) ns/op 16 B/op 1 allocs/op; echo BenchmarkDecode-2 1000 50 ns/op"]
    limits: {latency: {max: 1us}}
  - name: sweep
    command: [printf, "# OSU MPI Bandwidth Test v7.1\n# Size Bandwidth (MB/s)\n{size} 2500.25\n"]
    sizes: [8, 4KiB]
    env: {UCX_TLS: shm}
  - name: crash
    command: [sh, -c, "kill -SEGV $$"]
  - name: absent
    engine: {test: put_bw, transport: verbs, sizes: [64]}
    device: no_such_adapter
`

func withBuilds(t *testing.T) folder {
	f := newFolder(t, map[string]string{
		"s.yaml":  fixed,
		"osu.log": "# OSU MPI Latency Test v7.1\n# Size Latency (us)\n8 1.25\n16 1.50\n",
		"bad.yml": "tests: [{name: a, comand: [x]}]\n",
	})
	f.must("sh", "-c", "for ns in 100 200 5000; do mkdir $ns; echo $ns >$ns/ns; done")
	return f
}

// keys lists the paths of a JSON value, with the type that each holds.
func keys(path string, value any, into map[string]bool) map[string]bool {
	switch v := value.(type) {
	case map[string]any:
		for key, inner := range v {
			keys(path+"."+key, inner, into)
		}
	case []any:
		for _, inner := range v {
			keys(path+"[]", inner, into)
		}
	}
	if value != nil {
		into[fmt.Sprintf("%s %T", path, value)] = true
	}
	into[path] = true
	return into
}

// incidental keys are there only if the machine was busy, or something is worth a remark.
var incidental = []string{"warnings", ".load", "budget_needed", "probe_before", "probe_after", "libraries", "evidence"}

type reportedCase struct {
	ID, Instance, Metric, Unit, Verdict, Compared, Params string
}

// reported is what a job reads of a run.
type reported struct {
	Exit   int
	Schema int
	Cases  []reportedCase
	JUnit  []string
}

func (f folder) check(program string, args ...string) (r reported, jsonKeys map[string]bool) {
	f.t.Helper()
	out := f.run(append([]string{program, "check"}, args...)...)
	if r.Exit = out.Code; r.Exit == 2 {
		return r, nil
	}
	var whole any
	var suites junit.Testsuites
	text := f.read("wiregauge-out/results.json")
	for _, err := range []error{json.Unmarshal(text, &r), json.Unmarshal(text, &whole), xml.Unmarshal(f.read("wiregauge-out/junit.xml"), &suites)} {
		if err != nil {
			f.t.Fatal(err)
		}
	}
	for _, c := range suites.Suites[0].Testcases {
		r.JUnit = append(r.JUnit, fmt.Sprint(suites.Suites[0].Name, "|", c.Classname, "|", c.Name, "|", c.Failure != nil, c.Error != nil, c.Skipped != nil))
	}
	return r, keys("", whole, make(map[string]bool))
}

func TestAJobReadsTheSameReports(t *testing.T) {
	old, today := programs(t, "wiregauge")
	f := withBuilds(t)
	f.must(old, "baseline", "refresh", "--reason", "first", "--results", "osu.log")
	for _, c := range []struct {
		args string
		exit int
	}{
		{"--suite s.yaml --base 100 --candidate 100 --filter codec|sweep", 0},
		{"--suite s.yaml --base 100 --candidate 200 --filter codec|crash", 1},
		{"--suite s.yaml --candidate 5000 --filter codec", 1},
		{"--suite s.yaml --candidate 100 --filter crash", 3},
		{"--suite s.yaml --candidate 100 --filter sweep --require-baseline", 3},
		{"--results osu.log --require-baseline", 0},
		{"--suite bad.yml", 2},
	} {
		was, hadKeys := f.check(old, strings.Fields(c.args)...)
		is, hasKeys := f.check(today, strings.Fields(c.args)...)
		if diff := cmp.Diff(was, is); diff != "" || is.Exit != c.exit {
			t.Errorf("check %s exits %d, want %d (-release +today):\n%s", c.args, is.Exit, c.exit, diff)
		}
		for key := range hadKeys {
			if !hasKeys[key] && !slices.ContainsFunc(incidental, func(part string) bool { return strings.Contains(key, part) }) {
				t.Errorf("check %s: results.json has lost %s", c.args, key)
			}
		}
	}
}

// With an unknown filter, check reads the suite and then lists its first ids.
func TestReleasedSuitesAreRead(t *testing.T) {
	_, today := programs(t, "wiregauge")
	suites, _ := filepath.Glob(filepath.Join(releaseDir, "ci", "suites", "*.yaml"))
	if len(suites) != 6 {
		t.Fatalf("the release has the suites %q", suites)
	}
	f := newFolder(t, nil)
	for _, suite := range append(suites, filepath.Join(releaseDir, "ci", "default.yaml")) {
		if out := f.run(today, "check", "--suite", suite, "--candidate", ".", "--filter", "^none$"); !strings.Contains(out.Stderr, "matches no case") {
			t.Errorf("%s: %v", suite, out)
		}
	}
}
