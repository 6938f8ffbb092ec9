package measure

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/wiregauge/wiregauge/harness/internal/launch"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// unmeasured is the exit status of a rank that has lost the client, whose own
// failure explains more.
const unmeasured = 3

// rank is a further server of an all-to-all test, beyond the usual two ends.
type rank struct {
	host string
	spec launch.Spec
}

// addRanks gives an all-to-all test a rank on every host, and deals any more
// that it asks for round the hosts again. argv is the engine's common flags.
func (t *Target) addRanks(e ends, argv []string) (ends, error) {
	test := t.Test
	if test.Engine.Test != suite.AllToAll {
		return e, nil
	}
	ports := []int{e.port}
	for i := clientEnd + 1; i < max(len(test.Hosts), test.Engine.Ranks); {
		port, err := launch.FreePort()
		if err != nil {
			return e, err
		}
		if slices.Contains(ports, port) {
			continue
		}
		r := rank{test.Hosts[i%len(test.Hosts)], e.server}
		r.spec.Argv = slices.Concat(argv, []string{"-p", strconv.Itoa(port)})
		r.spec.Timeout = 0 // it ends with the client
		e.client.Argv = append(e.client.Argv, net.JoinHostPort(t.far.launcher.Address(r.host), strconv.Itoa(port)))
		e.ranks, ports = append(e.ranks, r), append(ports, port)
		i++
	}
	// These are not watched until they listen; the client waits for them.
	e.client.Argv = append(e.client.Argv, "--connect-timeout", test.Timeout.String())
	return e, nil
}

// runAll is run, with the further ranks around it. One that cannot start ends
// the launch at once, and is named.
func (t *Target) runAll(ctx context.Context, e ends) (launch.Outcome, *Failure) {
	ctx, stop := context.WithCancelCause(ctx)
	var ranks sync.WaitGroup
	for _, r := range e.ranks {
		ranks.Go(func() {
			who := "the rank on " + r.host
			p, err := t.far.launcher.Start(ctx, r.host, r.spec)
			if err != nil {
				stop(&Failure{Reason: fmt.Sprintf("%s: %v", who, err)})
			} else if out := p.Wait(); out.Err != nil && out.Code != unmeasured {
				stop(failed(who, out, ""))
			}
		})
	}
	out, failure := t.run(ctx, e)
	stop(nil)
	ranks.Wait()
	if out.Err != nil || failure != nil {
		errors.As(context.Cause(ctx), &failure)
	}
	return out, failure
}
