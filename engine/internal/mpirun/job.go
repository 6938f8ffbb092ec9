package mpirun

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Job is the ranks to start.
type Job struct {
	Argv  []string
	Ranks int
	// Nodes is how many of a Slurm allocation's share the ranks equally. With 0, they are all on this host.
	Nodes int
	// Crowded says that the ranks outnumber their CPUs.
	Crowded bool
	// Patience is how long the ranks have to leave MPI, once their work is done.
	Patience time.Duration
}

// statusLine begins the last line that rank 0 writes to its standard error. The exit
// status goes that way because a launcher has statuses of its own, and takes a rank's for a crash.
const statusLine = "wiregauge-engine: the job's exit status is "

// endingTime is how long a launcher has to end its ranks.
const endingTime = 4 * time.Second

// ReportStatus is how rank 0 gives [Build.Run] its result.
func ReportStatus(stderr io.Writer, status int) { fmt.Fprintf(stderr, "%s%d\n", statusLine, status) }

// Run runs a job, and gives the status that its rank 0 reported.
func (b Build) Run(ctx context.Context, job Job, stdout, stderr io.Writer) (status int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd := exec.CommandContext(ctx, b.Launcher, append(b.arguments(job), job.Argv...)...)
	cmd.Env, cmd.Stdout = b.environment(job), stdout
	// A launcher that is killed outright leaves its ranks spinning.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, endingTime
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	runtime.LockOSThread() // that signal is sent when this thread ends
	defer runtime.UnlockOSThread()
	// MPICH's launcher passes on the end of its input, and dies if the ranks have already left.
	if _, err := cmd.StdinPipe(); err != nil {
		return 0, err
	}
	messages, writer := io.Pipe()
	cmd.Stderr = writer
	reported := make(chan int, 1)
	go func() {
		defer close(reported)
		relay(messages, stderr, func(status int) {
			reported <- status
			time.AfterFunc(job.Patience, func() { cancel(fmt.Errorf("the ranks did not leave MPI_Finalize in %v", job.Patience)) })
		})
	}()
	err = cmd.Run()
	writer.Close()
	switch status, ok := <-reported; {
	case ok && (status != 0 || err == nil): // rank 0 has said what went wrong, if anything did
		return status, nil
	case err == nil:
		return 0, fmt.Errorf("%s ended before its ranks had finished", b.Launcher)
	}
	return 0, fmt.Errorf("the MPI job failed (%s: %w)", b.Launcher, cmp.Or(context.Cause(ctx), err))
}

// relay copies a launcher's messages, but for status lines, of which the first counts.
func relay(from io.Reader, to io.Writer, found func(status int)) {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		_, number, _ := strings.Cut(line, statusLine)
		if status, bad := strconv.Atoi(strings.TrimSpace(number)); bad != nil {
			_, _ = io.WriteString(to, line) // a message that cannot be shown must not block the job
		} else if found != nil {
			found(status)
			found = nil
		}
		if err != nil {
			return
		}
	}
}

// arguments leaves the ranks unbound, since each pins itself.
func (b Build) arguments(job Job) []string {
	args := []string{"-np", strconv.Itoa(job.Ranks)}
	switch {
	case job.Nodes == 0 && b.hydra:
		return append(args, "-bind-to", "none", "-launcher", "fork", "-hosts", "localhost")
	case job.Nodes == 0:
		return append(args, "--bind-to", "none", "--oversubscribe")
	case b.hydra:
		return append(args, "-bind-to", "none", "-ppn", strconv.Itoa(job.Ranks/job.Nodes))
	}
	return append(args, "--bind-to", "none", "--oversubscribe", "--map-by", fmt.Sprintf("ppr:%d:node", job.Ranks/job.Nodes))
}

func (b Build) environment(job Job) []string {
	// An outer launcher's variables would make the new ranks join its job.
	env := without(b.ownEnvironment(os.Environ()), "PMI_", "PMIX_RANK=", "PMIX_NAMESPACE=", "PMIX_SERVER_", "OMPI_COMM_WORLD_", "OMPI_UNIVERSE_SIZE=")
	if job.Nodes == 0 {
		// A batch system's would send the ranks to its nodes.
		env = without(env, "SLURM_", "PBS_", "LSB_", "PE_HOSTFILE=")
	} else {
		env = append(env, "SLURM_EXPORT_ENV=ALL") // which sbatch --export=NONE turns off
	}
	if job.Crowded {
		env = append(env, "OMPI_MCA_mpi_yield_when_idle=1")
	}
	// CI containers run as root, and the ranks are only this program again.
	return append(env, "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
}
