package traffic

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/agent"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
)

// Tests lists what a pair can run: the engine's tests, then perftest's programs.
var Tests = []string{
	"put_bw", "get_bw", "am_bw", "put_lat", "am_lat", "tag_bw", "tag_lat", "ucp_put_bw", "ucp_put_lat",
	"ib_write_bw", "ib_read_bw", "ib_send_bw", "ib_write_lat", "ib_read_lat", "ib_send_lat",
}

// Test is what each pair runs.
type Test struct {
	Name          string
	Size          record.Size
	Duration      time.Duration
	Bidirectional bool     // both ways at once
	Driver        string   // the engine's; empty picks by the test and the device
	Prefix        string   // the build under test, if not the one that is installed
	Args          []string // passed on to both ends
}

// Resolve checks a test, and fills in what was left to it.
func (t Test) Resolve() (Test, error) {
	t.Name = strings.ToLower(t.Name)
	if !slices.Contains(Tests, t.Name) {
		return t, fmt.Errorf("unknown test %q; use one of %s", t.Name, strings.Join(Tests, ", "))
	}
	if t.Duration <= 0 {
		return t, fmt.Errorf("--duration %v is not above zero", t.Duration)
	}
	if t.perftest() { // it takes whole seconds
		t.Driver, t.Duration = "", time.Duration(math.Ceil(t.Duration.Seconds()))*time.Second
	}
	usual := record.Bytes(1 << 20)
	if t.Metric() == record.Latency { // a round trip goes both ways already
		usual, t.Bidirectional = record.Bytes(8), false
	}
	if !t.Size.Known() {
		t.Size = usual
	}
	return t, nil
}

func (t Test) perftest() bool { return strings.HasPrefix(t.Name, "ib_") }

func (t Test) ucp() bool {
	return strings.HasPrefix(t.Name, "tag_") || strings.HasPrefix(t.Name, "ucp_")
}

// Metric names the figure that the test gives.
func (t Test) Metric() string {
	if strings.HasSuffix(t.Name, "_lat") {
		return record.Latency
	}
	return record.Bandwidth
}

// Pulls reports whether the data goes from the server to the client.
func (t Test) Pulls() bool { return t.Name == "get_bw" || strings.HasPrefix(t.Name, "ib_read_") }

// Program names what the hosts must have.
func (t Test) Program() string {
	switch {
	case !t.perftest():
		return launch.EngineName
	case t.Prefix != "":
		return filepath.Join(t.Prefix, "bin", t.Name)
	}
	return t.Name
}

// driver is empty for perftest.
func (t Test) driver(dev agent.Device) string {
	switch {
	case t.perftest() || t.Driver != "":
		return t.Driver
	case t.ucp():
		return "ucx"
	case dev.RDMA:
		return "verbs"
	}
	return "tcp"
}

// job gives one end's command, without the server's name.
func (t Test) job(path string, dev agent.Device, port, token string) agent.Job {
	job := agent.Job{Argv: []string{path, "-p", port, "-s", t.Size.Digits()}, CPUs: dev.CPUs}
	add := func(when bool, args ...string) {
		if when {
			job.Argv = append(job.Argv, args...)
		}
	}
	if t.perftest() {
		add(true, "-F", "-D", strconv.Itoa(int(t.Duration.Seconds())))
		add(t.Bidirectional, "-b")
	} else {
		add(true, "-t", t.Name, "--driver", t.driver(dev), "--duration", t.Duration.String(), "--json")
		add(t.Bidirectional, "--bidirectional")
		add(t.Prefix != "", "--prefix", t.Prefix)
		job.Env = []string{"WIREGAUGE_TOKEN=" + token}
	}
	switch {
	case dev.Name == "":
	case !t.ucp():
		add(true, "-d", dev.Name)
	case dev.RDMA: // UCP takes its device from the environment alone
		job.Env = append(job.Env, "UCX_NET_DEVICES="+dev.Name+":1")
	default:
		job.Env = append(job.Env, "UCX_NET_DEVICES="+dev.Name)
	}
	add(true, t.Args...)
	return job
}
