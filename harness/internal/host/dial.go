package host

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// dialling holds a place for each connection that is being made. By default
// sshd begins to drop them when ten are logging in, and a jump host sees all.
var dialling = make(chan struct{}, 8)

const (
	// slowDial is how long a connection keeps its place. One that takes longer
	// is probably to a dead host, and must not hold up the others.
	slowDial = 2 * time.Second
	maxDials = 10
)

func unreachable(cause, output string) *Loss {
	return &Loss{Cause: "cannot be reached: " + cause, Output: output}
}

// Start runs spec on host, and returns once it has got there; it allows each
// try as long as patience. Stopping the process, or losing the harness, ends
// it there too, but the end of ctx does not. A spec with Stdin must itself end
// when that does.
func (l *Remote) Start(ctx context.Context, host string, spec proc.Spec, patience time.Duration) (*proc.Process, *Loss) {
	if host == "" || host[0] == '-' {
		return nil, unreachable(fmt.Sprintf("%q is not a host name", host), "")
	}
	for try := 1; ; try++ {
		p, failure, tries := l.dial(ctx, host, spec, patience)
		if failure == nil {
			return p, nil
		}
		if try >= tries {
			return nil, failure
		}
		select {
		case <-ctx.Done():
			return nil, failure
		case <-time.After(rand.N(100 * time.Millisecond << min(try, 5))):
		}
	}
}

// dropped matches ssh's words for a server that hung up before the login. It
// uses them too when a jump host cannot reach the target, but then adds why.
var dropped = regexp.MustCompile(`exchange_identification|banner exchange|Connection (closed|reset) by`)

// dial makes one try. With a failure, it says how many tries that deserves.
func (l *Remote) dial(ctx context.Context, host string, spec proc.Spec, patience time.Duration) (p *proc.Process, failure *Loss, tries int) {
	select {
	case dialling <- struct{}{}:
	case <-ctx.Done():
		return nil, unreachable(context.Cause(ctx).Error(), ""), 0
	}
	placeKept, freePlace := context.WithTimeout(ctx, slowDial)
	defer freePlace()
	context.AfterFunc(placeKept, func() { <-dialling })

	arrival := &arrival{done: make(chan struct{})}
	p, err := l.startLauncher(host, spec, arrival)
	if err != nil {
		return nil, unreachable(err.Error(), ""), 0
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer in %v", patience))
	defer cancel()
	select {
	case <-arrival.done:
		return p, nil, 0
	case <-p.Done():
	case <-ctx.Done():
	}
	out := p.Stop()
	if arrival.seen {
		return p, nil, 0
	}
	said := string(arrival.before) + string(out.Stderr)
	switch {
	case ctx.Err() != nil:
		return nil, unreachable(context.Cause(ctx).Error(), said), 0
	case failedNodes(out.Stderr) != nil: // srun has already tried for long
	case dropped.MatchString(said) && !strings.Contains(said, "open failed"):
		tries = maxDials
	default:
		// Launchers that start in numbers sometimes trip over each other, as
		// Open MPI's do in making their session folder.
		tries = 2
	}
	return nil, unreachable(gist(said, out), said), tries
}

func (l *Remote) startLauncher(host string, spec proc.Spec, a *arrival) (*proc.Process, *proc.Failure) {
	outer := l.command(l.args(host, "echo "+arrived+"; "+script(spec)))
	outer.Stdin, outer.HoldInput, outer.Watch = spec.Stdin, spec.Stdin == nil, spec.Watch
	outer.Filter = func(w io.Writer) io.Writer {
		a.after = w
		return a
	}
	return proc.Start(context.Background(), outer)
}

// arrived is the first line that a script prints on its host.
const arrived = "wiregauge-has-arrived"

// arrival watches a launcher's output for that line. What comes before it is
// from login scripts, and is no part of the program's output.
type arrival struct {
	before []byte
	after  io.Writer
	seen   bool
	done   chan struct{}
}

func (a *arrival) Write(b []byte) (int, error) {
	if a.seen {
		return a.after.Write(b)
	}
	const kept = 16 << 10
	a.before = append(a.before[max(0, len(a.before)-kept):], b...)
	_, rest, _ := bytes.Cut(a.before, []byte(arrived))
	if _, rest, a.seen = bytes.Cut(rest, []byte("\n")); !a.seen {
		return len(b), nil
	}
	close(a.done)
	_, err := a.after.Write(rest)
	return len(b), err
}

// gist says in a line why a launcher ended. That is the first line with words
// in it, as mpirun frames its messages.
func gist(said string, out proc.Exit) string {
	var gist string
	for line := range strings.Lines(said) {
		if line = strings.Trim(line, "-=*@ \t\r\n"); line != "" && !strings.HasPrefix(line, "Warning: Permanently added") {
			gist = fmt.Sprintf("%.200s", line)
			break
		}
	}
	return cmp.Or(gist, fmt.Sprintf("the launcher ended with status %d", out.Code))
}
