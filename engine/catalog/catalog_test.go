package catalog_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
)

func TestEachTestKnowsItsMetric(t *testing.T) {
	for name, want := range map[string]string{
		"add_mr": record.Rate, "ucp_add": record.Rate, "get": record.Latency, "GET_BW": record.Bandwidth,
		catalog.AllToAll: record.Faults, "no_such_bw": record.Latency,
	} {
		if got := (&catalog.Params{Test: name}).Kind().Metric; got != want {
			t.Errorf("%s measures %s, want %s", name, got, want)
		}
	}
}

func TestStoredDigestsRestOnThisJSON(t *testing.T) {
	got, err := json.Marshal(catalog.Params{Test: "am_lat", Transport: "posix", Device: "memory", Duration: 4 * time.Millisecond})
	if want := `{"test":"am_lat","transport":"posix","device":"memory","duration":4000000}`; err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestEachDriverIsToldTheAdapterInItsOwnWay(t *testing.T) {
	second := catalog.Adapter{Name: "mlx5_0", RDMA: true, Port: 2}
	for _, c := range []struct {
		params  catalog.Params
		adapter catalog.Adapter
		args    string
	}{
		{catalog.Params{Test: "put_bw", Transport: "verbs"}, second, "-t put_bw -x verbs -d mlx5_0 --ib-port 2"},
		{catalog.Params{Test: "put_bw", Transport: "rc_mlx5"}, second, "-t put_bw -x rc_mlx5 -d mlx5_0:2"},
		{catalog.Params{Test: "put_bw", Driver: "ucx"}, catalog.Adapter{Name: "mlx5_0", RDMA: true}, "-t put_bw --driver ucx -d mlx5_0"},
		{catalog.Params{Test: "put_bw", Driver: "tcp"}, catalog.Adapter{Name: "eth0"}, "-t put_bw --driver tcp -d eth0"},
		{catalog.Params{Test: "tag_bw"}, second, "-t tag_bw -d mlx5_0:2"},
		{catalog.Params{Test: "tag_bw"}, catalog.Adapter{}, "-t tag_bw"},
	} {
		command := catalog.Command{Engine: "engine", Cases: []catalog.Case{{Params: c.params}}, Adapter: c.adapter, OneStretch: true}
		args := strings.Join(command.Client("7", "far"), " ")
		if want := "engine --json " + c.args + " -p 7 far"; args != want {
			t.Errorf("got %q, want %q", args, want)
		}
	}
}

func TestACountedCaseRunsAlone(t *testing.T) {
	counted := catalog.Case{Params: catalog.Params{Test: "am_lat"}, Counted: true}
	args := strings.Join(catalog.Command{Engine: "engine", Cases: []catalog.Case{counted}}.Loopback(), " ")
	if args != "engine --json -t am_lat --count -l" || counted.Shareable() || counted.TakesTurns() {
		t.Errorf("its command is %q; shareable: %v; takes turns: %v", args, counted.Shareable(), counted.TakesTurns())
	}
}
