package traffic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/agent"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
)

const (
	// lingering is how long a server may outlast its client.
	lingering = time.Second
	// stopping is how long an agent may take to confirm that it ended a job.
	stopping = 3 * time.Second
	// maxOutput bounds what is kept of each end of a failed pair.
	maxOutput = 2 << 10
)

// Measure runs flows at once. No client starts until every server listens, so
// they start together, and all programs have ended when it returns. After an
// error, which is that of ctx, the readings mean nothing.
func (f *Fleet) Measure(ctx context.Context, t Test, flows []flow.Flow) ([]flow.Reading, error) {
	readings := flow.Together(flows)
	var ready, done sync.WaitGroup
	ready.Add(len(flows))
	for i := range readings {
		done.Go(func() {
			p := &pair{fleet: f, test: t, reading: &readings[i]}
			p.run(ctx, func() {
				ready.Done()
				ready.Wait()
			})
		})
	}
	done.Wait()
	return readings, context.Cause(ctx)
}

// pair is one flow's server and client.
type pair struct {
	fleet          *Fleet
	test           Test
	reading        *flow.Reading
	server, client side
}

type side struct {
	host
	name    string
	device  agent.Device
	running *agent.Running
	exit    agent.Exit
}

func (p *pair) run(ctx context.Context, barrier func()) {
	server, client := p.reading.To, p.reading.From
	if p.test.Pulls() {
		server, client = client, server
	}
	if err := cmp.Or(p.open(&p.server, server), p.open(&p.client, client)); err != nil {
		p.reading.Failure = &flow.Failure{Cause: err.Error()}
		barrier()
		return
	}
	pairCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, s := range []*side{&p.server, &p.client} {
		defer s.conn.OnLoss(func() { cancel(fmt.Errorf("%s %w", s.name, s.conn.Lost())) })()
	}
	port, err := p.serve(pairCtx)
	barrier()
	if err == nil {
		err = p.connect(pairCtx, port)
	}
	p.finish(ctx, err == nil)
	p.conclude(err)
}

func (p *pair) open(s *side, number int) error {
	s.host, s.name = p.fleet.hosts[number], p.fleet.Hosts[number]
	if err := s.conn.Lost(); err != nil {
		return fmt.Errorf("%s %w", s.name, err)
	}
	adapter := p.fleet.Adapters[p.reading.Adapter]
	device, described := s.about.Devices[adapter]
	switch s.device = device; {
	case adapter == "":
	case !described || device.Error != "":
		return fmt.Errorf("%s: %s", s.name, cmp.Or(device.Error, "no adapter "+adapter))
	case !device.RDMA && device.Address == "":
		return fmt.Errorf("%s: %s has no IP address", s.name, adapter)
	}
	return nil
}

func (p *pair) job(s *side, port string) agent.Job {
	return p.test.job(s.about.Programs[p.test.Program()].Path, s.device, port, p.fleet.token)
}

func (p *pair) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, p.fleet.Timeout, fmt.Errorf("%w after %v", launch.ErrTimeout, p.fleet.Timeout))
}

func (p *pair) serve(ctx context.Context) (port int, err error) {
	ctx, cancel := p.limit(ctx)
	defer cancel()
	job := p.job(&p.server, agent.Placeholder)
	job.Serves, job.FirstPort = true, p.fleet.FirstPort
	p.server.running = p.server.conn.Start(job)
	return p.server.running.Ready(ctx)
}

func (p *pair) connect(ctx context.Context, port int) error {
	ctx, cancel := p.limit(ctx)
	defer cancel()
	job := p.job(&p.client, strconv.Itoa(port))
	job.Argv = append(job.Argv, cmp.Or(p.server.device.Address, p.fleet.Launcher.Address(p.server.name)))
	p.client.running = p.client.conn.Start(job)
	_, err := p.client.running.Wait(ctx)
	return err
}

// finish ends what still runs, and waits for that, or the next round could go
// over the cap.
func (p *pair) finish(ctx context.Context, clientEnded bool) {
	if clientEnded {
		soon, cancel := context.WithTimeout(ctx, lingering)
		_, _ = p.server.running.Wait(soon)
		cancel()
	}
	ctx, cancel := context.WithTimeout(ctx, stopping)
	defer cancel()
	started := slices.DeleteFunc([]*side{&p.client, &p.server}, func(s *side) bool { return s.running == nil })
	for _, s := range started {
		s.running.Stop()
	}
	for _, s := range started {
		s.exit, _ = s.running.Wait(ctx)
	}
}

func (p *pair) conclude(err error) {
	if err == nil {
		err = p.read(&p.client)
	} else if errors.Is(err, agent.ErrEnded) {
		err = fmt.Errorf("the server on %s: %w", p.server.name, cmp.Or(p.read(&p.server), err))
	}
	if err == nil {
		return
	}
	p.reading.Value = 0
	p.reading.Failure = &flow.Failure{
		Cause: err.Error(), Output: p.client.transcript("client") + p.server.transcript("server"),
		Corrupt: errors.Is(err, errCorrupt), TimedOut: errors.Is(err, launch.ErrTimeout),
	}
}

var errCorrupt = errors.New("wrong bytes arrived")

// read takes the figure from what one end printed.
func (p *pair) read(s *side) error {
	options, text := format.Options{Format: "wiregauge", Size: p.test.Size}, s.exit.Stdout
	if p.test.perftest() {
		options.Format, text = "perftest", text+s.exit.Stderr
	}
	output, err := format.Parse(p.test.Name, []byte(text), options)
	at := slices.IndexFunc(output.Records, func(r record.Record) bool { return r.Status == record.Corrupt })
	if at >= 0 {
		return fmt.Errorf("%w: %s", errCorrupt, output.Records[at].Reason)
	}
	at = slices.IndexFunc(output.Records, func(r record.Record) bool { return r.Metric == p.test.Metric() || r.Status == record.Skipped })
	switch {
	case at >= 0 && output.Records[at].Status != record.Measured:
		return errors.New(output.Records[at].Reason)
	case s.exit.Error != "":
		complaint, _, _ := strings.Cut(strings.TrimSpace(s.exit.Stderr), "\n")
		return errors.New(cmp.Or(complaint, p.test.Name+" "+s.exit.Error))
	case err != nil:
		return err
	case at < 0 || !record.Usable(output.Records[at].Value):
		return fmt.Errorf("%s printed no %s", p.test.Name, p.test.Metric())
	}
	p.reading.Value = output.Records[at].Value
	if about := output.Records[at].Launch; about != nil {
		p.reading.Method = about.Method
	}
	return nil
}

func (s *side) transcript(role string) string {
	if s.running == nil {
		return ""
	}
	text := strings.TrimSpace(s.exit.Stdout + s.exit.Stderr)
	if len(text) > maxOutput {
		text = "..." + text[len(text)-maxOutput:]
	}
	return strings.TrimSpace(fmt.Sprintf("%s on %s: %s\n%s", role, s.name, cmp.Or(s.exit.Error, "no error"), text)) + "\n"
}
