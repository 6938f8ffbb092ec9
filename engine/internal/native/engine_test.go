package native

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

// runEngine runs a short loopback over a driver that loads a library. A process
// can load only one build, so these tests go through the program.
func runEngine(t *testing.T, env []string, driver, prefix, flags string) (testenv.Outcome, []record.Record) {
	t.Helper()
	testenv.NeedTwoCPUs(t)
	argv := []string{testenv.Bin(t, "wiregauge-engine"), "-l", "--json", "--driver", driver, "--duration", "3ms", "--prefix=" + prefix}
	out := testenv.Run(t, "", env, append(argv, strings.Fields(flags)...)...)
	return out, recordsOf(t, out)
}

func recordsOf(t *testing.T, out testenv.Outcome) []record.Record {
	t.Helper()
	var records []record.Record
	for line := range strings.Lines(out.Stdout) {
		var r record.Record
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatalf("not a record: %s", out)
		}
		records = append(records, r)
	}
	return records
}

// runBatch wants a figure for every line of a batch file, and under --verify the word that it was checked.
func runBatch(t *testing.T, driver, prefix, file, flags string) {
	t.Helper()
	batch, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	out, records := runEngine(t, nil, driver, prefix, "-b "+file+" "+flags)
	if out.Code != 0 || strings.Contains(out.Stderr, "UCX  ") {
		t.Fatal(out)
	}
	for _, name := range regexp.MustCompile(`(?m)^\w+`).FindAllString(string(batch), -1) {
		has := func(status record.Status) bool {
			return slices.ContainsFunc(records, func(r record.Record) bool {
				return r.Row == name && r.Status == status && (status == record.Verified || r.Primary && r.Value > 0)
			})
		}
		if !has(record.Measured) || strings.Contains(flags, "--verify") && !has(record.Verified) {
			t.Errorf("%s %s has no result\n%s", name, flags, out.Stderr)
		}
	}
}

func TestShuffledPutsAndBulkMessagesMoveEveryByte(t *testing.T) {
	runBatch(t, "shm", "", "testdata/shm.batch", "--method 2")
	runBatch(t, "shm", "", "testdata/shm.batch", "--method 2 --verify")
}

func TestNoTwoDriversHaveTheSameFlag(t *testing.T) {
	owners := map[string]string{}
	for _, d := range Drivers {
		for _, o := range d.Options() {
			for _, flag := range []string{o.Name, o.Letter} {
				if flag != "" && owners[flag] != "" {
					t.Errorf("%s and %s both have %s", owners[flag], d.Name, flag)
				}
				owners[flag] = d.Name
			}
		}
	}
	if owners["C"] != "ucx" || owners["sl"] != "verbs" || owners["cq-data"] != "ofi" {
		t.Errorf("the flags are %v", owners)
	}
}

func TestOptionsAreReadAsUsersWriteThem(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       int // negative for a refusal
	}{
		{"pkey", "0x8012", 0x8012}, {"pkey", "0XFFFF", 0xffff}, {"sl", "010", 10}, {"sl", "16", -1}, {"sl", "-1", -1}, {"sl", "", -1},
		{"ordering", "Strict", 1}, {"ordering", "loose", -1}, {"cq-data", "true", 1}, {"cq-data", "false", 0}, {"cq-data", "2", -1},
	} {
		o, _ := FindOption(c.name)
		if got, err := o.Parse(c.text); (err != nil) != (c.want < 0) || err == nil && got != c.want {
			t.Errorf("--%s %q gives %d, %v", c.name, c.text, got, err)
		}
	}
}
