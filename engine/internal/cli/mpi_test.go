package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/internal/mpirun"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/record"
)

// forEachMPI gives the setting that picks one of Debian's two in /usr.
func forEachMPI(t *testing.T, test func(t *testing.T, choice, name string)) {
	testenv.NeedTwoCPUs(t)
	for launcher, name := range map[string]string{"openmpi": "Open MPI", "mpich": "MPICH"} {
		t.Run(launcher, func(t *testing.T) {
			testenv.Need(t, "mpirun."+launcher, "lib"+launcher+"-dev")
			test(t, mpirun.LauncherVariable+"=mpirun."+launcher, name)
		})
	}
}

func asCases(lines ...string) (flags string) {
	for i, line := range lines {
		flags += fmt.Sprintf(" --case %d -t %s", i, line)
	}
	return flags
}

func TestMPIMovesEveryTestsData(t *testing.T) {
	lines := []string{
		"tag_lat", "tag_sync_lat -s 100K", "tag_bw -O 2", "tag_bw -s 1M", "put_lat", "put_bw -s 5000", "get", "fadd -s 4", "add_mr", "add_lat",
		"tag_lat -D vector -s 96", "get_bw -D indexed -s 8K", "mpi_pack -D indexed -s 64", "mpi_bcast -s 33", "mpi_allreduce -s 8K", "mpi_alltoall -s 7", "mpi_barrier",
	}
	forEachMPI(t, func(t *testing.T, choice, name string) {
		out := start(t, "-l --driver mpi --prefix /usr --json --verify -n 3 -w 0 --timeout 1m"+asCases(lines...), choice).end()
		records := primaries(t, out)
		if out.Code != exitOK || len(records) != len(lines) || strings.Count(out.Stdout, `"verified"`) != len(lines) {
			t.Fatal(out)
		}
		for _, r := range records {
			if r.Value <= 0 || r.Launch.Iterations != 3 || !strings.HasPrefix(r.Launch.Libraries[0].Version, name) || r.Size.Known() == (r.Test == "mpi_barrier") {
				t.Errorf("%+v with %+v", r, r.Launch)
			}
		}
	})
}

func faultyMPI(t *testing.T) string {
	library := filepath.Join(t.TempDir(), "faulty.so")
	if out := testenv.Run(t, "", nil, testenv.Need(t, "cc", "gcc"), "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, "testdata/faulty_mpi.c"); out.Code != 0 {
		t.Fatal(out)
	}
	return "LD_PRELOAD=" + library
}

// The middle rank has a part only in the collectives.
func TestMPIChecksWhatEveryRankGot(t *testing.T) {
	preload := faultyMPI(t)
	forEachMPI(t, func(t *testing.T, choice, _ string) {
		out := start(t, "-l --driver mpi --ranks 3 --json -n 1 -w 0 -s 64 --timeout 1m"+
			asCases("tag_lat", "mpi_bcast", "mpi_allreduce", "mpi_alltoall", "put_bw", "mpi_allreduce -s 8", "mpi_pack -D vector"), choice, preload, "FAULTY_RANK=1").end()
		var statuses []record.Status
		for _, r := range primaries(t, out) {
			statuses = append(statuses, r.Status)
		}
		want := []record.Status{record.Measured, record.Corrupt, record.Corrupt, record.Corrupt, record.Measured, record.Measured, record.Corrupt}
		if out.Code != exitCorrupt || !slices.Equal(statuses, want) || !strings.Contains(out.Stderr, "at rank 1") {
			t.Error(out)
		}
		if strings.Count(out.Stderr, "a handler of exit ran") != 3 {
			t.Error("a rank did not end as a C program does:", out)
		}
	})
}

func TestMPIThatHangsIsGivenUp(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	testenv.Need(t, "mpirun.mpich", "mpich")
	out := start(t, "-l --driver mpi -t tag_lat -s 64 --duration 1ms --timeout 700ms", mpirun.LauncherVariable+"=mpirun.mpich", faultyMPI(t), "FAULTY_RANK=1", "HANG=1").end()
	if out.Code != exitUnmeasured || !strings.Contains(out.Stderr, "raise --timeout") {
		t.Error(out)
	}
}

func TestMPIIsCounted(t *testing.T) {
	if !native.CanCount {
		t.Skip("this processor cannot be counted")
	}
	forEachMPI(t, func(t *testing.T, choice, _ string) {
		out := start(t, "-l --driver mpi --json --count --timeout 1m"+asCases("tag_lat", "mpi_barrier"), choice).end()
		counts := make(map[string]float64)
		for line := range strings.Lines(out.Stdout) {
			var r record.Record
			if err := json.Unmarshal([]byte(line), &r); err != nil {
				t.Fatal(err, out)
			}
			counts[r.Metric] += r.Value
		}
		if counts[catalog.Instructions] < 200 || counts[catalog.Syscalls] != 0 || !strings.Contains(out.Stderr, "time this case instead") {
			t.Error(counts, out.Stderr)
		}
	})
}

func TestMPIJobOfTheUsersOwnLauncher(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	launcher := testenv.Need(t, "mpirun.mpich", "mpich")
	// The input is held open, as MPICH's launcher needs.
	out := testenv.Run(t, "", []string{mpirun.LauncherVariable + "=mpirun.mpich"}, "bash", "-c", `exec 3<> <(:); "$@" <&3`, "bash",
		launcher, "-np", "2", testenv.Bin(t, program), "-t", "mpi_allreduce", "-n", "2", "--json")
	if out.Code != exitOK || len(primaries(t, out)) != 1 {
		t.Error(out)
	}
}

func TestMPIMistakes(t *testing.T) {
	noLibrary := t.TempDir()
	if err := os.Mkdir(noLibrary+"/bin", 0o755); err != nil || os.Symlink("/bin/true", noLibrary+"/bin/mpirun") != nil {
		t.Fatal("making a prefix:", err)
	}
	for _, c := range []struct {
		line, says string
		code       int
	}{
		{"-t mpi_barrier", "give -l", exitUsage},
		{"-t mpi_barrier somehost", "no server and no client", exitUsage},
		{"-l -t mpi_barrier --ranks 1", "from 2 to 4096 ranks", exitUsage},
		{"-t mpi_barrier --nodes 2 --ranks 3", "shared equally", exitUsage},
		{"-l -t mpi_allreduce -s 6", "multiple of 4", exitUsage},
		{"-l -t mpi_pack -D vector", "multiple of 32", exitUsage},
		{"-l -t mpi_alltoall -D vector -s 32", "no layout with gaps", exitUsage},
		{"-l -t tag_lat -D vector -s 32", "give --driver mpi", exitUsage},
		{"-l -t tag_lat --driver mpi -x tcp", "its own transport", exitUsage},
		{"-l -t mpi_barrier --driver ucx", "these can (--driver): mpi", exitUsage},
		{"-l -t tag_lat --ranks 3", "--ranks is for", exitUsage},
		{"-l -t mpi_barrier --prefix " + t.TempDir(), "has no bin/mpirun", exitUnmeasured},
		{"-l -t mpi_barrier --prefix " + noLibrary, "as a shared library", exitUnmeasured},
	} {
		if out := start(t, c.line).end(); out.Code != c.code || !strings.Contains(out.Stderr, c.says) {
			t.Errorf("%s: %v", c.line, out)
		}
	}
}
