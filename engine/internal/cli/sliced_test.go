package cli

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
)

func sliced(test string, size int64, args ...string) catalog.Case {
	return catalog.Case{
		Params: catalog.Params{Test: test, Transport: "tcp", Iterations: 50, Args: args},
		Size:   record.Bytes(size),
	}
}

func TestTwoLaunchesOfSeveralCasesTakeTurns(t *testing.T) {
	command := catalog.Command{
		Cases: []catalog.Case{sliced("am_lat", 8), sliced("get", 8), sliced("am_bw", 4096, "--verify"), sliced("put_bw", 64, "--bidirectional")},
		Probe: true, Turns: rand.Text(),
	}
	var both []*process
	for _, command.FirstTurn = range []bool{true, false} {
		both = append(both, start(t, strings.Join(command.Loopback(), " ")))
	}
	for _, p := range both {
		out := p.end()
		var records []record.Record
		for line := range strings.Lines(out.Stdout) {
			var r record.Record
			if err := json.Unmarshal([]byte(line), &r); err != nil {
				t.Fatal(err, out)
			}
			records = append(records, r)
		}
		if out.Code != exitOK || strings.Contains(out.Stderr, "alone") {
			t.Fatal(out)
		}
		for i, own := range command.Split(records) {
			c, got := command.Cases[i], map[string]float64{}
			for _, r := range own {
				got[r.Metric] = r.Value
			}
			switch first := own[0]; {
			case first.Test != c.Test || first.Size != c.Size || first.Row != "":
				t.Errorf("case %d has the record %+v", i, first)
			case c.Test == "get":
				if first.Status != record.Skipped {
					t.Errorf("tcp has no get, but gave %+v", first)
				}
			case catalog.MethodOf(first.Launch.Method, record.Rate) != catalog.RevisedSlices || first.Launch.Iterations%50 != 0 || first.Launch.After.Memcpy == 0:
				t.Errorf("%s: %+v", c.Test, first.Launch)
			case (len(first.Launch.Slices) == 12) != (c.Test == "am_lat"):
				t.Errorf("%s has the slices %v", c.Test, first.Launch.Slices)
			case first.Value <= 0 || got[catalog.PeakMemory] < 1<<20 || got[catalog.CPUTime] <= 0:
				t.Errorf("%s: %v", c.Test, got)
			}
		}
	}
}

func TestALaunchWhosePartnerNeverComesMeasuresAlone(t *testing.T) {
	out := run(t, "-l -x tcp -t am_lat -n 20 --method 2 --json --timeout 1s --turns "+rand.Text()+":2")
	if out.Code != exitOK || !strings.Contains(out.Stderr, "measures alone") || len(primaries(t, out)) != 1 {
		t.Error(out)
	}
}

// Baselines are stored under these numbers.
func TestARecordGivesTheVersionOfItsMethod(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	cases := []struct {
		flags   string
		version int
	}{
		{"-x shm -t am_lat", 1},
		{"-x shm -t am_bw -s 8KiB --method 1", 1},
		{"-x shm -t am_bw -s 16KiB --method 1", 3},
		{"-x shm -t put_lat", 3},
		{"-x tcp -t am_bw", 3},
		{"-x shm -t put_lat --method 2", 5},
		{"-x tcp -t am_bw --method 2", 5},
		{"-x tcp -t am_lat -s 1KiB --method 2", 2},
		{"-x tcp -t am_lat -s 2KiB --method 2", 5},
	}
	flags := "-l --json -n 3"
	for i, c := range cases {
		flags += fmt.Sprintf(" --case %d %s", i, c.flags)
	}
	records := primaries(t, run(t, flags))
	if len(records) != len(cases) {
		t.Fatalf("got %d records for %d cases", len(records), len(cases))
	}
	for i, c := range cases {
		if got := records[i].Launch.Method; got != c.version {
			t.Errorf("%s has version %d, want %d", c.flags, got, c.version)
		}
	}
}

func TestTheCatalogKnowsWhichFlagsACaseMayHave(t *testing.T) {
	var s settings
	ofACase := newFlagSet(s.spec.sections()...)
	newFlagSet(s.sections()...).VisitAll(func(f *pflag.Flag) {
		want := ofACase.Lookup(f.Name) != nil
		if sliced("am_lat", 8, "--"+f.Name+"=1").Shareable() != want || f.Shorthand != "" && sliced("am_lat", 8, "-"+f.Shorthand).Shareable() != want {
			t.Errorf("a case with --%s should be shareable: %v", f.Name, want)
		}
	})
}
