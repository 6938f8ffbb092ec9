package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
	"github.com/wiregauge/wiregauge/harness/internal/remote"
)

// shell reaches a host that has no agent. It takes the host's files to be at
// the paths that they have here, and its free ports to be the same.
type shell struct {
	launcher *remote.Launcher
	name     string
}

// WithoutAgent gives a host that starts each job through the launcher. It
// neither pins nor traces them, and it cannot be described or locked.
func WithoutAgent(launcher *remote.Launcher, name string) *Host {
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
		return notStarted(err)
	}
	defer release()
	if path, err := engine(); err == nil && job.Argv[0] == catalog.Program {
		job.Argv[0] = path
	}
	job.Env = slices.Concat(job.libraryPath(), job.Env)
	spec := job.spec()
	spec.Timeout = job.Timeout
	p, err := s.start(ctx, spec)
	if unreachable := new(remote.Unreachable); errors.As(err, &unreachable) {
		if ctx.Err() != nil {
			return job.exit(ctx, launch.Outcome{Code: -1, Err: err})
		}
		return Exit{Ending: HostLost, Error: s.name + " " + err.Error(), Stderr: []byte(unreachable.Output)}
	}
	arrived := time.Now()
	if job.Serves && awaitReady(ctx, job, p, func(ctx context.Context) error { return s.listens(ctx, p, port) }) {
		notify(event{Number: port})
	}
	out := p.Wait()
	out.Elapsed, out.Switches = time.Since(arrived), 0 // those were the launcher's
	return job.exit(ctx, out)
}

func (s shell) start(ctx context.Context, spec launch.Spec) (*launch.Process, error) {
	p, err := s.launcher.Start(ctx, s.name, spec, leastDial)
	if err == nil {
		go func() {
			select {
			case <-ctx.Done():
				p.Stop()
			case <-p.Done():
			}
		}()
	}
	return p, err
}

// listens is Process.WaitReady in the words of a shell.
func (s shell) listens(ctx context.Context, server *launch.Process, port int) error {
	script := "sleep 1"
	if port != 0 {
		script = fmt.Sprintf(`until grep -qsE ':%04X [0-9A-F:]+ 0[7A] ' /proc/net/tcp* /proc/net/udp*; do sleep 0.02; done`, port)
	}
	watcher, err := s.start(ctx, launch.Spec{Argv: []string{"sh", "-c", script}})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	select {
	case <-watcher.Done():
		return watcher.Wait().Err
	case <-server.Done():
		return launch.ErrExited
	}
}
