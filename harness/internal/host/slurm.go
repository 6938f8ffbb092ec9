package host

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// jobShape lists the variables by which srun takes over the shape of the job
// around it. From Slurm 23.11 those about CPUs override --whole, and would
// leave a step the CPUs of one task, far from most of the adapters.
var jobShape = []string{
	"SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_CPUS_PER_GPU", "SLURM_EXACT",
	"SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_NODE", "SLURM_THREADS_PER_CORE",
	"SLURM_DISTRIBUTION", "SLURM_LABELIO",
}

// exportRule lists the variables by which srun takes over sbatch's --export. It
// would then leave out PATH, the build's libraries and the test's variables. A
// script or mpirun may start srun, so no launcher and no job inherits them.
var exportRule = []string{"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}

// srunArgs run one task on each host. Steps may share a node, and each gets all
// of the job's CPUs there. A task or a node that fails ends no other.
func srunArgs(hosts []string, script string) []string {
	nodes := make([]string, len(hosts))
	for i, host := range hosts {
		nodes[i] = Address(host)
	}
	count := strconv.Itoa(len(hosts))
	args := []string{
		"--nodes=" + count, "--ntasks=" + count, "--nodelist=" + strings.Join(nodes, ","), "--overlap", "--whole",
		"--cpu-bind=none", "--mpi=none", "--chdir=/", "--job-name=wiregauge",
	}
	if len(hosts) > 1 {
		args = append(args, "--ntasks-per-node=1", "--no-kill", "--kill-on-bad-exit=0", "--wait=0")
	}
	return append(args, "sh", "-c", script)
}

// HasSteps reports whether StartStep can be used. Only Slurm lets the rest of
// a job outlive one of its hosts.
func (l *Remote) HasSteps() bool { return l.kind == "srun" }

// The variables in which a step's task finds its own host, and the one that
// started the step.
const (
	stepHostVariable   = "SLURMD_NODENAME"
	stepOriginVariable = "SLURM_LAUNCH_NODE_IPADDR"
)

// StartStep runs spec on each of the hosts through one srun, which holds four
// ports however many they are. Each gets a copy of spec's Stdin.
func (l *Remote) StartStep(hosts []string, spec proc.Spec) (*proc.Process, *proc.Failure) {
	outer := l.command(srunArgs(hosts, script(spec)))
	outer.Stdin = spec.Stdin
	return proc.Start(context.Background(), outer)
}

var failedNode = regexp.MustCompile(`Task launch for \S+ failed on node ([^\s:]+):`)

// failedNodes lists the nodes on which srun said that it could not start a step.
func failedNodes(stderr []byte) (nodes []string) {
	for _, match := range failedNode.FindAllSubmatch(stderr, -1) {
		nodes = append(nodes, string(match[1]))
	}
	return nodes
}

var portRange = regexp.MustCompile(`(?m)^SrunPortRange\s*=\s*(\d+)-(\d+)`)

// ListenForSteps opens a port that a step's tasks can connect to. Where the
// cluster keeps a range of ports open for srun, it is one of those.
func (l *Remote) ListenForSteps(ctx context.Context) (*net.TCPListener, error) {
	config := proc.Run(ctx, proc.Spec{
		Argv: []string{filepath.Join(filepath.Dir(l.path), "scontrol"), "show", "config"}, Timeout: 10 * time.Second,
	})
	var first, last int
	if match := portRange.FindSubmatch(config.Stdout); match != nil {
		first, _ = strconv.Atoi(string(match[1]))
		last, _ = strconv.Atoi(string(match[2]))
	}
	for port := first; port <= last; port++ {
		if listener, err := net.ListenTCP("tcp", &net.TCPAddr{Port: port}); err == nil {
			return listener, nil
		}
	}
	return nil, errors.New("no port of SrunPortRange is free")
}
