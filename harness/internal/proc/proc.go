// Package proc starts, bounds and ends every child process: benchmarks, builds
// and git. Each runs in a process group of its own, which ends with it. Whatever
// leaves that group ends with the harness, however the harness ends, and so do
// its temporary files. Role says how builds and git differ from that.
package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/record"
)

const (
	// MaxOutput bounds a child's two output streams together.
	MaxOutput = 64 << 20
	// grace is the time between SIGTERM and SIGKILL. Jenkins gives the whole
	// job about five seconds, and the report is still to be written.
	grace = 1500 * time.Millisecond
)

// Spec says what to run. The fields with a JSON name can be sent to another host.
type Spec struct {
	Argv    []string      `json:"argv"`
	Env     []string      `json:"env,omitempty"`     // added to the harness's own, by which Jenkins finds children
	CPUs    []int         `json:"cpus,omitempty"`    // the affinity mask; nil keeps the harness's
	Timeout time.Duration `json:"timeout,omitempty"` // zero means none

	Role  Role      `json:"-"`
	Unset []string  `json:"-"` // names left out of the harness's environment
	Dir   string    `json:"-"`
	Stdin io.Reader `json:"-"` // nil is an empty input
	// HoldInput, in place of Stdin, gives an input that ends only after the child has.
	HoldInput bool `json:"-"`
	// Watch and WatchStderr, if set, get a stream as it comes, and Exit does not.
	// They may be one writer.
	Watch       io.Writer `json:"-"`
	WatchStderr io.Writer `json:"-"`
	// Copy, if set, gets what Exit does, as it comes. It is called from two goroutines.
	Copy io.Writer `json:"-"`
	// Filter, if set, stands between standard output and wherever that goes.
	Filter func(io.Writer) io.Writer `json:"-"`
}

// Exit is how a child ended.
type Exit struct {
	Stdout   []byte        `json:"stdout,omitempty"`
	Stderr   []byte        `json:"stderr,omitempty"`
	Code     int           `json:"code"`              // the exit status, or -1 if it gave none
	Failure  *Failure      `json:"failure,omitempty"` // nil after exit status 0
	Elapsed  time.Duration `json:"elapsed,omitempty"`
	Switches int64         `json:"switches,omitempty"` // involuntary context switches, with those of its children
}

// Failed gives the exit of a child that gave no status.
func Failed(kind Kind, cause error) Exit { return Exit{Code: -1, Failure: Fail(kind, cause)} }

// Err gives the failure as an error, or nil.
func (e Exit) Err() error {
	if e.Failure == nil {
		return nil
	}
	return e.Failure
}

// Process is a running child.
type Process struct {
	pid    int
	family family
	began  time.Time
	stop   context.CancelCauseFunc
	done   chan struct{}
	exit   Exit
}

// Run starts a child and waits for it.
func Run(ctx context.Context, spec Spec) Exit {
	p, failure := Start(ctx, spec)
	if failure != nil {
		return Exit{Code: -1, Failure: failure}
	}
	return p.Wait()
}

// Start starts a child, which is ended if ctx ends first.
func Start(ctx context.Context, spec Spec) (*Process, *Failure) {
	if ctx.Err() != nil {
		return nil, endedBy(ctx)
	}
	ctx, stop := context.WithCancelCause(ctx)
	printed := new(atomic.Int64)
	stdout, stderr := &capture{printed: printed, overflow: stop}, &capture{printed: printed, overflow: stop}
	cmd := exec.Command(spec.Argv[0], spec.Argv[1:]...)
	cmd.Dir = spec.Dir
	inherited := slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(spec.Unset, name)
	})
	cmd.Env = slices.Concat(inherited, spec.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = spec.Stdin, stdout, stderr
	if spec.HoldInput {
		if _, err := cmd.StdinPipe(); err != nil {
			stop(nil)
			return nil, Fail(NotStarted, err)
		}
	}
	if spec.Copy != nil {
		cmd.Stdout, cmd.Stderr = io.MultiWriter(stdout, spec.Copy), io.MultiWriter(stderr, spec.Copy)
	}
	if spec.Watch != nil {
		cmd.Stdout = spec.Watch
	}
	if spec.Filter != nil {
		cmd.Stdout = spec.Filter(cmd.Stdout)
	}
	if spec.WatchStderr != nil {
		cmd.Stderr = spec.WatchStderr
	}
	family := spec.Role.prepare(cmd)
	began, err := spawn(cmd, spec.CPUs, family)
	if err != nil {
		family.forget()
		stop(nil)
		return nil, Fail(NotStarted, fmt.Errorf("cannot start %s: %w", spec.Argv[0], cause(err)))
	}
	p := &Process{pid: cmd.Process.Pid, family: family, began: began, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer stop(nil)
		ended := p.supervise(ctx, spec.Timeout)
		family.finish(ended != nil)
		err := cmd.Wait()
		collected(p.pid)
		if printed.Load() > MaxOutput {
			ended = flood() // even if it had finished by then
		}
		p.exit.Code, p.exit.Failure = -1, ended
		switch {
		case ended != nil:
		case cmd.ProcessState == nil:
			p.exit.Failure = Fail(Exited, err)
		default:
			p.exit.setStatus(cmd.ProcessState)
		}
		p.exit.Stdout, p.exit.Stderr = stdout.bytes(), stderr.bytes()
	}()
	return p, nil
}

