package measure

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
	"github.com/wiregauge/wiregauge/harness/internal/remote"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// farEnds runs a test's ends on other hosts.
type farEnds struct {
	launcher remote.Launcher
	hosts    []string
}

func (s *Site) farPlaces(ctx context.Context, test *suite.Test) ([]Target, error) {
	words := test.Launcher
	if words == nil {
		words = []string{"ssh"}
	}
	launcher, err := remote.New(words[0], words[1:])
	if err != nil {
		return nil, err
	}
	far := &farEnds{launcher, test.Hosts}
	devices := test.Devices
	switch {
	case devices == nil:
		devices = []string{""}
	case devices[0] == suite.AllDevices:
		return nil, errors.New("device: all cannot go with hosts:; list the adapters by name")
	}
	var places []Target
	for _, device := range devices {
		t := Target{far: far, Instance: strings.TrimSpace(strings.Join(test.Hosts, ",") + " " + device)}
		t.Spot = Spot{Device: device, CPUs: s.Home.CPUs, Class: s.Machine.Class, Placement: topo.Unknown}
		if err := far.describe(ctx, &t.Spot, test.Timeout); err != nil && ctx.Err() == nil {
			s.Witness.warn("baselines for %s are kept under this machine's class, since that host did not give its own: %v", test.Hosts[clientEnd], err)
		}
		places = append(places, t)
	}
	return places, nil
}

// describe asks the client's host what it is: its class, and not that of the
// machine that runs the harness, decides which baseline applies. The ends are
// not pinned, so their placement stays unknown.
func (f *farEnds) describe(ctx context.Context, spot *Spot, timeout time.Duration) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	argv := []string{self, "topo", "--json"}
	if spot.Device != "" {
		argv = append(argv, "--device", spot.Device)
	}
	p, err := f.launcher.Start(ctx, f.hosts[clientEnd], launch.Spec{Argv: argv, Timeout: timeout})
	if err != nil {
		return err
	}
	out := p.Wait()
	var host struct {
		Class  string
		CPUs   []int
		Device *topo.Device
		Rules  []topo.Rule
	}
	if out.Err != nil || json.NewDecoder(bytes.NewReader(out.Stdout)).Decode(&host) != nil || len(host.CPUs) == 0 {
		return failed("wiregauge topo", out, "")
	}
	spot.Class, spot.CPUs = host.Class, host.CPUs
	if host.Device != nil {
		spot.Device, spot.Class = host.Device.Name, host.Class+"+"+host.Device.Model
	}
	for _, rule := range host.Rules {
		if rule.Name == topo.RuleSandyBridge {
			spot.Rules = append(spot.Rules, rule)
		}
	}
	return nil
}

// waitReady is Process.WaitReady for a server on another host.
func (f *farEnds) waitReady(ctx context.Context, server *launch.Process, port int) error {
	script := "sleep 1"
	if port != 0 {
		script = fmt.Sprintf(`until grep -qsE ':%04X [0-9A-F:]+ 0[7A] ' /proc/net/tcp* /proc/net/udp*; do sleep 0.02; done`, port)
	}
	watcher, err := f.launcher.Start(ctx, f.hosts[serverEnd], launch.Spec{Argv: []string{"sh", "-c", script}})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	select {
	case <-watcher.Done():
		if watcher.Wait().Code <= 0 {
			return watcher.Wait().Err
		}
		linger(server, clientLinger) // the host is at fault, and the server will say how
	case <-server.Done():
	}
	return launch.ErrExited
}
