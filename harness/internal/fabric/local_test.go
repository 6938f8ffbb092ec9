package fabric_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestTopoAwareGivesSuperBenchsRounds(t *testing.T) {
	file := func(name string) string { return testenv.Data(t, "fabric", "ib_traffic_topo_aware_"+name) }
	expected, err := os.ReadFile(file("expected_config"))
	if err != nil {
		t.Fatal(err)
	}
	s := newLocal(t, "")
	plan := []string{"fabric", "plan", "--hostfile", file("hostfile"), "--pattern", "topo-aware", "--ibstat", file("ibstat.txt"), "--ibnetdiscover", file("ibnetdiscover.txt")}
	for flags, want := range map[string]string{
		"":                                    string(expected),
		"--min-dist 1 --max-dist 99999999999": string(expected),
		"--min-dist 3 --max-dist 5 --max-pairs 3": "0,2;1,3;6,8\n7,9\n",
	} {
		if out := s.wiregauge(append(plan, strings.Fields(flags)...)...); out.Code != 0 || out.Stdout != want {
			t.Errorf("%q: want\n%s%v", flags, want, out)
		}
	}
}

func TestTheCommandLine(t *testing.T) {
	s := newLocal(t, "a\r\na\r\nnode[1-3] slots=4 # three\r\n")
	s.write("config", "\ufeff0,1;2,3;1,2\r\n\r\n3,0\r\n")
	s.write("bad", "0,1\r\n2,2\r\n")
	s.write("one", "localhost\nlocalhost\n")
	for line, want := range map[string]struct {
		code int
		text string
	}{
		"plan":                               {0, "0,3;1,2\n0,1;2,3\n0,2;3,1\n"},
		"plan --config config --max-pairs 2": {0, "0,1;2,3\n1,2\n3,0\n"},
		"plan --config config --max-pairs 3 --device a,b": {0, "0,1\n2,3\n1,2\n3,0\n"},
		"plan --config bad":                    {2, "bad:2: host 2 is paired with itself"},
		"plan --config absent":                 {2, "absent: no such file"},
		"plan --hostfile one":                  {2, "localhost is the only host"},
		"plan --pattern ring":                  {2, `unknown pattern "ring"`},
		"plan --pattern topo-aware":            {2, "needs --ibnetdiscover"},
		"plan --max-pairs -1":                  {2, "negative"},
		"plan --device all --max-pairs 4":      {2, "list them"},
		"run --launcher local --test put":      {2, `unknown test "put"`},
		"run --launcher local --threshold 10":  {2, "write 10%"},
		"run --launcher local --timeout 1s":    {2, "leaves no time"},
		"plan --routes absent":                 {2, "needs --ibnetdiscover"},
		"run --min-link-share 93":              {2, "not a percentage"},
		"run --group-size 2":                   {2, "needs a command"},
		"run -- mpirun osu_allreduce":          {2, "must say where it runs"},
		"run --group-size 4 -- mpirun {hosts}": {2, "from 2 to 3"},
		"run --device all -- mpirun {hosts}":   {2, "--device is for pairs"},
		"run --launcher telnet":                {2, "unknown launcher"},
	} {
		command, flags, _ := strings.Cut(line, " ")
		out := s.wiregauge(append([]string{"fabric", command, "--hostfile", "hosts"}, strings.Fields(flags)...)...)
		if out.Code != want.code || want.code == 0 && out.Stdout != want.text || want.code != 0 && (out.Stdout != "" || !strings.Contains(out.Stderr, want.text)) {
			t.Errorf("%s: want %v, got %v", line, want, out)
		}
	}
}

func TestTheEnginesLatencyAndBothWaysAtOnce(t *testing.T) {
	run := newLocal(t, "n[1-3]").start("--test", "put_lat,am_bw", "--bidirectional", "--size", "64", "--budget", "1ms").expect(0, nil)
	for i, want := range []string{"fabric/put_lat/64 latency", "fabric/am_bw/bidirectional/64 bandwidth"} {
		if m := run.HeatMaps[i]; m.Title != want || len(m.Cells) != 6 || m.Median <= 0 {
			t.Errorf("want %s, got %+v", want, m)
		}
	}
}

