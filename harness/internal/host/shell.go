package host

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// shell reaches a host that has no agent. It takes the host's files to be at
// the paths that they have here, and its free ports to be the same.
type shell struct {
	launcher *Remote
	name     string
}

// WithoutAgent gives a host that starts each job through the launcher. It
// neither pins nor traces them, and it cannot be described or locked.
func WithoutAgent(launcher *Remote, name string) *Host {
	return &Host{Name: name, Address: launcher.Address(name), line: shell{launcher, name}}
}

// HasAgent reports whether the host can do more than run jobs.
func (h *Host) HasAgent() bool {
	_, bare := h.line.(shell)
	return !bare
}

func (shell) lost() *Loss { return nil }
func (shell) close()      {}

func (s shell) do(ctx context.Context, r request, notify func(event)) reply {
	if r.Start == nil {
		return reply{Error: s.name + " has no wiregauge"}
	}
	exit := s.run(ctx, *r.Start, notify)
	return reply{Exit: &exit}
}

func (s shell) run(ctx context.Context, job Job, notify func(event)) Exit {
	job, port, release, err := job.withPort()
	if err != nil {
		return failed(proc.NotStarted, err)
	}
	defer release()
	if path, err := Engine(); err == nil && job.Argv[0] == catalog.Program {
		job.Argv[0] = path
	}
	job.Env = slices.Concat(job.libraryPath(), job.Env)
	p, loss := s.start(ctx, job.spec())
	switch {
	case loss != nil && ctx.Err() != nil:
		return job.exit(proc.Failed(proc.Stopped, loss))
	case loss != nil:
		return lostExit(s.name, loss)
	}
	arrived := time.Now()
	if job.Serves && awaitReady(ctx, job, p, func(ctx context.Context) error { return s.listens(ctx, p, port) }) {
		notify(event{Number: port})
	}
	out := p.Wait()
	out.Elapsed, out.Switches = time.Since(arrived), 0 // those were the launcher's
	return job.exit(out)
}

func (s shell) start(ctx context.Context, spec proc.Spec) (*proc.Process, *Loss) {
	p, loss := s.launcher.Start(ctx, s.name, spec, leastDial)
	if loss == nil {
		go func() {
			select {
			case <-ctx.Done():
				p.Stop()
			case <-p.Done():
			}
		}()
	}
	return p, loss
}

// listens is Process.WaitReady in the words of a shell.
func (s shell) listens(ctx context.Context, server *proc.Process, port int) error {
	script := "sleep 1"
	if port != 0 {
		script = fmt.Sprintf(`until grep -qsE ':%04X [0-9A-F:]+ 0[7A] ' /proc/net/tcp* /proc/net/udp*; do sleep 0.02; done`, port)
	}
	watcher, loss := s.start(ctx, proc.Spec{Argv: []string{"sh", "-c", script}})
	if loss != nil {
		return loss
	}
	defer watcher.Stop()
	select {
	case <-watcher.Done():
		return watcher.Wait().Err()
	case <-server.Done():
		return proc.ErrExited
	}
}
