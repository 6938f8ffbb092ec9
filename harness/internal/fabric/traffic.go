package fabric

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

const (
	// unseenListener is how long a server may take to open its port, before it
	// is taken to wait through RDMA CM.
	unseenListener = 3 * time.Second
	// keptOutput bounds what a host sends back of each of a program's streams.
	keptOutput = 64 << 10
)

// measure runs flows at once. No client starts until every server listens, so
// they start together, and all programs have ended when it returns. After an
// error, which is that of ctx, the readings mean nothing.
func (f *fleet) measure(ctx context.Context, t Test, flows []flow.Flow) ([]flow.Reading, error) {
	readings := f.measureOnce(ctx, t, flows)
	if ctx.Err() == nil && f.dialer.Reconnect(ctx, f.hosts) {
		readings = f.measureOnce(ctx, t, flows)
	}
	return readings, context.Cause(ctx)
}

func (f *fleet) measureOnce(ctx context.Context, t Test, flows []flow.Flow) []flow.Reading {
	readings := flow.Together(flows)
	var ready, done sync.WaitGroup
	ready.Add(len(flows))
	for i := range readings {
		done.Go(func() {
			r := &readings[i]
			spec, err := f.spec(t, r.Flow)
			if err != nil {
				ready.Done()
				r.Failure = &flow.Failure{Cause: err.Error()}
				return
			}
			spec.Barrier = func() {
				ready.Done()
				ready.Wait()
			}
			out, failure := measure.Run(ctx, spec)
			t.read(r, out, failure)
		})
	}
	done.Wait()
	return readings
}

func (f *fleet) spec(t Test, fl flow.Flow) (measure.Spec, error) {
	server, client := f.hosts[fl.To], f.hosts[fl.From]
	if t.pulls() {
		server, client = client, server
	}
	listening, serverErr := deviceOf(server, t.Links.Adapters[fl.Adapter], t)
	calling, clientErr := deviceOf(client, t.Links.Adapters[fl.Adapter], t)
	if err := cmp.Or(serverErr, clientErr); err != nil {
		return measure.Spec{}, err
	}
	serve := t.job(server.About.Programs[t.program()].Path, listening, host.Port, f.token)
	serve.FirstPort, serve.ReadyAfter = f.FirstPort, unseenListener
	call := t.job(client.About.Programs[t.program()].Path, calling, measure.ServerPort(0), f.token, cmp.Or(listening.Address, server.Address))
	if client.IsApartFrom(server) && !t.ownAdapter() {
		call.Adapter = calling.Binding.Adapter.UCXName()
	}
	return measure.Spec{
		Servers: []measure.Part{{Host: server, Job: serve}}, Client: measure.Part{Host: client, Job: call},
		Timeout: f.Timeout, Read: t.output(),
	}, nil
}

// deviceOf gives a host's adapter, or the reason why it cannot carry a flow.
func deviceOf(h *host.Host, adapter string, t Test) (host.Device, error) {
	if loss := h.Lost(); loss != nil {
		return host.Device{}, fmt.Errorf("%s %s", h.Name, loss.Cause)
	}
	device, described := h.About.Devices[adapter]
	switch {
	case adapter == "":
		// The program takes its own choice of adapter, and the GPU must be near that.
		device.Binding.GPU = cmp.Or(adapterOf(h.About, adapter, t).Binding.GPU, h.About.Default.GPU)
	case !described || device.Error != "":
		return device, fmt.Errorf("%s: %s", h.Name, cmp.Or(device.Error, "no adapter "+adapter))
	case !device.RDMA && device.Address == "":
		return device, fmt.Errorf("%s: %s has no IP address", h.Name, adapter)
	}
	return device, nil
}

// read takes a flow's figure from its launch.
func (t Test) read(r *flow.Reading, out measure.Output, err *proc.Failure) {
	at := slices.IndexFunc(out.Records, func(rec record.Record) bool { return rec.Metric == t.metric() || rec.Status == record.Skipped })
	switch failure := failureOf(out.Records, err); {
	case at >= 0 && out.Records[at].Status != record.Measured && (failure == nil || !failure.Corrupt):
		r.Failure = &flow.Failure{Cause: out.Records[at].Reason}
	case failure != nil:
		r.Failure = failure
	case at < 0 || !record.Usable(out.Records[at].Value):
		r.Failure = &flow.Failure{Cause: fmt.Sprintf("%s printed no %s", t.Name, t.metric())}
	default:
		if r.Value = out.Records[at].Value; out.Records[at].Launch != nil {
			r.Method = out.Records[at].Launch.Method
		}
	}
}

// failureOf gives what went wrong with a launch, or nil. Wrong bytes outrank the
// way in which it ended.
func failureOf(records []record.Record, failed *proc.Failure) *flow.Failure {
	const kept = 4 << 10
	if at := slices.IndexFunc(records, func(r record.Record) bool { return r.Status == record.Corrupt }); at >= 0 {
		return &flow.Failure{Cause: "wrong bytes arrived: " + records[at].Reason, Corrupt: true}
	}
	if failed != nil {
		return &flow.Failure{Cause: failed.Reason, Output: failed.Output[max(0, len(failed.Output)-kept):], TimedOut: failed.Kind == proc.TimedOut}
	}
	return nil
}
