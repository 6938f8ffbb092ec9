// Package host is a place where programs run: this machine, or another that is
// reached through ssh, mpirun or srun.
//
// Starting every program through ssh or mpirun would cost up to a second each.
// So the launcher starts one agent on each other host, which does there what
// this package does here. The agent is no daemon: when its input ends or falls
// silent, it ends its children and exits. A host that has no wiregauge can
// still run programs, each through the launcher, and do nothing else.
package host

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// Host is safe for concurrent use.
type Host struct {
	Name    string // empty for this machine, unless the user named it
	Address string // by which other hosts reach it
	// About is its answer to the query that it was connected with, or nil.
	About *Description

	line     line
	gpuDoubt string
}

// line carries requests to a host.
type line interface {
	// do gives the last reply to a request, and hands the earlier ones to notify.
	// The end of ctx asks for the work to be stopped.
	do(ctx context.Context, r request, notify func(event)) reply
	lost() *Loss
	close()
}

// Here gives this machine.
func Here() *Host { return &Host{Address: "127.0.0.1", line: here{}} }

// Port stands for a free port in a job's arguments and environment. The host
// chooses it. No real argument can hold this text.
const Port = "\x00port\x00"

// Job is a program to run on a host. Its Timeout ends only a job that the harness
// can no longer reach; any other ends with its context.
type Job struct {
	proc.Spec
	// Prefix is the build under test. A program inside it finds its libraries first.
	Prefix string `json:"prefix,omitempty"`
	// Trace asks for the files that the job ran and loaded.
	Trace bool `json:"trace,omitempty"`
	// Adapter, if set, is one that the job has to send through.
	Adapter string `json:"adapter,omitempty"`
	// Wrapper, if set, is a command of the host's wiregauge that runs Argv. What
	// it adds to standard error, from the text Trailer on, is set apart. A host
	// without wiregauge runs Argv alone.
	Wrapper []string `json:"wrapper,omitempty"`
	Trailer string   `json:"trailer,omitempty"`

	// Serves asks for an event when the program listens: on Port if it was given
	// that, or else on anything.
	Serves    bool `json:"serves,omitempty"`
	FirstPort int  `json:"first_port,omitempty"` // the lowest that Port may be; 0 is any
	// ReadyAfter, if set, is how long a server that has not failed may take to
	// listen before it is taken to wait in a way that cannot be seen, such as RDMA CM.
	ReadyAfter time.Duration `json:"ready_after,omitempty"`

	// Keep bounds how much of each output stream comes back. Zero is all of it.
	Keep int `json:"keep,omitempty"`
}

// Name gives the program's file name.
func (j Job) Name() string { return filepath.Base(j.Argv[0]) }

// Mentions reports whether the job has a placeholder.
func (j Job) Mentions(placeholder string) bool {
	return slices.ContainsFunc(slices.Concat(j.Argv, j.Env), func(text string) bool { return strings.Contains(text, placeholder) })
}

// Fill gives the job with a value in place of a placeholder.
func (j Job) Fill(placeholder, value string) Job {
	for _, texts := range []*[]string{&j.Argv, &j.Env} {
		*texts = slices.Clone(*texts)
		for i, text := range *texts {
			(*texts)[i] = strings.ReplaceAll(text, placeholder, value)
		}
	}
	return j
}

// Exit is how a job ended.
type Exit struct {
	proc.Exit
	// Argv and Env are the job's, with the program's path and the port filled in.
	Argv    []string          `json:"argv,omitempty"`
	Env     []string          `json:"env,omitempty"`
	Trailer []byte            `json:"trailer,omitempty"`
	Files   *provenance.Files `json:"files,omitempty"` // of a job that was traced
	// AdapterIdle says that the job succeeded, and its Adapter's counters show that it sent nothing.
	AdapterIdle bool `json:"adapter_idle,omitempty"`
}

func failed(kind proc.Kind, cause error) Exit { return Exit{Exit: proc.Failed(kind, cause)} }

// lostExit is the exit of a job whose host is lost.
func lostExit(name string, loss *Loss) Exit {
	exit := failed(proc.HostLost, errors.New(name+" "+loss.Cause))
	exit.Stderr = []byte(loss.Output)
	return exit
}

// Run runs a job until it or ctx ends. For a job that Serves it calls ready, once
// the program listens, and never after it has returned.
func (h *Host) Run(ctx context.Context, job Job, ready func(port int)) Exit {
	r := h.line.do(ctx, request{Start: &job}, func(e event) { ready(e.Number) })
	switch loss := h.Lost(); {
	case r.Exit != nil:
		return *r.Exit
	case loss != nil:
		return lostExit(h.Name, loss)
	}
	return failed(proc.Stopped, proc.ErrStopped)
}

// Describe asks what the host has.
func (h *Host) Describe(ctx context.Context, q Query) (*Description, error) {
	r := h.line.do(ctx, request{Query: &q}, func(event) {})
	if r.Description == nil {
		return nil, h.failure(ctx, r)
	}
	return r.Description, nil
}

// Lock waits for this run's turn on some of the host's CPUs.
func (h *Host) Lock(ctx context.Context, cpus []int, waiting func(cpu int)) (unlock func(), err error) {
	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, release)()
	claim, held, ended := proc.NewClaim(cpus), make(chan struct{}), make(chan reply, 1)
	go func() {
		ended <- h.line.do(holding, request{Lock: &claim}, func(e event) {
			if e.Waiting {
				waiting(e.Number)
			} else {
				close(held)
			}
		})
	}()
	select {
	case <-held:
		return func() { release(); <-ended }, nil
	case r := <-ended:
		release()
		return nil, h.failure(ctx, r)
	}
}

func (h *Host) failure(ctx context.Context, r reply) error {
	if loss := h.Lost(); loss != nil {
		return errors.New(h.Name + " " + loss.Cause)
	}
	return cmp.Or(context.Cause(ctx), errors.New(r.Error))
}

// Loss says why a host is given up.
type Loss struct {
	Cause  string // words that follow the host's name
	Output string // what the launcher and the host printed
	// NoAgent says that the host was reached, but wiregauge did not start there.
	NoAgent bool
	// OtherRelease says that the host has another release of wiregauge.
	OtherRelease bool
	// shared says that its agent hung up in a step that it shared with others.
	shared bool
}

func (l *Loss) Error() string { return l.Cause }

// Lost says why the host is given up, or is nil.
func (h *Host) Lost() *Loss { return h.line.lost() }

// IsApartFrom reports whether two hosts are known to be different machines.
func (h *Host) IsApartFrom(other *Host) bool {
	return h.About != nil && other.About != nil && h.About.Hostname != other.About.Hostname
}

// IsHere reports whether the host is this machine.
func (h *Host) IsHere() bool { return h.line == here{} }

// Close ends the host's agent, and with it every job.
func (h *Host) Close() { h.line.close() }
