package fabric

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Links is the adapters of one kind, which may be held to one median. One chip
// can serve both a storage network and a far faster fabric.
type Links struct {
	Name string // empty for the fleet's main kind
	// Adapters has one name, which is empty, where no device was asked for.
	Adapters []string
}

// linkKind is what adapters must share to be equally fast.
type linkKind struct {
	model, layer string
	rate         float64
}

func (k linkKind) String() string {
	if k.rate == 0 {
		return cmp.Or(k.model, "unknown")
	}
	return words.LinkRate(k.rate) + " " + k.layer
}

// kindOf gives the kind that an adapter has on most hosts, so that one link
// that trained too low stays among its peers, and fails there.
func (f *fleet) kindOf(name string, t Test) linkKind {
	hosts := make(map[linkKind]int)
	for _, about := range f.reached() {
		if dev := adapterOf(about, name, t); dev.Name != "" && dev.Error == "" {
			kind := linkKind{model: dev.Model, layer: dev.Link().LinkLayer}
			if !dev.Emulated {
				kind.rate = dev.Link().BytesPerSecond()
			}
			hosts[kind]++
		}
	}
	if len(hosts) == 0 {
		return linkKind{}
	}
	return slices.MaxFunc(slices.Collect(maps.Keys(hosts)), func(a, b linkKind) int {
		return cmp.Or(hosts[a]-hosts[b], cmp.Compare(a.rate, b.rate), cmp.Compare(a.layer+a.model, b.layer+b.model))
	})
}

// byKind puts adapters into kinds, the one with the most first.
func (f *fleet) byKind(adapters []string) (kinds []linkKind, members map[linkKind][]string) {
	members = make(map[linkKind][]string)
	for _, name := range adapters {
		kind := f.kindOf(name, Test{})
		if members[kind] = append(members[kind], name); len(members[kind]) == 1 {
			kinds = append(kinds, kind)
		}
	}
	slices.SortStableFunc(kinds, func(a, b linkKind) int {
		return cmp.Or(len(members[b])-len(members[a]), cmp.Compare(b.rate, a.rate))
	})
	return kinds, members
}

// sortLinks names each kind of the adapters, except for the fleet's main one.
func (f *fleet) sortLinks(adapters []string) {
	kinds, members := f.byKind(adapters)
	// Some adapters alone must not take the id, and so the baseline, of the same
	// chip's other network. A rate is no such sign: a link may have trained too low.
	main := kinds[0]
	about := f.mostCommon(adaptersOf)
	if all, _ := f.byKind(about.Adapters); len(all) > 0 && all[0].model == main.model && main.layer != "" && all[0].layer != main.layer {
		main = all[0]
	}
	for _, kind := range kinds {
		if kind == main {
			f.links = append(f.links, Links{Adapters: members[kind]})
			continue
		}
		name := strings.ToLower(strings.NewReplacer(" Gb/s ", "g-", "/", "-").Replace(kind.String()))
		if slices.ContainsFunc(f.links, func(l Links) bool { return l.Name == name }) {
			name += "-" + strings.ToLower(kind.model)
		}
		f.links = append(f.links, Links{name, members[kind]})
		if len(members[main]) > 0 && kind.model == main.model && kind.layer == main.layer {
			f.warn("on most hosts the link of %s is %v, and that of %s is %v; they are judged apart, so make sure that this is meant",
				words.List(members[kind], 4), kind, members[main][0], main)
		}
	}
}

// onEachKind gives every test once for each kind of link.
func (f *fleet) onEachKind(tests []Test) (all []Test) {
	for _, test := range tests {
		for _, test.Links = range f.links {
			all = append(all, test)
		}
	}
	return all
}

// linkRate gives the rate of a test's links in bytes a second, or 0 where it
// does not use RDMA, or its adapters have no true rate.
func (f *fleet) linkRate(t Test) float64 {
	if driver, _ := f.transport(t); driver == "tcp" || t.ownAdapter() {
		return 0
	}
	return f.kindOf(t.Links.Adapters[0], t).rate
}

// fillsTheLink reports whether a healthy adapter comes near its link's rate.
func (t Test) fillsTheLink() bool {
	return t.metric() == record.Bandwidth && !t.Bidirectional && t.Size.Int64() >= 64<<10
}

// readPorts describes a test's adapters as they are now, by host and adapter.
// Where none was named, that is the one that the traffic takes. A host that
// does not answer has none.
func (f *fleet) readPorts(ctx context.Context, t Test) [][]host.Device {
	ports := make([][]host.Device, len(f.hosts))
	var reading sync.WaitGroup
	for i, h := range f.hosts {
		if h != nil && h.About != nil && ctx.Err() == nil && !t.ownAdapter() {
			reading.Go(func() { ports[i] = f.portsOf(ctx, h, t) })
		}
	}
	reading.Wait()
	return ports
}

func (f *fleet) portsOf(ctx context.Context, h *host.Host, t Test) (ports []host.Device) {
	ctx, cancel := context.WithTimeout(ctx, f.Timeout)
	defer cancel()
	query := host.Query{Devices: t.Links.Adapters}
	if t.Links.Adapters[0] == "" {
		// The first adapter is named now, since it is no longer listed once it is down.
		query.Devices = []string{adapterOf(h.About, "", t).Name}
	}
	if query.Devices[0] == "" {
		addresses, err := net.DefaultResolver.LookupHost(ctx, h.Address)
		if err != nil {
			return make([]host.Device, 1)
		}
		query = host.Query{Address: addresses[0]}
	}
	about, err := h.Describe(ctx, query)
	if err != nil {
		return nil
	}
	if query.Address != "" {
		query.Devices = []string{about.Interface}
	}
	for _, name := range query.Devices {
		ports = append(ports, about.Devices[name])
	}
	return ports
}
