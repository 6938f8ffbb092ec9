// Package remote runs a program on another host, through a launcher that the
// cluster already has: ssh, mpirun or srun. Each program is a job of its own,
// because mpirun and srun end a whole job when one of its hosts dies.
//
// No launcher can be trusted to end what it started once it has itself been
// killed. All of them do close the program's standard input, so that is the
// leash: when it closes, the program is ended. The far host needs only a POSIX
// shell, coreutils and util-linux.
package remote

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/hostfile"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
)

// Launcher starts programs on hosts.
type Launcher interface {
	// Start runs spec on host. Stopping the process, or losing the harness,
	// ends it there too. A spec with Stdin must itself end when that does.
	Start(ctx context.Context, host string, spec launch.Spec) (*launch.Process, error)
	// Address gives the name by which other hosts reach host.
	Address(host string) string
}

// New finds a launcher: ssh, mpirun, srun or local. A variant or a path, such
// as mpirun.mpich or /opt/ompi/bin/mpiexec, will do. It gets extraArgs before
// the host.
func New(name string, extraArgs []string) (Launcher, error) {
	if name == "local" {
		return local{}, nil
	}
	kind, _, _ := strings.Cut(filepath.Base(name), ".")
	if !slices.Contains([]string{"ssh", "mpirun", "mpiexec", "srun"}, kind) {
		return nil, fmt.Errorf("unknown launcher %q; use ssh, mpirun, srun or local", name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, fmt.Errorf("the launcher %s is not installed here; install it, or choose another of ssh, mpirun, srun and local", name)
	}
	l := program{path: path, extra: extraArgs}
	switch kind {
	case "ssh":
		l.args = sshArgs
	case "srun":
		l.args = srunArgs
	default:
		l.args, err = mpiFlavour(path)
	}
	return l, err
}

// local runs everything on this machine, whatever the host is called.
type local struct{}

func (local) Start(ctx context.Context, _ string, spec launch.Spec) (*launch.Process, error) {
	return launch.Start(ctx, spec)
}

func (local) Address(string) string { return "127.0.0.1" }

// argsFunc gives the arguments that have a launcher run a shell script on a host.
type argsFunc func(host, script string) []string

type program struct {
	path  string
	extra []string
	args  argsFunc
}

func (program) Address(host string) string { return hostfile.Address(host) }

func (l program) Start(ctx context.Context, host string, spec launch.Spec) (*launch.Process, error) {
	if host == "" || host[0] == '-' {
		return nil, fmt.Errorf("%q is not a host name", host)
	}
	outer := launch.Spec{
		Argv:    slices.Concat([]string{l.path}, l.extra, l.args(host, script(spec))),
		Timeout: spec.Timeout, Stdin: spec.Stdin, Watch: spec.Watch,
	}
	if spec.Stdin != nil {
		return launch.Start(ctx, outer)
	}
	leash, held, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer leash.Close()
	outer.Stdin = leash
	p, err := launch.Start(ctx, outer)
	if err != nil {
		held.Close()
		return nil, err
	}
	go func() {
		<-p.Done()
		held.Close()
	}()
	return p, nil
}

// sshArgs come after the user's, and ssh keeps the first value of an option.
func sshArgs(host, script string) []string {
	return []string{
		"-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15",
		host, quote("exec", "sh", "-c", script),
	}
}

// srunArgs let steps share a node, and give each all of the job's CPUs there.
func srunArgs(host, script string) []string {
	return []string{
		"--nodes=1", "--ntasks=1", "--nodelist=" + hostfile.Address(host), "--overlap", "--whole",
		"--cpu-bind=none", "--mpi=none", "--chdir=/", "--job-name=wiregauge", "sh", "-c", script,
	}
}

func openMPIArgs(host, script string) []string {
	// Open MPI binds a rank to one core, and every job's to the same one.
	args := []string{"-np", "1", "--host", host, "--bind-to", "none", "--wdir", "/"}
	if os.Geteuid() == 0 {
		args = append(args, "--allow-run-as-root")
	}
	return append(args, "sh", "-c", script)
}

func hydraArgs(host, script string) []string {
	return []string{"-n", "1", "-hosts", host, "-wdir", "/", "sh", "-c", script}
}

// mpiFlavour tells Open MPI from MPICH and its kin (Intel MPI, MVAPICH), which
// share the name mpirun and few of its flags.
func mpiFlavour(path string) (argsFunc, error) {
	out := launch.Run(context.Background(), launch.Spec{Argv: []string{path, "--version"}, Timeout: time.Minute})
	said := slices.Concat(out.Stdout, out.Stderr)
	switch {
	case bytes.Contains(said, []byte("HYDRA")), bytes.Contains(said, []byte("Intel(R) MPI")):
		return hydraArgs, nil
	case out.Err != nil:
		return nil, fmt.Errorf("%s --version: %w: %.200s", path, out.Err, bytes.TrimSpace(said))
	}
	return openMPIArgs, nil
}
