package fabric

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// TestNames lists what a pair can run: the engine's tests, then perftest's programs.
var TestNames = []string{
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
	Links         Links    // what it runs on, once the fleet is known
}

// resolve checks a test, and fills in what was left to it.
func (t Test) resolve() (Test, error) {
	t.Name = strings.ToLower(t.Name)
	if !slices.Contains(TestNames, t.Name) {
		return t, fmt.Errorf("unknown test %q; use one of %s", t.Name, strings.Join(TestNames, ", "))
	}
	if t.Duration <= 0 {
		return t, fmt.Errorf("--duration %v is not above zero", t.Duration)
	}
	if t.usesGPU() && !t.perftest() {
		return t, fmt.Errorf("%s in --test-args is for perftest, and %s is the engine's; use --test ib_write_bw", gpuPlaceholder, t.Name)
	}
	if t.perftest() { // it takes whole seconds
		t.Driver, t.Duration = "", time.Duration(math.Ceil(t.Duration.Seconds()))*time.Second
	}
	usual := record.Bytes(1 << 20)
	if t.metric() == record.Latency { // a round trip goes both ways already
		usual, t.Bidirectional = record.Bytes(8), false
	}
	if !t.Size.Known() {
		t.Size = usual
	}
	return t, nil
}

func (t Test) caseName() string {
	if t.Bidirectional {
		return "fabric/" + t.Name + "/bidirectional"
	}
	return "fabric/" + t.Name
}

func (t Test) id() string { return record.CaseID(t.caseName(), t.Links.Name, t.Size) }

func (t Test) perftest() bool { return strings.HasPrefix(t.Name, "ib_") }

// kind gives the engine's test, or the one that a perftest program is like.
func (t Test) kind() catalog.Kind {
	kind, _ := catalog.Find(strings.NewReplacer("ib_write_", "put_", "ib_read_lat", "get", "ib_read_", "get_", "ib_send_", "am_").Replace(t.Name))
	return kind
}

// metric names the figure that the test gives.
func (t Test) metric() string { return t.kind().Metric }

// pulls reports whether the data goes from the server to the client.
func (t Test) pulls() bool { return t.kind().Pulls() }

// gpuPlaceholder stands, in Args, for the GPU nearest to the flow's adapter.
const gpuPlaceholder = "{gpu}"

// usesGPU reports whether the test's buffers are on a GPU.
func (t Test) usesGPU() bool {
	return slices.ContainsFunc(t.Args, func(arg string) bool { return strings.Contains(arg, gpuPlaceholder) })
}

// ownAdapter reports whether Args choose the adapter or its port, so that we do
// not know which carries the traffic.
func (t Test) ownAdapter() bool {
	return slices.ContainsFunc(t.Args, func(arg string) bool {
		return strings.HasPrefix(arg, "-d") || t.perftest() && (strings.HasPrefix(arg, "-i") || strings.HasPrefix(arg, "--ib-"))
	})
}

// Program names what the hosts must have.
func (t Test) program() string {
	switch {
	case !t.perftest():
		return catalog.Program
	case t.Prefix != "":
		return filepath.Join(t.Prefix, "bin", t.Name)
	}
	return t.Name
}

// driver is empty for perftest.
func (t Test) driver(dev host.Device) string {
	switch {
	case t.perftest() || t.Driver != "":
		return t.Driver
	case t.kind().API == catalog.UCP:
		return "ucx"
	case dev.EFA:
		return "ofi"
	case dev.RDMA:
		return "verbs"
	}
	return "tcp"
}

// job gives one end's command. The server's has no server's address.
func (t Test) job(path string, dev host.Device, port, token string, server ...string) host.Job {
	job := host.Job{Spec: proc.Spec{CPUs: dev.CPUs}, Keep: keptOutput}
	if t.perftest() {
		job.Argv = slices.Concat([]string{path, "-p", port}, t.perftestFlags(dev), t.Args, server)
		if t.usesGPU() {
			return job.WithGPU(gpuPlaceholder, *dev.Binding.GPU)
		}
		return job
	}
	params := catalog.Params{Test: t.Name, Driver: t.driver(dev), Duration: t.Duration, Bidirectional: t.Bidirectional, Args: t.Args}
	if dev.EFA && params.Driver == "ofi" {
		params.Transport = "efa"
	}
	command := catalog.Command{
		Engine: path, Adapter: dev.Binding.Adapter, Prefix: t.Prefix, Token: token,
		Cases: []catalog.Case{{Params: params, Size: t.Size}},
		// A flow must keep its link busy for as long as the others run.
		OneStretch: true,
	}
	job.Argv, job.Env = command.Client(port, server...), command.Env()
	return job
}

func (t Test) perftestFlags(dev host.Device) []string {
	flags := []string{"-s", t.Size.Digits(), "-F", "-D", strconv.Itoa(int(t.Duration.Seconds()))}
	if t.Bidirectional {
		flags = append(flags, "-b")
	}
	if dev.Name != "" {
		flags = append(flags, "-d", dev.Name)
	}
	if port := dev.Binding.Adapter.Port; port > 1 {
		flags = append(flags, "-i", strconv.Itoa(port))
	}
	return flags
}

// output says how to read what the test prints.
func (t Test) output() format.Options {
	options := measure.EngineOutput
	if options.Size = t.Size; t.perftest() {
		options.Format = "perftest"
	}
	return options
}
