package provenance

import (
	"cmp"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// builds makes a program, a library in the system's place, and prefixes that
// hold their own copy of it in different places.
const builds = `set -e
mkdir -p system good/lib misplaced/lib/extra empty linked elsewhere
echo 'int f(void); int main(void) { return f(); }' >main.c
for dir in system good/lib misplaced/lib/extra elsewhere; do
	echo "int f(void) { return 0; } char *where = \"$dir\";" | cc -shared -fPIC -Wl,--build-id -o $dir/libf.so -xc -
done
ln -s ../elsewhere linked/lib
cc -o bench main.c -Lsystem -lf
printf '#!/bin/sh\n[ "$1" != --version ] || exec echo "mpirun (Open MPI) 4.1.4"\nshift 2\n"$@"\n' >mpirun
chmod +x mpirun`

func TestWhatTheTwoSidesLoadedIsCompared(t *testing.T) {
	dir := Resolve(t.TempDir())
	if out := testenv.Run(t, dir, nil, "sh", "-c", builds); out.Code != 0 {
		t.Fatal(out)
	}
	argv := []string{filepath.Join(dir, "mpirun"), "-np", "2", filepath.Join(dir, "bench")}
	side := func(role, name string) Side {
		prefix, trace := filepath.Join(dir, name), NewTrace()
		defer trace.Close()
		testenv.Run(t, dir, append(trace.Env(), "LD_LIBRARY_PATH="+prefix+"/lib:"+dir+"/system"), argv...)
		files := trace.Files(t.Context(), argv, nil, prefix)
		if files.Libraries == nil {
			testenv.Missing(t, "needs the GNU dynamic linker")
		}
		return Side{Role: role, Prefix: prefix, Ends: []Files{*files}, Version: "7.5"}
	}
	base := side("base", "good")
	for candidate, want := range map[string]struct{ err, warning string }{
		"linked":    {},
		"good":      {warning: "are the same file"},
		"empty":     {err: "system/libf.so and nothing of its own"},
		"misplaced": {err: "system/libf.so and not its own " + dir + "/misplaced/lib/extra/libf.so"},
	} {
		var log Log
		s := side("candidate", candidate)
		var got string
		if err := cmp.Or(log.Add(s), log.Compare("test", base, s)); err != nil {
			got = err.Error()
		}
		warnings := strings.Join(log.Warnings(), "\n")
		if !strings.Contains(got, want.err) || (got == "") != (want.err == "") ||
			!strings.Contains(warnings, want.warning) || (warnings == "") != (want.warning == "") {
			t.Errorf("%s: want %+v, got the error %q and the warnings %q", candidate, want, got, warnings)
		}
		if candidate == "good" {
			var other Log
			s.Env = []string{"UCX_RNDV_THRESH=1024"}
			if err := other.Compare("test", base, s); err != nil || other.Warnings() != nil {
				t.Errorf("one build in two environments: got %v and %q", err, other.Warnings())
			}
		}
		bench, launcher := log.Programs[0], log.Programs[1]
		if bench.Path != argv[3] || bench.Version != "7.5" || launcher.Version != "4.1.4" || len(bench.Libraries[0].BuildID) != 40 {
			t.Errorf("%s: %+v", candidate, log.Programs)
		}
	}
}

func TestABenchmarkOnOtherHostsIsFoundAmongTheArguments(t *testing.T) {
	for _, line := range []string{"srun -N 2 --job-name true /bin/cat -m 8", "mpirun --map-by true -np 2 env A=1 cat true"} {
		if got := benchmark(strings.Fields(line), nil, ""); filepath.Base(got) != "cat" {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

func TestASearchPathIsNoInput(t *testing.T) {
	const prefix = "/my build"
	env := []string{"PATH=/other tools:/my build/bin"}
	for argument, want := range map[string]int{
		"LD_LIBRARY_PATH=/my build/lib":                               0,
		"LD_LIBRARY_PATH='/a b:/my build/lib' PATH=/my build/bin cat": 0,
		"LD_LIBRARY_PATH=/my build/lib python3 '/my build/bench.py'":  1,
		"PYTHONPATH=/my build/lib":                                    1,
	} {
		if got := inputs([]string{argument}, env, prefix); len(got) != want {
			t.Errorf("%s: got %q", argument, got)
		}
	}
}
