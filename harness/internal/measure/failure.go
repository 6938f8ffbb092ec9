package measure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// keptOutput is how much of a failed launch's output a report carries.
const keptOutput = 16 << 10

// conclude puts the figures into r, and says what went wrong, if
// anything did.
func (l *inFlight) conclude(ctx context.Context, r *Output) *proc.Failure {
	culprit := l.first
	if culprit == nil {
		culprit = l.failedServer()
	}
	if l.client == nil {
		if l.late == nil && culprit == nil {
			return &proc.Failure{Kind: proc.Stopped, Reason: fmt.Sprint(context.Cause(ctx))}
		}
		if l.late != nil {
			culprit = l.late
		}
		return l.blame(culprit, "")
	}
	figures := l.client.printed
	switch {
	case l.needsServersFigure():
		if figures = l.servers[0].printed; !figures.ok && !slices.ContainsFunc(figures.Records, isCorrupt) {
			return l.blameForNoFigure(ctx)
		}
	case figures.ok && slices.ContainsFunc(figures.Records, isMeasured):
		l.Habit.client = true
		if l.Habit.most[l.Read.Size] > 0 && !slices.ContainsFunc(figures.Records, isCorrupt) {
			return &proc.Failure{Kind: proc.NoResult, Output: l.transcript(l.client), Reason: l.name(l.client) +
				" printed a figure, but in an earlier launch it printed none, and may have failed; the server's figure from then cannot be compared with it"}
		}
	}
	r.Output = figures.Output
	cause, ok := figures.cause, figures.ok
	switch client := l.client.exit.Failure; {
	case slices.ContainsFunc(r.Records, isCorrupt):
		return nil
	case culprit == nil && ok && r.Client.AdapterIdle && l.crossesHosts() && slices.ContainsFunc(r.Records, isMeasured):
		return &proc.Failure{Kind: proc.WrongAdapter, Output: l.transcript(l.client), Reason: fmt.Sprintf(
			"the traffic did not go through %s, whose counters on %s did not move; check the routes, and how the program is told its adapter",
			l.Client.Job.Adapter, l.Client.Host.Name)}
	case culprit == nil && ok:
		return nil
	case culprit == nil, l.late != nil, client.Of(proc.HostLost, proc.NotStarted):
	case client.Of(proc.Exited) && !culprit.exit.Failure.Of(proc.HostLost) && (len(l.servers) == 1 || culprit.exit.Failure.Of(proc.Exited)):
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
func (l *inFlight) crossesHosts() bool {
	return len(l.Servers) > 0 && l.Client.Host.IsApartFrom(l.Servers[0].Host)
}

func (l *inFlight) failedServer() *running {
	for _, p := range l.servers {
		if p.exit.Failure != nil && p.exit.Failure.Kind != proc.Stopped {
			return p
		}
	}
	return nil
}

func isCorrupt(r record.Record) bool  { return r.Status == record.Corrupt }
func isMeasured(r record.Record) bool { return r.Status == record.Measured }

func allSkipped(records []record.Record) bool {
	return !slices.ContainsFunc(records, func(r record.Record) bool { return r.Status != record.Skipped })
}

// printed is what was read from one program's output.
type printed struct {
	format.Output
	ok       bool   // it gave a result
	cause    string // why not, if its output shows that
	noFigure bool   // it ended well, and printed nothing like a figure
}

// read reads a program's output. A run that ended badly has failed whatever it
// printed, unless it said that it cannot run here.
func (l *inFlight) read(p *running, exit host.Exit) (r printed) {
	if exit.Argv == nil || exit.Failure.Of(proc.Flooded) {
		return r
	}
	options := l.Read
	if options.Command = exit.Argv; options.Format == format.Time {
		r.Records = []record.Record{{
			Test: p.Job.Name(), Size: options.Size, Metric: record.Latency, Unit: record.Seconds,
			Value: exit.Elapsed.Seconds(), Primary: true,
		}}
		r.ok = exit.Failure == nil
		return r
	}
	var err error
	r.Output, err = format.Parse("output", exit.Printed(), options)
	run := new(format.RunError)
	switch {
	case err == nil:
		r.ok = exit.Failure == nil || allSkipped(r.Records) && exit.Failure.Of(proc.Exited)
	case errors.As(err, &run) && exit.Failure == nil:
		r.cause, r.noFigure = run.Advised(), run.NoFigure
	case errors.As(err, &run) && exit.Failure.Of(proc.Exited) && run.Line > 0:
		r.cause = run.Cause
	case exit.Failure == nil:
		r.cause = err.Error()
	}
	return r
}

// blameForNoFigure is for a launch whose client printed no figure, and whose server
// then gave none either.
func (l *inFlight) blameForNoFigure(ctx context.Context) *proc.Failure {
	client, server := l.client, l.servers[0]
	switch {
	case l.late == server && l.figuresSoFar > 0 && l.figuresSoFar < l.Habit.most[l.Read.Size]:
		return &proc.Failure{Kind: proc.TimedOut, Output: l.transcript(server), Reason: fmt.Sprintf(
			"%s had printed only %d of its usual %d figures %v after the client ended", l.name(server), l.figuresSoFar, l.Habit.most[l.Read.Size], l.Timeout)}
	case l.late == server:
		return &proc.Failure{Kind: proc.TimedOut, Output: l.transcript(server), Reason: fmt.Sprintf(
			"%s printed no figure, and %s had not finished %v later. %[1]s: %[4]s", l.name(client), l.name(server), l.Timeout, client.printed.cause)}
	case ctx.Err() != nil:
		return &proc.Failure{Kind: proc.Stopped, Reason: fmt.Sprint(context.Cause(ctx))}
	case l.failedServer() != nil:
		return l.blame(server, server.printed.cause)
	}
	// A server that printed part of a result, or alone printed at all, explains more.
	culprit := client
	if !server.printed.noFigure || len(client.exit.Printed()) == 0 && len(server.exit.Printed()) > 0 {
		culprit = server
	}
	return &proc.Failure{Kind: proc.NoResult, Reason: l.name(culprit) + ": " + culprit.printed.cause, Output: l.transcript(culprit)}
}

// blame gives the failure of one process, with the cause if one is known.
func (l *inFlight) blame(p *running, cause string) *proc.Failure {
	exit := p.exit
	f := &proc.Failure{Kind: proc.NoResult, Reason: l.name(p), Output: l.transcript(p)}
	if exit.Failure != nil {
		f.Kind = exit.Failure.Kind
	}
	switch {
	case p == l.late && l.late == l.client:
		f.Kind, f.Reason = proc.TimedOut, fmt.Sprintf("%s timed out after %v", f.Reason, l.Timeout)
	case p == l.late:
		f.Kind, f.Reason = proc.TimedOut, fmt.Sprintf("%s did not listen within %v", f.Reason, l.Timeout)
	case exit.Failure == nil:
	case f.Kind == proc.HostLost && p != l.client && len(l.servers) > 1:
		f.Reason = "the rank on " + exit.Failure.Reason
	case f.Kind == proc.HostLost || f.Kind == proc.NotStarted && p.Host.Name == "":
		f.Reason = exit.Failure.Reason
	case f.Kind == proc.NotStarted:
		f.Reason = p.Host.Name + ": " + exit.Failure.Reason
	default:
		f.Reason += " " + exit.Failure.Reason
	}
	if cause == "" && f.Kind == proc.Exited {
		said := bytes.TrimSpace(exit.Printed())
		cause = fmt.Sprintf("%.200s", said[bytes.LastIndexByte(said, '\n')+1:])
	}
	if cause != "" {
		f.Reason += ": " + cause
	}
	return f
}

// transcript gives what the culprit printed, and then what the other end did.
func (l *inFlight) transcript(culprit *running) string {
	other := l.client
	if culprit == l.client {
		if other = l.failedServer(); other == nil && len(l.servers) > 0 {
			other = l.servers[0]
		}
	}
	if other == nil || len(other.exit.Stdout)+len(other.exit.Stderr) == 0 {
		return lastPrinted(culprit.exit, keptOutput)
	}
	return fmt.Sprintf("%s\n--- %s printed\n%s", lastPrinted(culprit.exit, keptOutput/2), l.name(other), lastPrinted(other.exit, keptOutput/2))
}

func lastPrinted(exit host.Exit, most int) string {
	last := func(text []byte) []byte { return text[max(0, len(text)-most):] }
	exit.Stdout, exit.Stderr = last(exit.Stdout), last(exit.Stderr)
	return string(last(exit.Printed()))
}
