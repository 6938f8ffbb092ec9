package native

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
)

// counts are in the order of catalog.Counts.
type counts [4]float64

func runCount(t *testing.T, env []string, flags string) testenv.Outcome {
	t.Helper()
	if !CanCount {
		t.Skip("this processor cannot count")
	}
	argv := []string{testenv.Bin(t, "wiregauge-engine"), "-l", "--count"}
	return testenv.Run(t, "", env, append(argv, strings.Fields(flags)...)...)
}

// count wants the four records, and sites that form a tree and add up to them.
func count(t *testing.T, env []string, flags string) (counts, *record.Launch) {
	t.Helper()
	out := runCount(t, env, "--json "+flags)
	records := recordsOf(t, out)
	if out.Code != 0 || len(records) != 4 || !records[0].Primary || records[0].Launch.Method != catalog.CountingMethod {
		t.Fatal(out)
	}
	var got, sum counts
	for i, r := range records {
		if got[i] = r.Value; r.Kind() != (record.Metric{Name: catalog.Counts()[i], Unit: record.Count, Better: record.Lower}) {
			t.Errorf("record %d is of %+v", i, r.Kind())
		}
	}
	for i, s := range records[0].Launch.Sites.Sites {
		sum = counts{sum[0] + s.Instructions, sum[1] + s.Atomics, sum[2] + s.Syscalls, sum[3] + s.Allocations}
		if s.Caller > i {
			t.Errorf("site %d comes before its caller: %+v", i, s)
		}
	}
	if sum != got {
		t.Errorf("%s: the sites add up to %v, and the records are %v", flags, sum, got)
	}
	return got, records[0].Launch
}

// planter builds testdata/plant.c, and gives the environment for each of its kinds of work.
func planter(t *testing.T) func(kind string) []string {
	library := filepath.Join(t.TempDir(), "libplant.so")
	if out := testenv.Run(t, "", nil, "cc", "-O1", "-shared", "-fPIC", "-pthread", "-o", library, "testdata/plant.c"); CanCount && out.Code != 0 {
		t.Fatal(out)
	}
	return func(kind string) []string { return []string{"LD_PRELOAD=" + library, "PLANT=" + kind} }
}

func TestCountsFindWhatIsPlanted(t *testing.T) {
	const test = "-t am_lat -x tcp"
	plant := planter(t)
	base, _ := count(t, plant("nothing"), test)
	if base[2] != 2 || base[3] != 0 {
		t.Fatalf("a message is one send and one recv, but the counts are %v", base)
	}
	const some = -1 // any number above 0
	for kind, want := range map[string]counts{
		"five":            {5, 0, 0, 0},
		"mixed":           {14, 3, 1, 0},
		"branches":        {some, 0, 0, 0},
		"allocate":        {some, 0, 0, 1},
		"allocate_rarely": {some, 0, 0, 1.0 / 64},
		"timer":           {some, 0, 0, 0},
		"delay":           {some, 0, 0, 0},
		"fragments":       {some, some, 3, 0},
		"empty_polls":     {0, 0, 0, 0},
	} {
		got, _ := count(t, plant(kind), test)
		for i, name := range catalog.Counts() {
			// Whether libc's own calls take locks depends on its version.
			inLibc := name == catalog.Atomics && (kind == "fragments" || strings.HasPrefix(kind, "allocate"))
			if more := got[i] - base[i]; !inLibc && more != want[i] && (want[i] != some || more <= 0) {
				t.Errorf("%s adds %v %s, not %v", kind, more, name, want[i])
			}
		}
	}

	_, launch := count(t, plant("mixed"), test)
	sites := launch.Sites
	const getpid = 39
	i := slices.IndexFunc(sites.Sites, func(s record.Site) bool { return s.Syscall == getpid })
	var chain []string
	for i++; i > 0; i = sites.Sites[i-1].Caller {
		chain = append(chain, filepath.Base(sites.Files[sites.Sites[i-1].File].Path))
	}
	if want := []string{"libplant.so", "libplant.so", "wiregauge-engine"}; !slices.Equal(chain, want) {
		t.Errorf("getpid is reached through %v, not %v", chain, want)
	}

	for _, c := range []struct {
		kind, flags string
		code        int
		want        string
	}{
		{"thread", "", 3, "am_lat: the library moves messages on a thread of its own"},
		{"block_signals", "", 3, "am_lat: the library starts a thread or blocks signals"},
		{"spin", "", 2, "more than 50000 instructions"},
		{"hang", " --timeout 100ms", 3, "raise --timeout"},
	} {
		if out := runCount(t, plant(c.kind), test+c.flags); out.Code != c.code || !strings.Contains(out.Stderr, c.want) {
			t.Errorf("%s: want exit %d and %q, got %s", c.kind, c.code, c.want, out)
		}
	}
}

func TestCountsOfTheEnginesOwnTransports(t *testing.T) {
	for flags, want := range map[string][3]float64{
		"-t fadd":           {1, 0, 0},
		"-t put_lat":        {0, 0, 0},
		"-t get -x cma":     {0, 1, 0},
		"-t am_bw -x cma":   {0, 1 + 1.0/32, 0}, // the receiver reports four times a window
		"-t am_lat -x null": {0, 0, 0},
	} {
		if got, _ := count(t, nil, flags); got[0] == 0 || [3]float64(got[1:]) != want {
			t.Errorf("%s counts %v, want some instructions and then %v", flags, got, want)
		}
	}
}

func TestCountsOfALibraryRepeatAndLeaveTheEngineOut(t *testing.T) {
	for _, flags := range []string{
		"-t tag_bw -x tcp -d lo --prefix " + testenv.NewUCX(t),
		"-t put_lat --driver ofi -x shm --prefix " + needNewLibfabric(t),
	} {
		first, launch := count(t, nil, flags)
		again, _ := count(t, []string{"PADDING=" + strings.Repeat("x", 1000)}, flags)
		if first[0] < 100 || again != first || len(launch.Libraries) == 0 {
			t.Errorf("%s counts %v and then %v, with %v", flags, first, again, launch.Libraries)
		}
		for _, file := range launch.Sites.Files {
			if filepath.Base(file.Path) == catalog.Program {
				t.Errorf("%s counts the engine's own instructions", flags)
			}
		}
	}
}

func TestCountingSaysWhatItCannotDo(t *testing.T) {
	for flags, want := range map[string]string{
		"-t am_bw -T 2":                    "leave out -T",
		"-t put_bw -x verbs":               "not for verbs",
		"-t put_bw -x rc_mlx5 -d mlx5_0:1": "not for -x rc_mlx5",
		"-t tag_bw --driver ofi -x efa":    "not for -x efa",
		"-t put_bw -s 2MiB":                "at most 1 MiB",
		"-t alltoall":                      "not alltoall",
		"-t am_lat --loopback=false":       "give -l",
	} {
		if out := runCount(t, nil, flags); out.Code != 2 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%s: want exit 2 and %q, got %s", flags, want, out)
		}
	}
}

func TestCountsArePrintedForPeople(t *testing.T) {
	out := runCount(t, nil, "-t fadd")
	words := strings.Fields(out.Stdout)
	if len(words) != 12 || !slices.Equal(words[3:7], catalog.Counts()) || strings.Join(words[9:], " ") != "1.00 0.00 0.00" {
		t.Error(out)
	}
}