// standIn takes the place of a perftest program, since these machines have no
// RDMA adapter. It notes its arguments, and prints $SPEED MiB/s.
const standIn = `#!/bin/sh
[ "$1" != --version ] || { echo "Version: 6.06"; exit 1; }
echo "$*" >>calls
case "$*" in *127.0.0.1) ;; *) exit 0 ;; esac
[ "$SPEED" != hang ] || { echo $$ >>pids; exec sleep 600; }
[ "$SPEED" != fail ] || { echo " Couldn't connect to 127.0.0.1:18515" >&2; exit 1; }
echo " #bytes     #iterations    BW peak[MB/sec]    BW average[MB/sec]   MsgRate[Mpps]"
echo " 65536      5000             0.00               $SPEED               0.160000"
echo "---------------------------------------------------------------------------------------"
`

func withPerftest(t *testing.T, hosts string) (site, func(speed string, args ...string) running) {
	s := newLocal(t, hosts)
	s.write("build/bin/ib_read_bw", standIn)
	return s, func(speed string, args ...string) running {
		s.env = []string{"SPEED=" + speed}
		return s.start(append([]string{"--test", "ib_read_bw", "--candidate", "build"}, args...)...)
	}
}

func TestTheFleetIsJudgedAgainstItsBaseline(t *testing.T) {
	s, start := withPerftest(t, "n[1-4]")
	start("10000.00", "--require-baseline").expect(3, map[string]string{"fleet": "there is no baseline store"})
	first := start("10000.00").expect(0, nil)
	if fleet := caseOf(first, "fleet"); fleet.Verdict != result.NoBaseline || fleet.Value != 10000<<20 {
		t.Fatalf("%+v", fleet)
	}
	_, advice, _ := strings.Cut(caseOf(first, "fleet").Reason, "run: ")
	path := "PATH=" + filepath.Dir(testenv.Bin(t, "wiregauge")) + ":" + os.Getenv("PATH")
	if out := testenv.Run(t, s.dir, []string{path}, "sh", "-c", advice); out.Code != 0 {
		t.Fatalf("%s: %v", advice, out)
	}
	// One baseline serves every pattern.
	if run := start("9950.00", "--pattern", "quick", "--max-pairs", "1").expect(0, nil); run.Count()[result.Pass] != 5 {
		t.Errorf("%v", run.Count())
	}
	// A finished run is not resumed, or its figures would stand for today's.
	start("9950.00").expect(0, nil)
	start("5000.00", "--resume").expect(1, map[string]string{"fleet": "the whole fleet is slower than its baseline"})
	if out := s.wiregauge("baseline", "accept", "--reason", "slower cables", "--all"); out.Code != 0 {
		t.Fatal(out)
	}
	start("5000.00").expect(0, nil)
}

func TestPerftestGetsItsFlags(t *testing.T) {
	s, start := withPerftest(t, "a\nb")
	run := start("100.00", "--bidirectional", "--test-args", "-x 3", "--device", "lo", "--budget", "1ns").expect(0, nil)
	want := regexp.MustCompile(`^-p (\d+) -s 65536 -F -D 1 -b -d lo -x 3\n-p (\d+) -s 65536 -F -D 1 -b -d lo -x 3 127.0.0.1\n$`)
	if ports := want.FindStringSubmatch(s.read("calls")); ports == nil || ports[1] != ports[2] {
		t.Errorf("calls:\n%s", s.read("calls"))
	}
	if p := run.Programs[0]; p.Version != "6.06" || !strings.HasSuffix(p.Path, "build/bin/ib_read_bw") {
		t.Errorf("%+v", p)
	}
	if c := caseOf(run, "a"); c.Verdict != result.Inconclusive {
		t.Errorf("two hosts with no baseline: %+v", c)
	}
}

func TestATestThatNeverWorksIsOneError(t *testing.T) {
	s, start := withPerftest(t, "n[1-4]")
	start("fail").expect(3, map[string]string{"fleet": "Couldn't connect"})
	start("hang", "--timeout", "1100ms", "--config", s.write("config", "0,1;0,2;0,3"), "--one-way").
		expect(3, map[string]string{"fleet": "timed out after 1.1s"})
	pids := strings.Fields(s.read("pids"))
	if slices.ContainsFunc(pids, func(pid string) bool { _, err := os.Stat("/proc/" + pid); return err == nil }) {
		t.Errorf("some of %v still run", pids)
	}
}
