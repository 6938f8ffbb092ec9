package pair

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/host"
)

// Failure is a launch that gave no result.
type Failure struct {
	Kind   Kind
	Reason string
	Output string // the end of what its programs printed
}

func (f *Failure) Error() string { return f.Reason }

// Kind is the way in which a launch failed.
type Kind string

// The kinds of failure.
const (
	NotStarted   Kind = "not-started"
	Exited       Kind = "exited"    // with a status other than 0
	Signalled    Kind = "signalled" // a crash, or an abort that reached it before the harness
	TimedOut     Kind = "timed-out"
	NoResult     Kind = "no-result" // its output could not be read, or had no end
	HostLost     Kind = "host-lost"
	Interrupted  Kind = "interrupted"   // the harness is ending
	WrongLibrary Kind = "wrong-library" // it ran, but not the build that was meant
	WrongAdapter Kind = "wrong-adapter" // it ran, but its traffic went another way
)

var kindOf = map[host.Ending]Kind{
	host.Succeeded: NoResult, host.NotStarted: NotStarted, host.Failed: Exited, host.Signalled: Signalled,
	host.Flooded: NoResult, host.Stopped: Interrupted, host.HostLost: HostLost,
}

// keptOutput is how much of a failed launch's output a report carries.
const keptOutput = 16 << 10

// conclude reads the client's output into r, and says what went wrong, if
// anything did.
func (l *launching) conclude(ctx context.Context, r *Result) *Failure {
	culprit := l.first
	if culprit == nil {
		culprit = l.failedServer()
	}
	if l.client == nil {
		if l.late == nil && culprit == nil {
			return &Failure{Kind: Interrupted, Reason: fmt.Sprint(context.Cause(ctx))}
		}
		if l.late != nil {
			culprit = l.late
		}
		return l.blame(culprit, "")
	}
	cause, ok := l.read(r)
	switch client := l.client.exit.Ending; {
	case slices.ContainsFunc(r.Records, isCorrupt):
		return nil
	case culprit == nil && ok && r.Client.AdapterIdle && l.crossesHosts() && slices.ContainsFunc(r.Records, isMeasured):
		return &Failure{Kind: WrongAdapter, Output: l.transcript(l.client), Reason: fmt.Sprintf(
			"the traffic did not go through %s, whose counters on %s did not move; check the routes, and how the program is told its adapter",
			l.Client.Job.Adapter, l.Client.Host.Name)}
	case culprit == nil && ok:
		return nil
	case culprit == nil, l.late != nil, client == host.HostLost, client == host.NotStarted:
	case client == host.Failed && culprit.exit.Ending != host.HostLost && (len(l.servers) == 1 || culprit.exit.Ending == host.Failed):
		// A client that fails by itself explains more than the server that it left.
	default:
		return l.blame(culprit, "")
	}
	if ok {
		return nil
	}
	return l.blame(l.client, cause)
}

// crossesHosts reports whether the traffic has to leave the client's host.
// Within one host, not every adapter counts what it carries.
func (l *launching) crossesHosts() bool {
	return len(l.Servers) > 0 && l.Client.Host.IsApartFrom(l.Servers[0].Host)
}

func (l *launching) failedServer() *process {
	for _, p := range l.servers {
		if p.exit.Ending != host.Succeeded && p.exit.Ending != host.Stopped {
			return p
		}
	}
	return nil
}

func isCorrupt(r record.Record) bool  { return r.Status == record.Corrupt }
func isMeasured(r record.Record) bool { return r.Status == record.Measured }

// read reports whether the client gave a result, and otherwise the cause if its
// output shows one. A run that ended badly has failed whatever it printed,
// unless it said that it cannot run here.
func (l *launching) read(r *Result) (cause string, ok bool) {
	exit := r.Client
	if exit.Argv == nil || exit.Ending == host.Flooded {
		return "", false
	}
	options := l.Read
	if options.Command = exit.Argv; options.Format == format.Time {
		r.Records = []record.Record{{
			Test: l.Client.Job.Name(), Size: options.Size, Metric: record.Latency, Unit: record.Seconds,
			Value: exit.Elapsed.Seconds(), Primary: true,
		}}
		return "", exit.Ending == host.Succeeded
	}
	var err error
	r.Output, err = format.Parse("output", exit.Printed(), options)
	run := new(format.RunError)
	switch {
	case err == nil:
		allSkipped := !slices.ContainsFunc(r.Records, func(r record.Record) bool { return r.Status != record.Skipped })
		return "", exit.Ending == host.Succeeded || allSkipped && exit.Ending == host.Failed
	case errors.As(err, &run) && exit.Ending == host.Succeeded:
		return run.Advised(), false
	case errors.As(err, &run) && exit.Ending == host.Failed && run.Line > 0:
		return run.Cause, false
	case exit.Ending == host.Succeeded:
		return err.Error(), false
	}
	return "", false
}

// blame gives the failure of one process, with the cause if one is known.
func (l *launching) blame(p *process, cause string) *Failure {
	exit := p.exit
	f := &Failure{Kind: kindOf[exit.Ending], Reason: l.name(p), Output: l.transcript(p)}
	switch {
	case p == l.late && l.late == l.client:
		f.Kind, f.Reason = TimedOut, fmt.Sprintf("%s timed out after %v", f.Reason, l.Timeout)
	case p == l.late:
		f.Kind, f.Reason = TimedOut, fmt.Sprintf("%s did not listen within %v", f.Reason, l.Timeout)
	case f.Kind == HostLost && p != l.client && len(l.servers) > 1:
		f.Reason = "the rank on " + exit.Error
	case f.Kind == HostLost || f.Kind == NotStarted && p.Host.Name == "":
		f.Reason = exit.Error
	case f.Kind == NotStarted:
		f.Reason = p.Host.Name + ": " + exit.Error
	case exit.Error != "":
		f.Reason += " " + exit.Error
	}
	if cause == "" && f.Kind == Exited {
		said := bytes.TrimSpace(exit.Printed())
		cause = fmt.Sprintf("%.200s", said[bytes.LastIndexByte(said, '\n')+1:])
	}
	if cause != "" {
		f.Reason += ": " + cause
	}
	return f
}

// transcript gives what the culprit printed, and then what the other end did.
func (l *launching) transcript(culprit *process) string {
	other := l.client
	if culprit == l.client {
		if other = l.failedServer(); other == nil && len(l.servers) > 0 {
			other = l.servers[0]
		}
	}
	if other == nil || len(other.exit.Stdout)+len(other.exit.Stderr) == 0 {
		return tail(culprit.exit, keptOutput)
	}
	return fmt.Sprintf("%s\n--- %s printed\n%s", tail(culprit.exit, keptOutput/2), l.name(other), tail(other.exit, keptOutput/2))
}

func tail(exit host.Exit, most int) string {
	last := func(text []byte) []byte { return text[max(0, len(text)-most):] }
	exit.Stdout, exit.Stderr = last(exit.Stdout), last(exit.Stderr)
	return string(last(exit.Printed()))
}
