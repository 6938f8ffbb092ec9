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
	"github.com/wiregauge/wiregauge/harness/internal/launch"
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
		return notStarted(err)
	}
	defer release()
	if job.Argv[0], err = find(job.Argv[0]); err != nil {
		return notStarted(err)
	}
	job.Env = slices.Concat(job.libraryPath(), job.Env) // the suite's own setting wins
	spec := job.spec()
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
	p, err := launch.Start(ctx, spec)
	if err != nil {
		return notStarted(err)
	}
	if job.Serves && awaitReady(ctx, job, p, func(ctx context.Context) error { return p.WaitReady(ctx, port) }) {
		notify(event{Number: port})
	}
	if job.Trace && job.Name() != catalog.Program { // the engine keeps its environment
		trace.Watch(p)
	}
	exit := job.exit(ctx, p.Wait())
	exit.AdapterIdle = exit.Ending == Succeeded && idle(ctx)
	if job.Trace {
		// A server is usually stopped, and still has to be named.
		exit.Files = trace.Files(context.WithoutCancel(ctx), job.Argv, job.Env, job.Prefix)
	}
	return exit
}

// find settles which file runs. A path is never replaced by a program from PATH.
func find(program string) (string, error) {
	if program == catalog.Program {
		return engine()
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w", program, cmp.Or(errors.Unwrap(errors.Unwrap(err)), errors.Unwrap(err), err))
	}
	return path, nil
}

// engine finds the engine: beside this program, or else on PATH.
func engine() (string, error) {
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
		port, release, err = launch.TakePort(j.FirstPort)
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

func (j Job) spec() launch.Spec {
	return launch.Spec{
		Argv: j.Argv, Env: j.Env, Unset: []string{catalog.ForgeTokenVariable}, CPUs: j.CPUs,
		HoldInput: slices.ContainsFunc(j.Argv, mpirun.MatchString),
	}
}

// awaitReady reports whether a server came to be ready.
func awaitReady(ctx context.Context, job Job, p *launch.Process, listens func(context.Context) error) bool {
	if job.ReadyAfter == 0 {
		return listens(ctx) == nil
	}
	waiting, cancel := context.WithTimeout(ctx, job.ReadyAfter)
	defer cancel()
	go func() {
		<-p.Done()
		cancel()
	}()
	_ = listens(waiting) // a server that failed says why in its outcome
	select {
	case <-p.Done():
		return p.Wait().Err == nil
	default:
		return ctx.Err() == nil
	}
}

func notStarted(err error) Exit { return Exit{Ending: NotStarted, Error: err.Error()} }

func (j Job) exit(ctx context.Context, out launch.Outcome) Exit {
	var trailer []byte
	if at := bytes.LastIndex(out.Stderr, []byte(j.Trailer)); j.Trailer != "" && at >= 0 {
		out.Stderr, trailer = out.Stderr[:at], out.Stderr[at:]
	}
	e := Exit{
		Argv: j.Argv, Env: j.Env, Stdout: shorten(out.Stdout, j.Keep), Stderr: shorten(out.Stderr, j.Keep),
		Elapsed: out.Elapsed, Switches: out.Switches, Trailer: trailer,
	}
	switch {
	case out.Err == nil:
		return e
	case out.Signalled:
		e.Ending = Signalled
	case errors.Is(out.Err, launch.ErrFlood):
		e.Ending = Flooded
	case out.Code < 0 && ctx.Err() != nil:
		e.Ending, out.Err = Stopped, launch.ErrStopped
	default:
		e.Ending = Failed
	}
	e.Error = out.Err.Error()
	return e
}

// shorten keeps the start and the end of a long stream.
func shorten(stream []byte, most int) []byte {
	if most == 0 || len(stream) <= most {
		return stream
	}
	return slices.Concat(stream[:most/2], []byte("\n...\n"), stream[len(stream)-most/2:])
}
