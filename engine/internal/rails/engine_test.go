package rails

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/engine/record"
)

func records(t *testing.T, out testenv.Outcome) (found []record.Record) {
	t.Helper()
	for decoder := json.NewDecoder(strings.NewReader(out.Stdout)); decoder.More(); {
		var r record.Record
		if err := decoder.Decode(&r); err != nil {
			t.Fatalf("%v: %v", err, out)
		}
		found = append(found, r)
	}
	return found
}

// outcome is what a run of alltoall must come to.
type outcome struct {
	code   int
	layers string // the statuses of data, selection and issue
	says   string
}

func (want outcome) check(t *testing.T, out testenv.Outcome) {
	t.Helper()
	var layers []string
	for i, r := range records(t, out) {
		if r.Row != []string{"data", "selection", "issue"}[i%3] || r.Metric != record.Faults || (r.Value > 0) != (r.Status == record.Corrupt) {
			t.Errorf("record %d is %+v", i, r)
		}
		layers = append(layers, string(r.Status))
	}
	if out.Code != want.code || strings.Join(layers, " ") != want.layers || !strings.Contains(out.Stdout+out.Stderr, want.says) {
		t.Errorf("want %+v, got %v", want, out)
	}
}

func TestOnOneHost(t *testing.T) {
	engine := testenv.Bin(t, "wiregauge-engine")
	for flags, want := range map[string]outcome{
		"--ranks 5":                               {0, "verified skipped skipped", "nothing to balance"},
		"-s 1,1000 -n 600":                        {0, "verified skipped skipped", "2400 puts"},
		"--rails lo,lo --policy random":           {1, "verified verified corrupt", "leave by one interface, lo"},
		"--rails lo,lo --policy random -s 8 -n 4": {1, "verified skipped corrupt", "too few"},
		"--rails lo,nosuch0":                      {3, "skipped skipped skipped", "no rail nosuch0"},
		"--rails lo,":                             {2, "", "needs a name"},
		"--ranks 1":                               {2, "", "2 to 1024 ranks"},
		"--ranks 100000":                          {2, "", "at most 64"},
		"--sizes 1GiB":                            {2, "", "64 MiB"},
		"-x shm":                                  {2, "", "tcp or verbs"},
		"-t put_lat --rails lo":                   {2, "", "they can carry put_bw"},
		"-t put_bw --rails lo -x verbs":           {2, "", "lo is not a verbs rail"},
		"-t put_bw --policy random":               {2, "", "name them with --rails"},
	} {
		t.Run(flags, func(t *testing.T) {
			want.check(t, testenv.Run(t, "", nil, append([]string{engine, "-l", "-t", "alltoall", "--json"}, strings.Fields(flags)...)...))
		})
	}
}

// site is a cluster whose hosts have three rails.
type site struct{ *cluster.Cluster }

func newSite(t *testing.T, hosts int, ssh bool) site {
	t.Helper()
	bin := filepath.Dir(testenv.Bin(t, "wiregauge-engine"))
	return site{cluster.Start(t, cluster.Options{Hosts: hosts, Rails: 3, SSH: ssh, Path: []string{bin}})}
}

// client starts a server on every host but the first, and gives the first one's command line.
func (s site) client(t *testing.T, flags string, serverFlags ...string) []string {
	t.Helper()
	for _, h := range s.Hosts[1:] {
		server := h.Command("", append([]string{"wiregauge-engine"}, serverFlags...)...)
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { stop(h, server) })
	}
	return strings.Fields("wiregauge-engine --json --connect-timeout 1m " + flags + " " + strings.Join(s.Names()[1:], " "))
}

