package host

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

func runOn(name, host string, argv []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	launcher, err := NewRemote(name, nil)
	if err != nil {
		fmt.Println(err)
		return 100
	}
	p, loss := launcher.Start(ctx, host, proc.Spec{
		Argv: argv, Env: []string{"GREETING=it's $HOME"}, Timeout: 2 * time.Minute,
	}, time.Minute)
	if loss != nil {
		fmt.Println(loss)
		return 100
	}
	context.AfterFunc(ctx, func() { p.Stop() })
	out := p.Wait()
	os.Stdout.Write(out.Stdout)
	os.Stderr.Write(out.Stderr)
	return out.Code
}

func TestLaunchers(t *testing.T) {
	testenv.Need(t, "mpirun.openmpi", "openmpi-bin")
	testenv.Need(t, "mpirun.mpich", "mpich")
	launchers := []string{"ssh", "mpirun.openmpi", "mpirun.mpich", "srun"}
	c := cluster.Start(t, cluster.Options{Hosts: len(launchers), SSH: true, Slurm: true})
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for i, name := range launchers {
		host, harness := c.Hosts[i], []string{self, "run-on", name, c.Names()[i]}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const show = `hostname; pwd; printf '[%s]' "$GREETING" "$OMPI_COMM_WORLD_RANK$PMI_RANK$SLURM_PROCID" "$@"; echo; exit 7`
			out := c.Head.Run(t, "/usr", nil, slices.Concat(harness, []string{"sh", "-c", show, "sh", "#a", ":", "", "$(x)'\"\n*"})...)
			want := c.Names()[i] + "\n/usr\n[it's $HOME][][#a][:][][$(x)'\"\n*]\n"
			if out.Code != 7 || !strings.HasPrefix(out.Stdout, want) {
				t.Errorf("want status 7 and %q, got %v", want, out)
			}

			for _, sig := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
				cmd := c.Head.Command("/", slices.Concat(harness, []string{"sh", "-c", "trap '' TERM; sleep 600 & sleep 600"})...)
				if err := cmd.Start(); err != nil {
					t.Fatal(err)
				}
				await(t, host, "the program starts", func(running []string) bool { return slices.Contains(running, "sleep 600") })
				if err := cmd.Process.Signal(sig); err != nil {
					t.Fatal(err)
				}
				_ = cmd.Wait()
				await(t, host, "nothing is left after "+sig.String(), func(running []string) bool { return len(running) == 0 })
			}
		})
	}
}

func await(t *testing.T, host *cluster.Host, what string, holds func(running []string) bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		var running []string
		for _, p := range host.Processes() {
			running = append(running, strings.Join(p.Args, " "))
		}
		if holds(running) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("want that %s; running: %q", what, running)
		}
	}
}

func TestAnUnknownOrAbsentLauncherIsRefused(t *testing.T) {
	for name, want := range map[string]string{"rsh": "unknown launcher", "/nowhere/mpirun": "not installed"} {
		if _, err := NewRemote(name, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
