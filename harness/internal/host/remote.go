package host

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

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// Remote starts programs on other hosts, through a launcher that the cluster
// already has: ssh, mpirun or srun. It is safe for concurrent use.
//
// No launcher can be trusted to end what it started once it has itself been
// killed. All of them do close the program's standard input, so the program is
// ended when that closes. The far host needs only a POSIX shell, coreutils and
// util-linux.
type Remote struct {
	kind  string
	path  string
	extra []string
	// args gives the arguments that run a shell script on a host.
	args func(host, script string) []string
}

// NewRemote finds a launcher: ssh, mpirun, srun or local. A variant or a path, such
// as mpirun.mpich or /opt/ompi/bin/mpiexec, will do. It gets extraArgs before
// the host.
func NewRemote(name string, extraArgs []string) (*Remote, error) {
	if name == "local" {
		return &Remote{kind: name}, nil
	}
	kind, _, _ := strings.Cut(filepath.Base(name), ".")
	if !slices.Contains([]string{"ssh", "mpirun", "mpiexec", "srun"}, kind) {
		return nil, fmt.Errorf("unknown launcher %q; use ssh, mpirun, srun or local", name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, fmt.Errorf("the launcher %s is not installed here; install it, or choose another of ssh, mpirun, srun and local", name)
	}
	l := &Remote{kind: kind, path: path, extra: extraArgs}
	switch kind {
	case "ssh":
		l.args = sshArgs
	case "srun":
		l.args = func(host, script string) []string { return srunArgs([]string{host}, script) }
	default:
		l.args, err = mpiFlavour(path)
	}
	return l, err
}

// Local reports whether every host is this machine, whatever it is called.
// Such a launcher has nothing to start.
func (l *Remote) Local() bool { return l.kind == "local" }

// Address gives the name by which other hosts reach host.
func (l *Remote) Address(host string) string {
	if l.Local() {
		return "127.0.0.1"
	}
	return Address(host)
}

// command gives the launcher's own process.
func (l *Remote) command(args []string) proc.Spec {
	spec := proc.Spec{Argv: slices.Concat([]string{l.path}, l.extra, args), Unset: exportRule}
	if l.kind == "srun" {
		spec.Unset = slices.Concat(exportRule, jobShape)
	}
	return spec
}

// sshArgs come after the user's, and ssh keeps the first value of an option.
func sshArgs(host, script string) []string {
	return []string{
		"-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15",
		host, quote("exec", "sh", "-c", script),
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
func mpiFlavour(path string) (func(host, script string) []string, error) {
	out := proc.Run(context.Background(), proc.Spec{Argv: []string{path, "--version"}, Timeout: time.Minute})
	said := slices.Concat(out.Stdout, out.Stderr)
	switch {
	case bytes.Contains(said, []byte("HYDRA")), bytes.Contains(said, []byte("Intel(R) MPI")):
		return hydraArgs, nil
	case out.Failure != nil:
		return nil, fmt.Errorf("%s --version: %w: %.200s", path, out.Failure, bytes.TrimSpace(said))
	}
	return openMPIArgs, nil
}
