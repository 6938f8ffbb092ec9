package host

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// TestMain lets this binary stand for the agent, and for a harness on a
// cluster's head node.
func TestMain(m *testing.M) {
	switch {
	case slices.Equal(os.Args[1:], []string{"fabric", "agent"}):
		Serve(context.Background(), os.Stdin, os.Stdout)
	case len(os.Args) > 3 && os.Args[1] == "harness":
		harness(strings.Fields(os.Args[2]), os.Args[3:])
	case len(os.Args) > 4 && os.Args[1] == "run-on":
		os.Exit(runOn(os.Args[2], os.Args[3], os.Args[4:]))
	default:
		os.Exit(m.Run())
	}
}

// harness runs each line of its input on all the hosts at once, and answers
// with a line of what they printed.
func harness(launcherWords, names []string) {
	ctx := context.Background()
	launcher, err := NewRemote(launcherWords[0], launcherWords[1:])
	if err != nil {
		panic(err)
	}
	dialer := Dialer{Launcher: launcher}
	hosts := dialer.Connect(ctx, names)
	defer CloseAll(hosts)
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		answers := askAll(ctx, hosts, input.Text())
		if dialer.Reconnect(ctx, hosts) {
			answers = askAll(ctx, hosts, input.Text())
		}
		fmt.Println(strings.Join(answers, "\t"))
	}
}

func askAll(ctx context.Context, hosts []*Host, script string) []string {
	answers := make([]string, len(hosts))
	var asking sync.WaitGroup
	for i, h := range hosts {
		asking.Go(func() {
			exit := h.Run(ctx, shellJob(script), nil)
			answers[i] = strings.Join(strings.Fields(string(exit.Stdout)+cmp.Or(exit.Failure, &proc.Failure{}).Reason), " ")
		})
	}
	asking.Wait()
	return answers
}

// startHarness gives a function that has every host run a script. The words of
// around come before the harness's own.
func startHarness(t *testing.T, c *cluster.Cluster, around []string, args ...string) (ask func(script string) []string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := c.Head.Command("/", slices.Concat(around, []string{self, "harness"}, args)...)
	cmd.Stderr = os.Stderr
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		input.Close()
		_ = cmd.Wait() // salloc's status also tells of dead nodes
		if left := c.Leftovers(); left != nil {
			t.Errorf("still running: %q", left)
		}
	})
	answers := bufio.NewScanner(output)
	return func(script string) []string {
		t.Helper()
		if fmt.Fprintln(input, script); !answers.Scan() {
			t.Fatal("the harness ended")
		}
		return strings.Split(answers.Text(), "\t")
	}
}

// By default sshd drops connections once ten are logging in.
func TestManyConnectionsPassOneJumpHost(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Hosts: 2, SSH: true})
	args := append([]string{"ssh -J node0"}, slices.Repeat([]string{"node1"}, 18)...)
	got := startHarness(t, c, nil, args...)(`echo "from ${SSH_CLIENT%% *}"`)
	if want := slices.Repeat([]string{"from " + c.Hosts[0].Addr(0)}, 18); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func sruns(c *cluster.Cluster) (count int) {
	for _, p := range c.Head.Processes() {
		// Each srun forks a copy of itself, which is in its process group.
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID))
		if fields := strings.Fields(string(stat)); filepath.Base(p.Args[0]) == "srun" && len(fields) > 4 && fields[4] == strconv.Itoa(p.PID) {
			count++
		}
	}
	return count
}

func TestOneStepGivesAllHostsAllTheirCPUsAndOutlivesDeadOnes(t *testing.T) {
	t.Parallel()
	testenv.NeedTwoCPUs(t)
	c := cluster.Start(t, cluster.Options{Hosts: 4, Slurm: true})
	// The job has a task for each CPU. From Slurm 23.11 srun inherits that shape
	// by itself, and before that through SRUN_CPUS_PER_TASK. Nor must it inherit an --export.
	cpus := strconv.Itoa(runtime.NumCPU())
	job := strings.Fields("salloc -Q --no-kill -N 4 --cpus-per-task 1 --ntasks-per-node " + cpus + " env SRUN_CPUS_PER_TASK=1 SRUN_EXPORT_ENV=NONE")
	// Slurm takes minutes to notice, and until then puts a dead host in jobs.
	kill := func(host int) {
		if err := c.Hosts[host].Kill(); err != nil {
			t.Fatal(err)
		}
	}
	kill(3)
	ask := startHarness(t, c, job, append([]string{"srun"}, c.Names()...)...)
	const script = "hostname; nproc"
	want := []string{"node0 " + cpus, "node1 " + cpus, "node2 " + cpus}
	if got := ask(script); !slices.Equal(got[:3], want) || !strings.HasPrefix(got[3], "node3 cannot be reached") || sruns(c) != 1 {
		t.Fatalf("got %q through %d sruns, want %q through one", got, sruns(c), want)
	}
	kill(2)
	if got := ask(script); !slices.Equal(got[:2], want[:2]) || !strings.HasPrefix(got[2], "node2 ") || got[2] == want[2] {
		t.Errorf("after node2 died, got %q", got)
	}
}
