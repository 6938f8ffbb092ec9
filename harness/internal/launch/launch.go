// Package launch starts and stops children. Each runs in a process group of
// its own, and nothing that it started outlives it.
package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/record"
)

const (
	// MaxOutput bounds each of a child's output streams.
	MaxOutput = 64 << 20
	// grace is the time between SIGTERM and SIGKILL. Jenkins gives the whole
	// job about five seconds, and the report is still to be written.
	grace = 1500 * time.Millisecond
)

// The causes for which a child is ended.
var (
	ErrTimeout = errors.New("timed out")
	ErrStopped = errors.New("stopped")
)

// Spec says what to run.
type Spec struct {
	Argv    []string
	Env     []string // added to the harness's own, by which Jenkins finds children
	Dir     string
	CPUs    []int         // the affinity mask; nil keeps the harness's
	Timeout time.Duration // zero means none
	Stdin   io.Reader     // nil is an empty input
	Watch   io.Writer     // if set, gets standard output as it comes, and Outcome does not
}

// Outcome is how a child ended.
type Outcome struct {
	Stdout, Stderr []byte
	Code           int   // the exit status, or -1 if it gave none
	Err            error // nil after exit status 0
}

// Process is a running child.
type Process struct {
	pid     int
	stop    context.CancelCauseFunc
	done    chan struct{}
	outcome Outcome
}

// Run starts a child and waits for it.
func Run(ctx context.Context, spec Spec) Outcome {
	p, err := Start(ctx, spec)
	if err != nil {
		return Outcome{Code: -1, Err: err}
	}
	return p.Wait()
}

// Start starts a child, which is ended if ctx ends first.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	ctx, stop := context.WithCancelCause(ctx)
	stdout, stderr := &capture{overflow: stop}, &capture{overflow: stop}
	cmd := exec.Command(spec.Argv[0], spec.Argv[1:]...)
	cmd.Dir = spec.Dir
	cmd.Env = append(append(cmd.Environ(), spec.Env...), marker)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = spec.Stdin, stdout, stderr
	if spec.Watch != nil {
		cmd.Stdout = spec.Watch
	}
	cmd.WaitDelay = 200 * time.Millisecond // for a pipe held by a process that left the group
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := spawn(cmd, spec.CPUs); err != nil {
		stop(nil)
		return nil, fmt.Errorf("cannot start %s: %w", spec.Argv[0], cause(err))
	}
	p := &Process{pid: cmd.Process.Pid, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer stop(nil)
		ended := p.supervise(ctx, spec.Timeout)
		waited := cmd.Wait()
		p.outcome = Outcome{Stdout: stdout.text.Bytes(), Stderr: stderr.text.Bytes(), Code: -1, Err: ended}
		if ended == nil {
			p.outcome.Code, p.outcome.Err = status(cmd, waited)
		}
	}()
	return p, nil
}

// Wait gives the outcome once the child and its group have ended.
func (p *Process) Wait() Outcome {
	<-p.done
	return p.outcome
}

// Done is closed when Wait would no longer block.
func (p *Process) Done() <-chan struct{} { return p.done }

// Stop ends the child, if it still runs, and waits for it.
func (p *Process) Stop() Outcome {
	p.stop(ErrStopped)
	return p.Wait()
}

// supervise returns when the child has exited and its group has been killed,
// with the cause if the child had to be ended. It does not reap the child, so
// that the group's id cannot have been reused when it is signalled.
func (p *Process) supervise(ctx context.Context, timeout time.Duration) (ended error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %v", ErrTimeout, timeout))
		defer cancel()
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		for errors.Is(unix.Waitid(unix.P_PID, p.pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
			continue
		}
	}()
	select {
	case <-exited:
	case <-ctx.Done():
		ended = context.Cause(ctx)
		_ = unix.Kill(-p.pid, unix.SIGTERM)
		select {
		case <-exited:
		case <-time.After(grace):
		}
	}
	_ = unix.Kill(-p.pid, unix.SIGKILL)
	_ = unix.Kill(p.pid, unix.SIGKILL) // it may have moved to another group
	<-exited
	return ended
}

func status(cmd *exec.Cmd, waited error) (int, error) {
	if cmd.ProcessState == nil {
		return -1, waited
	}
	if s, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && s.Signaled() {
		return -1, fmt.Errorf("killed by %s (%v)", unix.SignalName(s.Signal()), s.Signal())
	}
	if code := cmd.ProcessState.ExitCode(); code != 0 {
		return code, fmt.Errorf("exited with status %d", code)
	}
	return 0, nil
}

// cause strips the wrapping that repeats the program's name.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}

// capture keeps a stream, and ends a child that prints without end.
type capture struct {
	text     bytes.Buffer
	overflow context.CancelCauseFunc
}

func (c *capture) Write(b []byte) (int, error) {
	if c.text.Len()+len(b) > MaxOutput {
		c.overflow(fmt.Errorf("printed more than the limit of %s", record.Bytes(MaxOutput)))
		return len(b), nil
	}
	return c.text.Write(b)
}