// Wait gives the exit once the child and its group have ended.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// Done is closed when Wait would no longer block.
func (p *Process) Done() <-chan struct{} { return p.done }

// ErrStopped is the cause of a child that was no longer needed.
var ErrStopped = errors.New("stopped")

// Stop ends the child, if it still runs, and waits for it.
func (p *Process) Stop() Exit {
	p.stop(ErrStopped)
	return p.Wait()
}

// supervise returns when the child has exited and its group has been killed,
// with the failure if the child had to be ended. It does not reap the child, so
// that the group's id cannot have been reused when it is signalled.
func (p *Process) supervise(ctx context.Context, timeout time.Duration) (ended *Failure) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, Fail(TimedOut, fmt.Errorf("timed out after %v", timeout)))
		defer cancel()
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		for errors.Is(unix.Waitid(unix.P_PID, p.pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
			continue
		}
		p.exit.Elapsed = time.Since(p.began)
	}()
	select {
	case <-exited:
	case <-ctx.Done():
		ended = endedBy(ctx)
		p.family.terminate(p.pid)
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

func (e *Exit) setStatus(state *os.ProcessState) {
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		e.Switches = usage.Nivcsw
	}
	e.Code = state.ExitCode()
	if s, ok := state.Sys().(syscall.WaitStatus); ok && s.Signaled() {
		e.Failure = Fail(Signalled, fmt.Errorf("was killed by %s (%v)", unix.SignalName(s.Signal()), s.Signal()))
	} else if e.Code != 0 {
		e.Failure = Fail(Exited, fmt.Errorf("exited with status %d", e.Code))
	}
}

func flood() *Failure {
	return Fail(Flooded, fmt.Errorf("printed more than the limit of %s", record.Bytes(MaxOutput)))
}

// cause strips the wrapping that repeats the program's name.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}

// capture keeps a stream, and ends a child that prints without end. It keeps
// pieces, since a buffer that doubles would hold several times the limit.
type capture struct {
	pieces   [][]byte
	printed  *atomic.Int64 // on both streams
	overflow context.CancelCauseFunc
}

const pieceSize = 32 << 10

func (c *capture) Write(b []byte) (int, error) {
	switch last := len(c.pieces) - 1; {
	case c.printed.Add(int64(len(b))) > MaxOutput:
		c.overflow(flood())
	case last >= 0 && len(c.pieces[last]) < pieceSize:
		c.pieces[last] = append(c.pieces[last], b...)
	default:
		c.pieces = append(c.pieces, bytes.Clone(b))
	}
	return len(b), nil
}

func (c *capture) bytes() []byte {
	pieces := c.pieces
	c.pieces = nil
	if c.printed.Load() > MaxOutput { // the last piece is enough to show what the flood was
		pieces = pieces[max(len(pieces)-1, 0):]
	}
	return bytes.Join(pieces, nil)
}

// Printed gives both streams, one after the other.
func (e Exit) Printed() []byte {
	switch {
	case len(e.Stderr) == 0:
		return e.Stdout
	case len(e.Stdout) == 0:
		return e.Stderr
	case e.Stdout[len(e.Stdout)-1] == '\n':
		return slices.Concat(e.Stdout, e.Stderr)
	}
	return slices.Concat(e.Stdout, []byte("\n"), e.Stderr)
}
