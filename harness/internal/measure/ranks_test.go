package measure_test

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jstemmer/go-junit-report/v2/junit"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
)

// checkRails runs a suite from the cluster's head, and gives each JUnit case's outcome by its id.
func checkRails(t *testing.T, c *cluster.Cluster, suite string) (testenv.Outcome, map[string]string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "suite.yaml"), []byte(suite), 0o644); err != nil {
		t.Fatal(err)
	}
	out := c.Head.Run(t, dir, []string{"WIREGAUGE_LOCK_DIR=" + dir}, "wiregauge", "check", "--suite", "suite.yaml", "--budget", "5m")
	text, _ := os.ReadFile(filepath.Join(dir, "wiregauge-out", "junit.xml"))
	var report junit.Testsuites
	if err := xml.Unmarshal(text, &report); err != nil {
		t.Fatalf("%v: %v", err, out)
	}
	cases := map[string]string{}
	for _, s := range report.Suites {
		for _, tc := range s.Testcases {
			id, _, _ := strings.Cut(tc.Name, " ")
			switch {
			case tc.Skipped != nil:
				cases[id] = "skipped"
			case tc.Failure != nil:
				cases[id] = "failure"
			case tc.Error != nil:
				cases[id] = "error"
			default:
				cases[id] = "pass"
			}
		}
	}
	if left := c.Leftovers(); left != nil {
		t.Errorf("still running: %q", left)
	}
	return out, cases
}

func TestAllToAllAcrossHosts(t *testing.T) {
	testenv.Need(t, "mpirun.mpich", "mpich")
	bin := filepath.Dir(testenv.Bin(t, "wiregauge"))
	c := cluster.Start(t, cluster.Options{Hosts: 3, Rails: 2, SSH: true, Path: []string{bin}})
	shipped, err := os.ReadFile(filepath.Join(testenv.Root(), "ci", "suites", "rails.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	out, got := checkRails(t, c, strings.ReplaceAll(string(shipped), "# hosts:", "hosts:")+`
  - name: flipped
    engine: {test: alltoall, rails: [eth0, eth1], args: [--inject, flipped-byte, -n, "2"]}
    hosts: [node0, node1, node2]
  - name: stuck
    command: [mpirun.mpich, -hosts, "node0,node1,node2", wiregauge-engine, -t, alltoall, --rails, "eth0,eth1",
              --inject, stuck-selector, -n, "2", --json]
  - name: lost
    engine: {test: alltoall}
    hosts: [node0, node1, nowhere]
`)
	want := map[string]string{"lost": "error"}
	for test, layers := range map[string][3]string{
		"rails/one":         {"pass", "skipped", "skipped"},
		"rails/round-robin": {"pass", "pass", "pass"},
		"rails/random":      {"pass", "pass", "pass"},
		"flipped":           {"failure", "pass", "pass"},
		"stuck":             {"pass", "failure", "failure"},
	} {
		want[test+"/data"], want[test+"/selection"], want[test+"/issue"] = layers[0], layers[1], layers[2]
	}
	if diff := cmp.Diff(want, got); diff != "" || out.Code != 1 {
		t.Errorf("%s\n%v", diff, out)
	}
	for _, says := range []string{"rank 2 to rank 0", "the rank on nowhere"} {
		if !strings.Contains(out.Stdout, says) {
			t.Errorf("want %q in %v", says, out)
		}
	}
}
