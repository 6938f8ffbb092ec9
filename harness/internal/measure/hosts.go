package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// remoteInstances is localInstances for a test that names its hosts.
func (r *Runner) remoteInstances(ctx context.Context, test *suite.Test) ([]Target, error) {
	hosts, err := r.connect(ctx, test)
	if err != nil {
		return nil, err
	}
	abouts := make([]*host.Description, len(hosts))
	for i, h := range hosts {
		if abouts[i] = h.About; test.Devices != nil && h.HasAgent() {
			abouts[i], _ = h.Describe(ctx, host.Query{Devices: test.Devices, CPUs: r.among}) // a lost host fails its launches
		}
	}
	devices := test.Devices
	switch client := abouts[clientEnd]; {
	case devices == nil:
		devices = []string{""}
	case devices[0] != suite.AllDevices:
	case client == nil:
		return nil, errors.New("device: all needs wiregauge on the client's host; list the adapters by name")
	case len(client.Adapters) == 0:
		return []Target{{Binding: r.Default, Instance: strings.Join(test.Hosts, ","), Skip: test.Hosts[clientEnd] + " has no active RDMA adapter"}}, nil
	default:
		devices = client.Adapters
	}
	var all []Target
	for _, device := range devices {
		t := Target{Instance: strings.TrimSpace(strings.Join(test.Hosts, ",") + " " + device), portNamed: strings.Contains(device, ":")}
		for i, h := range hosts {
			b := r.bindOn(h, abouts[i], device)
			e := end{host: h, adapter: b.Adapter, gpu: b.GPU}
			if h.HasAgent() && h.Lost() == nil {
				e.cpus = b.CPUs
			}
			if t.ends = append(t.ends, e); i == clientEnd {
				t.Binding = b
			}
		}
		// No placement describes two machines. The class is the client's.
		t.Placement = topo.Unknown
		t.Rules = slices.DeleteFunc(slices.Clone(t.Rules), func(rule topo.Rule) bool { return rule.Name == topo.RuleFarSocket })
		all = append(all, t)
	}
	return all, nil
}

// bindOn gives a launch's binding on another host. What that host does not say
// is taken from this machine.
func (r *Runner) bindOn(h *host.Host, about *host.Description, device string) Binding {
	b := Binding{CPUs: r.Default.CPUs, Class: r.Machine.Class}
	name, port, named := strings.Cut(device, ":")
	b.Device, b.Adapter = name, catalog.Adapter{Name: name, RDMA: named}
	b.Adapter.Port, _ = strconv.Atoi(port)
	if about == nil || about.Error != "" {
		return b
	}
	b.Class, b.Rules = about.Class, about.Rules
	if about.Default.CPUs != nil {
		b.CPUs, b.GPU = about.Default.CPUs, about.Default.GPU
	}
	dev := about.Devices[device]
	if dev.Warning != "" {
		r.warn("on %s, %s", h.Name, dev.Warning)
	}
	if dev.Binding.CPUs != nil {
		return dev.Binding
	}
	return b
}

// connect gives a test's hosts. Each is reached once in a run.
func (r *Runner) connect(ctx context.Context, test *suite.Test) ([]*host.Host, error) {
	words := test.Launcher
	if words == nil {
		words = []string{"ssh"}
	}
	key := func(name string) string { return fmt.Sprintf("%q %s", words, name) }
	missing := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(test.Hosts))), func(name string) bool { return r.far[key(name)] != nil })
	if len(missing) > 0 {
		launcher, err := host.NewRemote(words[0], words[1:])
		if err != nil {
			return nil, err
		}
		dialer := host.Dialer{Launcher: launcher, Query: host.Query{Devices: test.Devices, CPUs: r.among}, Timeout: test.Timeout}
		reached := dialer.Connect(ctx, missing)
		for i, h := range reached {
			reached[i] = r.orWithoutAgent(h, launcher)
			r.far[key(h.Name)] = reached[i]
		}
		r.dialled = append(r.dialled, dialled{dialer, reached})
	}
	var hosts []*host.Host
	for _, name := range test.Hosts {
		hosts = append(hosts, r.far[key(name)])
	}
	return hosts, nil
}

// dialled is some hosts that were reached together.
type dialled struct {
	dialer host.Dialer
	hosts  []*host.Host
}

// reconnect brings back the hosts that were lost with another's Slurm step, and
// reports whether there were any.
func (r *Runner) reconnect(ctx context.Context) (tried bool) {
	for _, d := range r.dialled {
		tried = d.dialer.Reconnect(ctx, d.hosts) || tried
	}
	return tried && r.relock(ctx) == nil
}

// orWithoutAgent does without an agent that is absent.
func (r *Runner) orWithoutAgent(h *host.Host, launcher *host.Remote) *host.Host {
	loss := h.Lost()
	if loss == nil || !loss.NoAgent {
		return h
	}
	r.warn("%s %s, so programs there are not pinned, locked, probed or traced, and baselines for it are kept under this machine's class", h.Name, loss.Cause)
	h.Close()
	return host.WithoutAgent(launcher, h.Name)
}
