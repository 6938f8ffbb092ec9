package measure

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// The roles of a build.
const (
	Candidate = "candidate"
	Base      = "base"
)

// Build is one of the builds under test. Its Prefix may be empty.
type Build struct{ Role, Prefix string }

// Reading is what one launch gave.
type Reading struct {
	Records      []record.Record
	Sample       record.Sample // without a Value: that is each case's own
	Method       int
	ProbeVersion int
	Warnings     []string
}

// Failure is a launch that crashed, hung or printed no result.
type Failure struct {
	Reason string
	Output string // the end of what it printed
}

func (f *Failure) Error() string { return f.Reason }

// keptOutput is how much of a failed child's output a report carries.
const keptOutput = 16 << 10

// failed describes a child that went wrong, with the cause if one is known.
func failed(who string, out launch.Outcome, cause string) *Failure {
	text := printed(out)
	if cause == "" && out.Code > 0 {
		said := bytes.TrimSpace(text)
		cause = fmt.Sprintf("%.200s", said[bytes.LastIndexByte(said, '\n')+1:])
	}
	f := &Failure{Reason: who, Output: string(text[max(0, len(text)-keptOutput):])}
	if out.Err != nil {
		f.Reason += " " + out.Err.Error()
	}
	if cause != "" {
		f.Reason += ": " + cause
	}
	return f
}

func printed(out launch.Outcome) []byte {
	if len(out.Stderr) == 0 {
		return out.Stdout
	}
	if len(out.Stdout) == 0 || bytes.HasSuffix(out.Stdout, []byte("\n")) {
		return slices.Concat(out.Stdout, out.Stderr)
	}
	return slices.Concat(out.Stdout, []byte("\n"), out.Stderr)
}

// ends is the processes of one launch.
type ends struct {
	client, server launch.Spec // the server's Argv is nil where there is none
	port           int         // the server's, where it was given one
	ranks          []rank
}

// Launch runs the target once. Any error is a *Failure.
func (t *Target) Launch(ctx context.Context, build Build) (Reading, error) {
	e, err := t.ends(build)
	if err != nil {
		return Reading{}, &Failure{Reason: err.Error()}
	}
	first := !t.seen[build.Role]
	t.seen[build.Role] = true
	untraced := e
	var trace provenance.Trace
	if first && t.far == nil && t.Test.Engine == nil {
		trace = provenance.NewTrace()
		e.client.Env = slices.Concat(e.client.Env, trace.Env())
		e.server.Env = slices.Concat(e.server.Env, trace.Env())
	}

	var r Reading
	out, failure := t.observe(ctx, e, &r)
	libraries := trace.Libraries()
	if failure != nil {
		return r, failure
	}
	parsed, failure := t.parse(e.client.Argv, out)
	if failure != nil {
		return r, failure
	}
	r.Records, r.Warnings = parsed.Records, parsed.Warnings
	for _, rec := range r.Records {
		if l := rec.Launch; l != nil {
			r.Method, parsed.Version, libraries = l.Method, l.Engine, provenance.Merge(l.Libraries, libraries)
			if t.Test.Engine != nil {
				r.Sample.Conditions, r.ProbeVersion = l.Conditions, l.ProbeVersion
			}
		}
	}
	if first {
		t.site.Witness.saw(ctx, t, build, untraced, parsed.Version, libraries)
	}
	return r, nil
}

// observe runs the ends, and notes the conditions around them in r.
func (t *Target) observe(ctx context.Context, e ends, r *Reading) (out launch.Outcome, failure *Failure) {
	s := t.site
	probed := t.far == nil && t.Test.Engine == nil
	if probed {
		r.Sample.Before = s.prober.before(ctx, t.pinned())
	}
	r.Sample.At = math.Round(1000*s.Clock().Seconds()) / 1000
	switches := childSwitches()
	out, failure = t.runAll(ctx, e)
	if probed {
		r.Sample.ContextSwitches = childSwitches() - switches
		r.Sample.After, r.ProbeVersion = s.prober.take(ctx, t.pinned()), s.prober.version
	}
	if t.far == nil {
		r.Sample.Load = s.load.read()
	}
	return out, failure
}

