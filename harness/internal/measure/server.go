package measure

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/launch"
)

const (
	// serverLinger is how long a server has to end by itself after its client.
	// One that serves for ever is then stopped.
	serverLinger = 100 * time.Millisecond
	// clientLinger is how long a client has to notice that its server failed.
	clientLinger = time.Second
)

// run gives the client's outcome, or a failure that is not the client's.
func (t *Target) run(ctx context.Context, e ends) (launch.Outcome, *Failure) {
	var server *launch.Process
	if e.server.Argv != nil {
		var failure *Failure
		if server, failure = t.startServer(ctx, e); failure != nil {
			return launch.Outcome{}, failure
		}
		defer server.Stop()
	}
	client, err := t.start(ctx, clientEnd, e.client)
	if err != nil {
		return launch.Outcome{}, &Failure{Reason: err.Error()}
	}
	if server == nil {
		return client.Wait(), nil
	}
	select {
	case <-client.Done():
	case <-server.Done():
		if server.Wait().Err != nil {
			linger(client, clientLinger)
		}
	}
	out, served := client.Wait(), linger(server, serverLinger)
	// A client that fails by itself explains more than the server that it left.
	clientFailed := out.Code > 0 || errors.Is(out.Err, launch.ErrTimeout)
	if served.Err != nil && !errors.Is(served.Err, launch.ErrStopped) && !clientFailed {
		return out, failed(serverName(e), served, "")
	}
	if out.Err != nil && len(printed(served)) > 0 {
		out.Stderr = fmt.Appendf(out.Stderr, "\n--- %s printed\n%s", serverName(e), printed(served))
	}
	return out, nil
}

func serverName(e ends) string { return "the server " + filepath.Base(e.server.Argv[0]) }

func (t *Target) startServer(ctx context.Context, e ends) (*launch.Process, *Failure) {
	e.server.Timeout = 0 // it ends with its client
	server, err := t.start(ctx, serverEnd, e.server)
	if err != nil {
		return nil, &Failure{Reason: err.Error()}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.Test.Timeout, fmt.Errorf("did not listen within %v", t.Test.Timeout))
	defer cancel()
	if t.far != nil {
		err = t.far.waitReady(ctx, server, e.port)
	} else {
		err = server.WaitReady(ctx, e.port)
	}
	if err == nil {
		return server, nil
	}
	out := server.Stop()
	if !errors.Is(err, launch.ErrExited) {
		out.Err = err
	}
	return nil, failed(serverName(e), out, "")
}

// The two ends, in the order of a test's hosts.
const (
	serverEnd = iota
	clientEnd
)

func (t *Target) start(ctx context.Context, end int, spec launch.Spec) (*launch.Process, error) {
	if t.far == nil {
		return launch.Start(ctx, spec)
	}
	return t.far.launcher.Start(ctx, t.Test.Hosts[end], spec)
}

// linger gives a process some time to end, and then stops it.
func linger(p *launch.Process, d time.Duration) launch.Outcome {
	select {
	case <-p.Done():
	case <-time.After(d):
	}
	return p.Stop()
}
