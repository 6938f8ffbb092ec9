package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// here does the work on this machine, for the harness or for an agent.
type here struct{}

func (here) lost() *Loss { return nil }
func (here) close()      {}

func (here) do(ctx context.Context, r request, notify func(event)) reply {
	switch {
	case r.Query != nil:
		return reply{Description: describe(ctx, *r.Query)}
	case r.Lock != nil:
		unlock, err := r.Lock.Lock(ctx, func(cpu int) { notify(event{Waiting: true, Number: cpu}) })
		if err != nil {
			return reply{Error: err.Error()}
		}
		defer unlock()
		notify(event{})
		<-ctx.Done()
		return reply{}
	}
	exit := runHere(ctx, *r.Start, notify)
	return reply{Exit: &exit}
}

func runHere(ctx context.Context, job Job, notify func(event)) Exit {
	job, port, release, err := job.withPort()
	if err != nil {
		return failed(proc.NotStarted, err)
	}
	defer release()
	if err := job.keepToOwnGPUs(); err != nil {
		return failed(proc.NotStarted, err)
	}
	if job.Argv[0], err = find(job.Argv[0]); err != nil {
		return failed(proc.NotStarted, err)
	}
	job.Env = slices.Concat(job.libraryPath(), job.Env) // the suite's own setting wins
	spec := job.spec()
	spec.Timeout = 0
	if self, err := os.Executable(); err == nil && job.Wrapper != nil {
		spec.Argv = slices.Concat([]string{self}, job.Wrapper, job.Argv)
	}
	var trace provenance.Trace
	if job.Trace {
		trace = provenance.NewTrace()
		defer trace.Close()
		spec.Env = slices.Concat(spec.Env, trace.Env())
	}
	idle := watchAdapter(job.Adapter)
	p, failure := proc.Start(ctx, spec)
	if failure != nil {
		return failed(failure.Kind, failure)
	}
	if job.Serves && awaitReady(ctx, job, p, func(ctx context.Context) error { return p.WaitReady(ctx, port) }) {
		notify(event{Number: port})
	}
	if job.Trace && job.Name() != catalog.Program { // the engine keeps its environment
		trace.Watch(p)
	}
	exit := job.exit(p.Wait())
	exit.AdapterIdle = exit.Failure == nil && idle(ctx)
	if job.Trace {
		// A server is usually stopped, and still has to be named.
		exit.Files = trace.Files(context.WithoutCancel(ctx), job.Argv, job.Env, job.Prefix)
	}
	return exit
}

// find settles which file runs. A path is never replaced by a program from PATH.
func find(program string) (string, error) {
	if program == catalog.Program {
		return Engine()
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w", program, cmp.Or(errors.Unwrap(errors.Unwrap(err)), errors.Unwrap(err), err))
	}
	return path, nil
}

// Engine finds the engine: beside this program, or else on PATH.
func Engine() (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), catalog.Program)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(catalog.Program)
	if err != nil {
		return "", errors.New(catalog.Program + " is neither beside wiregauge nor on PATH; 'make' builds both")
	}
	return path, nil
}

// withPort gives a copy of the job in which Port is filled in. The port is 0
// if the job does not ask for one.
func (j Job) withPort() (filled Job, port int, release func(), err error) {
	release = func() {}
	if j.Mentions(Port) {
		port, release, err = proc.TakePort(j.FirstPort)
	}
	return j.Fill(Port, strconv.Itoa(port)), port, release, err
}

func (j Job) libraryPath() []string {
	if j.Prefix == "" || !provenance.Within(j.Prefix, j.Argv[0]) || j.Name() == catalog.Program {
		return nil
	}
	dirs := provenance.LibraryDirs(j.Prefix)
	if dirs == nil {
		return nil
	}
	return []string{"LD_LIBRARY_PATH=" + strings.Join(append(dirs, filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))...), ":")}
}

// mpirun matches the commands whose input is held open. MPICH's mpirun passes the
// end of its input on to the ranks, and dies of SIGPIPE if they have already left.
var mpirun = regexp.MustCompile(`\bmpi(run|exec)\b`)

func (j Job) spec() proc.Spec {
	j.Unset = slices.Concat(exportRule, []string{catalog.ForgeTokenVariable})
	j.HoldInput = slices.ContainsFunc(j.Argv, mpirun.MatchString)
	return j.Spec
}

// awaitReady reports whether a server came to be ready.
func awaitReady(ctx context.Context, job Job, p *proc.Process, listens func(context.Context) error) bool {
	if job.ReadyAfter == 0 {
		return listens(ctx) == nil
	}
	waiting, cancel := context.WithTimeout(ctx, job.ReadyAfter)
	defer cancel()
	go func() {
		<-p.Done()
		cancel()
	}()
	_ = listens(waiting) // a server that failed says why in its exit
	select {
	case <-p.Done():
		return p.Wait().Failure == nil
	default:
		return ctx.Err() == nil
	}
}

func (j Job) exit(out proc.Exit) Exit {
	e := Exit{Exit: out, Argv: j.Argv, Env: j.Env}
	if at := bytes.LastIndex(e.Stderr, []byte(j.Trailer)); j.Trailer != "" && at >= 0 {
		e.Stderr, e.Trailer = e.Stderr[:at], e.Stderr[at:]
	}
	e.Stdout, e.Stderr = shorten(e.Stdout, j.Keep), shorten(e.Stderr, j.Keep)
	if e.Failure.Of(proc.Stopped) {
		e.Failure = proc.Fail(proc.Stopped, proc.ErrStopped) // why its context ended is the harness's to say
	}
	return e
}

// shorten keeps the start and the end of a long stream.
func shorten(stream []byte, most int) []byte {
	if most == 0 || len(stream) <= most {
		return stream
	}
	return slices.Concat(stream[:most/2], []byte("\n...\n"), stream[len(stream)-most/2:])
}