// parse reads the client's output. A run that ended badly is a failure
// whatever it printed, unless it said that the data was wrong, or that it
// cannot run here.
func (t *Target) parse(argv []string, out launch.Outcome) (format.Output, *Failure) {
	name := filepath.Base(argv[0])
	options := format.Options{Format: t.Test.Format, Command: argv, Size: t.Size}
	if t.Test.Engine != nil {
		options.Format = "wiregauge"
	}
	parsed, err := format.Parse("output", printed(out), options)
	has := func(status record.Status) func(record.Record) bool {
		return func(r record.Record) bool { return r.Status == status }
	}
	if err == nil {
		allSkipped := !slices.ContainsFunc(parsed.Records, func(r record.Record) bool { return r.Status != record.Skipped })
		if out.Err == nil || slices.ContainsFunc(parsed.Records, has(record.Corrupt)) || allSkipped && out.Code > 0 {
			return parsed, nil
		}
	}
	var cause string
	if run := new(format.RunError); errors.As(err, &run) && (out.Err == nil || out.Code > 0 && run.Line > 0) {
		cause = run.Cause
	} else if err != nil && out.Err == nil {
		cause = err.Error()
	}
	return parsed, failed(name, out, cause)
}

func (t *Target) ends(build Build) (e ends, err error) {
	test := t.Test
	if test.Uses(suite.Port) || t.far != nil && test.Engine != nil {
		if e.port, err = launch.FreePort(); err != nil {
			return e, err
		}
	}
	values := map[string]string{
		suite.Prefix: build.Prefix, suite.Port: strconv.Itoa(e.port), suite.Size: t.Size.Digits(),
		suite.Device: t.Device, suite.ServerHost: "127.0.0.1",
		suite.ServerCPU: strconv.Itoa(t.CPUs[0]), suite.ClientCPU: strconv.Itoa(t.CPUs[len(t.CPUs)-1]),
	}
	if t.far != nil {
		values[suite.ServerHost] = t.far.launcher.Address(test.Hosts[0])
	}
	e.client = launch.Spec{Env: suite.Expand(test.Env, values), Timeout: test.Timeout}
	if t.far == nil {
		e.client.CPUs = t.allowed()
	}
	if test.Engine != nil {
		return t.engineEnds(e, build, values)
	}
	if test.Server != nil {
		if !suite.Mentions(slices.Concat(test.Server, test.Env), suite.Port) {
			e.port = 0
		}
		if e.server, err = t.command(e.client, suite.Expand(test.Server, values), build); err != nil {
			return e, err
		}
		if cpus := e.client.CPUs; len(cpus) == 2 {
			e.server.CPUs, e.client.CPUs = cpus[:1], cpus[1:]
		}
	}
	e.client, err = t.command(e.client, suite.Expand(test.Command, values), build)
	return e, err
}

// command settles which file runs. A path is never replaced by a program from
// PATH, and a build's own program finds that build's libraries first.
func (t *Target) command(spec launch.Spec, argv []string, build Build) (launch.Spec, error) {
	spec.Argv = argv
	if t.far == nil {
		path, err := exec.LookPath(argv[0])
		if err != nil {
			return spec, fmt.Errorf("cannot run %s: %w", argv[0], cmp.Or(errors.Unwrap(errors.Unwrap(err)), errors.Unwrap(err), err))
		}
		argv[0] = path
	}
	if build.Prefix == "" || !provenance.Within(build.Prefix, argv[0]) {
		return spec, nil
	}
	if dirs := provenance.LibraryDirs(build.Prefix); dirs != nil {
		dirs = append(dirs, filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))...)
		// It goes first, so that the suite's own setting wins.
		spec.Env = slices.Concat([]string{"LD_LIBRARY_PATH=" + strings.Join(dirs, ":")}, spec.Env)
	}
	return spec, nil
}

func (t *Target) engineEnds(e ends, build Build, values map[string]string) (ends, error) {
	engine, err := t.engine(build)
	if err != nil {
		return e, err
	}
	argv := slices.Concat([]string{engine, "--json"}, suite.Expand(t.Test.Engine.Flags(), values))
	if t.Size.Known() {
		argv = append(argv, "-s", t.Size.Digits())
	}
	if t.Device != "" {
		argv = append(argv, "-d", t.Device)
	}
	if build.Prefix != "" {
		argv = append(argv, "--prefix", build.Prefix)
	}
	e.client.Env = append(e.client.Env, "WIREGAUGE_TOKEN="+rand.Text())
	if t.far == nil {
		e.client.Argv = slices.Concat(argv, []string{"-l", "--probe", "-c", topo.FormatCPUList(t.pinned())})
		return e, nil
	}
	e.server = e.client
	e.server.Argv = slices.Concat(argv, []string{"-p", values[suite.Port]})
	e.client.Argv = slices.Concat(e.server.Argv, []string{values[suite.ServerHost]})
	return t.addRanks(e, argv)
}

// engine chooses the engine. Libraries are compared through one engine, but
// where the engine's own transports are under test, so is the build's engine.
func (t *Target) engine(build Build) (string, error) {
	if build.Prefix != "" && t.Test.Engine.Builtin() {
		if path, err := exec.LookPath(filepath.Join(build.Prefix, "bin", launch.EngineName)); err == nil {
			return path, nil
		}
	}
	return launch.Engine()
}