func stop(h *cluster.Host, cmd *exec.Cmd) {
	for _, p := range h.Processes() {
		_ = syscall.Kill(p.PID, syscall.SIGKILL)
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func (s site) run(t *testing.T, flags string, serverFlags ...string) testenv.Outcome {
	t.Helper()
	return s.Hosts[0].Run(t, "", nil, s.client(t, flags, serverFlags...)...)
}

func (s site) configure(t *testing.T, host int, script string) {
	t.Helper()
	if out := s.Hosts[host].Run(t, "", nil, "sh", "-ec", script); out.Code != 0 {
		t.Fatal(out)
	}
}

const twoRails = "-t alltoall --rails eth1,eth2 "

func TestEachLayerHoldsAndCanFail(t *testing.T) {
	s := newSite(t, 3, false)
	for flags, want := range map[string]outcome{
		twoRails:                     {0, "verified verified verified", "agree on all 3 hosts"},
		twoRails + "--policy random": {0, "verified verified verified", "binomial test"},
		"-t alltoall --rails eth0,10.77.1.0/24,fd77:3::/64 -n 5": {0, "verified verified verified", "each rail got 10"},
		"-t alltoall":                                        {0, "verified skipped skipped", "nothing to balance"},
		twoRails + "--inject flipped-byte":                   {1, "corrupt verified verified", "rank 2 to rank 0, size 1048576, iteration 8: byte 524288"},
		twoRails + "--inject stuck-selector":                 {1, "verified corrupt corrupt", "rank 2: its rails got 96, 0"},
		twoRails + "--inject stuck-selector --policy random": {1, "verified corrupt verified", "advanced by 0 in 96"},
	} {
		t.Run(flags, func(t *testing.T) { want.check(t, s.run(t, flags)) })
	}
	t.Run("within one host", func(t *testing.T) {
		out := s.Hosts[0].Run(t, "", nil, strings.Fields("wiregauge-engine --json -l --ranks 3 "+twoRails)...)
		outcome{0, "verified verified skipped", "run on two hosts"}.check(t, out)
	})
	t.Run("a server's own rails", func(t *testing.T) {
		outcome{2, "", "differ in number"}.check(t, s.run(t, twoRails, "--rails", "eth1"))
	})
	t.Run("a route that takes both rails out of one interface", func(t *testing.T) {
		for i := range s.Hosts {
			s.configure(t, i, "for f in /proc/sys/net/ipv4/conf/*/rp_filter; do echo 0 >$f; done")
		}
		s.configure(t, 1, "ip route replace 10.77.2.0/24 dev eth1")
		outcome{1, "verified verified corrupt", "on node1, what was written to eth2 left some other way"}.check(t, s.run(t, twoRails))
	})
}

func TestMoreRanksThanCPUsUnderMPI(t *testing.T) {
	testenv.Need(t, "mpirun.openmpi", "openmpi-bin")
	testenv.Need(t, "mpirun.mpich", "mpich")
	s := newSite(t, 2, true)
	for command, want := range map[string]outcome{
		"mpirun.openmpi -q --host node0:3,node1:3 --bind-to none wiregauge-engine --json " + twoRails: {0, "verified verified verified", "among 6 ranks"},
		"mpirun.mpich -hosts node0,node1 -np 3 wiregauge-engine --json -t alltoall":                   {0, "verified skipped skipped", "among 3 ranks"},
	} {
		want.check(t, s.Head.Run(t, "", nil, strings.Fields(command)...))
	}
}

// slowJob starts an all-to-all that takes many seconds, and returns once it is under way.
func (s site) slowJob(t *testing.T, flags string) (job *exec.Cmd, stderr *strings.Builder) {
	t.Helper()
	if err := s.Hosts[1].Throttle(1 << 20); err != nil {
		t.Fatal(err)
	}
	job, stderr = s.Hosts[0].Command("", s.client(t, twoRails+flags)...), new(strings.Builder)
	job.Stderr = stderr
	if err := job.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(s.Hosts[0], job) })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if sent, err := s.Hosts[1].Sent(1); err != nil || time.Now().After(deadline) {
			t.Fatalf("the job did not start: %v", err)
		} else if sent > 512<<10 {
			return job, stderr
		}
	}
}

func TestADeadRankIsNamed(t *testing.T) {
	t.Parallel() // it only waits
	s := newSite(t, 3, false)
	job, stderr := s.slowJob(t, "--timeout 3s")
	if err := s.Hosts[1].Kill(); err != nil {
		t.Fatal(err)
	}
	_ = job.Wait()
	if want := "rank 1 at " + s.Hosts[1].Addr(0); job.ProcessState.ExitCode() != 3 || !strings.Contains(stderr.String(), want) {
		t.Errorf("want exit 3 naming %s, got %v: %s", want, job.ProcessState, stderr)
	}
	if left := s.Leftovers(); left != nil {
		t.Errorf("still running: %q", left)
	}
}

func TestRanksSleepWhileTheyWait(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2, false)
	start := time.Now()
	job, stderr := s.slowJob(t, "-s 1MiB -n 4")
	if err := job.Wait(); err != nil {
		t.Fatalf("%v: %s", err, stderr)
	}
	if used, took := job.ProcessState.UserTime()+job.ProcessState.SystemTime(), time.Since(start); used > took/4 {
		t.Errorf("rank 0 used %v of CPU in %v", used, took)
	}
}

func TestBandwidthTestsUseEveryRail(t *testing.T) {
	s := newSite(t, 2, false)
	const messages, size = 400, 100_000
	for _, flags := range []string{"-t put_bw", "-t am_bw --policy random --bidirectional", "-t put_bw -T 2 -E sleep"} {
		t.Run(flags, func(t *testing.T) {
			sent := func(rail int) int64 {
				n, err := s.Hosts[0].Sent(rail)
				if err != nil {
					t.Fatal(err)
				}
				return n
			}
			before := []int64{sent(0), sent(1), sent(2)}
			out := s.run(t, fmt.Sprintf("%s --rails eth1,eth2 --verify -n %d -s %d", flags, messages, size))
			got := records(t, out)
			if out.Code != 0 || got[0].Value <= 0 || got[len(got)-1].Status != record.Verified {
				t.Fatal(out)
			}
			for rail, used := range []bool{false, true, true} {
				if n := sent(rail) - before[rail]; (n > messages*size/3) != used {
					t.Errorf("rail %d sent %d bytes", rail, n)
				}
			}
		})
	}
}
