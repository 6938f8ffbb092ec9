// Package launch starts and stops children. Each runs in a process group of
// its own, which ends with it. Whatever leaves that group ends with the
// harness, however the harness ends, and so do its temporary files. Role says
// how builds and git differ from that.
package launch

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

// The causes for which a child is ended.
var (
	ErrTimeout = errors.New("timed out")
	ErrStopped = errors.New("stopped")
	ErrFlood   = fmt.Errorf("printed more than the limit of %s", record.Bytes(MaxOutput))
)

// Spec says what to run.
type Spec struct {
	Argv    []string
	Env     []string // added to the harness's own, by which Jenkins finds children
	Unset   []string // names left out of the harness's own
	Dir     string
	CPUs    []int         // the affinity mask; nil keeps the harness's
	Timeout time.Duration // zero means none
	Stdin   io.Reader     // nil is an empty input
	// HoldInput, in place of Stdin, gives an input that ends only after the child has.
	HoldInput bool
	Watch     io.Writer // if set, gets standard output as it comes, and Outcome does not
	// Filter, if set, stands between standard output and wherever that goes.
	Filter func(io.Writer) io.Writer
	// WatchStderr is Watch for standard error. The two may be one writer.
	WatchStderr io.Writer
	Role        Role
}

// Outcome is how a child ended.
type Outcome struct {
	Stdout, Stderr []byte
	Code           int   // the exit status, or -1 if it gave none
	Err            error // nil after exit status 0
	Signalled      bool  // it died of a signal that the harness did not send
	Elapsed        time.Duration
	Switches       int64 // involuntary context switches, with those of its children
}

// Process is a running child.
type Process struct {
	pid     int
	family  family
	began   time.Time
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
			return nil, err
		}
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
	began, err := spawn(cmd, spec.CPUs, family.mark)
	if err != nil {
		family.forget()
		stop(nil)
		return nil, fmt.Errorf("cannot start %s: %w", spec.Argv[0], cause(err))
	}
	p := &Process{pid: cmd.Process.Pid, family: family, began: began, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer stop(nil)
		ended := p.supervise(ctx, spec.Timeout)
		family.finish(ended != nil)
		p.outcome.Code, p.outcome.Err = -1, cmd.Wait()
		collected(p.pid)
		if printed.Load() > MaxOutput {
			ended = ErrFlood // even if it had finished by then
		}
		if ended != nil {
			p.outcome.Err = ended
		} else if cmd.ProcessState != nil {
			p.outcome.setStatus(cmd.ProcessState)
		}
		p.outcome.Stdout, p.outcome.Stderr = stdout.bytes(), stderr.bytes()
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
		p.outcome.Elapsed = time.Since(p.began)
	}()
	select {
	case <-exited:
	case <-ctx.Done():
		ended = context.Cause(ctx)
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

func (o *Outcome) setStatus(state *os.ProcessState) {
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		o.Switches = usage.Nivcsw
	}
	o.Code, o.Err = state.ExitCode(), nil
	if s, ok := state.Sys().(syscall.WaitStatus); ok && s.Signaled() {
		o.Signalled, o.Err = true, fmt.Errorf("was killed by %s (%v)", unix.SignalName(s.Signal()), s.Signal())
	} else if o.Code != 0 {
		o.Err = fmt.Errorf("exited with status %d", o.Code)
	}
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
		c.overflow(ErrFlood)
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
