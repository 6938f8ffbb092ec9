package setup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/wiregauge/wiregauge/ci"
	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

type files map[string]string

func start(t *testing.T, have files, opt Options) (repo *gitrepo.Repo, said string) {
	t.Helper()
	repo = gitrepo.New(t)
	for name, text := range have {
		repo.Write(name, text)
	}
	t.Chdir(repo.Dir)
	out, err := Run(t.Context(), opt)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range have {
		if repo.Read(name) != text {
			t.Errorf("%s was changed", name)
		}
	}
	before := repo.Fingerprint()
	if _, err := Run(t.Context(), opt); err != nil || !cmp.Equal(before, repo.Fingerprint()) {
		t.Errorf("a second run gave %v, and changed: %s", err, cmp.Diff(before, repo.Fingerprint()))
	}
	return repo, fmt.Sprint(out)
}

func TestKindsOfProject(t *testing.T) {
	const main = "int main(void) {}"
	schema := jsonschema.NewCompiler().MustCompile(filepath.Join(testenv.Root(), "ci", "suite.schema.json"))
	for _, c := range []struct {
		have        files
		build, test string
	}{
		{files{"src/ucp/api/ucp.h": ""}, "configure-release", "driver: ucx"},
		{files{"include/rdma/fabric.h": "", "prov/shm/x.c": ""}, "./autogen.sh", "ofi"},
		{files{"CMakeLists.txt": "add_executable(tool t.c)\nadd_executable(pp\n bench/main.c)", "bench/main.c": main}, "cmake --build", "{prefix}/bin/pp"},
		{files{"meson.build": "", "perf/meson.build": "executable('rate', 'r.c')", "perf/r.c": main}, "meson setup", "{prefix}/perf/rate"},
		{files{"configure.ac": "", "tools/latency.c": main, "vendor/bench.c": main}, "autoreconf", "{prefix}/bin/latency"},
		{files{"Makefile": "install:\n\tcp bench $(prefix)/bin", "bench.c": main}, "make install prefix={prefix}", "{prefix}/bin/bench"},
		{files{"Makefile": "install:\n\tcp lib.so $(PREFIX)", "t/bench.c": main}, "make && cp -R", "{prefix}/t/bench"},
		{files{"Makefile": "BUILD ?= out\r\n$(BUILD)/bin/%: t/%.c", "t/bench.c": main}, "make && cp -R", "{prefix}/out/bin/bench"},
		{files{"Makefile": "bench: t/bench.c", "t/bench.c": main}, "make && make bench && cp -R", "{prefix}/bench"},
		{files{"Makefile": "all: lib.a\nb: t/lat\nt/%: t/%.c", "t/lat.c": main}, "make && make t/lat && cp -R", "{prefix}/t/lat"},
		{files{"go.mod": "", "ring/r_test.go": "func BenchmarkPut(b *testing.B) {}"}, "go test -c", "{prefix}/go/ring.test"},
		{files{"go.mod": "go 1.24.9", "r_test.go": "func BenchmarkPut(b *testing.B) {}"}, "go test -c -o", "[latency, allocs/op]"},
		{files{"go.mod": "go 1.25", "r_test.go": "func BenchmarkPut(b *testing.B) {}"}, "go test -c -ldflags=-funcalign=64 -o", "-test.benchmem"},
		{files{"autogen.sh": ""}, `./autogen.sh && CPPFLAGS="$CPPFLAGS -g1 -falign-functions=64" ./configure`, "YOUR_BENCHMARK"},
		{files{"src/include/mpi.h.in": "", "src/mpid/x.c": "", "k.cu": ""}, `-yaksa-depth=1 && PKG_CONFIG_LIBDIR=none CPPFLAGS="$CPPFLAGS -g1`, "driver: mpi"},
		{files{"ompi/include/mpi.h.in": ""}, "./autogen.pl && ", "driver: mpi"},
		{files{"ompi/include/mpi.h.in": "", "configure": ""}, "touch -r configure {} + && CPPFLAGS", "driver: mpi"},
		{files{"configure.ac": "", "t/Makefile.am": "bin_PROGRAMS = x \\\n my-lat\nmy_lat_SOURCES = u.c perf.c", "t/perf.c": main}, "make install'", "{prefix}/bin/my-lat"},
		{
			files{"configure.ac": "LT_INIT AC_ARG_ENABLE([bench],", "Makefile.am": "B = perf/rt\nnoinst_PROGRAMS = $(B)\nperf_rt_SOURCES = perf/m.c", "perf/m.c": main},
			`--enable-bench && make -j"$(nproc)" && make install && (make -C . perf/rt && mkdir -p {prefix}/bin && ./libtool --mode=install cp perf/rt`, "{prefix}/bin/rt",
		},
		{
			files{"CMakeLists.txt": `option(X_BENCH_RIVALS "" OFF) option(X_BENCH "" OFF) option(X_TESTS "" ON)`, "bench/b.cc": "BENCHMARK(f);"},
			"bin -DX_BENCH=ON -DX_TESTS=OFF &&", `"{prefix}/bin/b", "--benchmark_min_time`,
		},
		{files{"CMakeLists.txt": "option(TESTS \"\" ON)\nif(TESTS)\nif(A)\nendif()\nadd_subdirectory(x)\nendif()", "x/lat.c": main}, "{prefix}/bin &&", "bin/lat"},
		{files{"CMakeLists.txt": `option(TESTS "" OFF)`, "perf/CMakeLists.txt": "if(TESTS)", "perf/a.c": main}, "-DTESTS=ON", "bin/a"},
		{files{"meson.build": "", "meson.options": "option('benchmarks', type: 'feature')"}, "-Dbenchmarks=enabled", "YOUR_BENCHMARK"},
		{files{"Makefile": "all:", "perf.c": main + `"usage: a_lat <size>\n", "usage: b_lat <count>\n"`}, "make", `"{prefix}/b_lat", "1000"`},
		{files{"autogen.sh": "", "k.cu": ""}, "&& ./configure", "YOUR_BENCHMARK"},
		{files{"Makefile": "all:", "bench_webclient.c": main}, "make", "LEFT OUT: it seems to be a client"},
		{files{"CMakeLists.txt": "set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${X_BINARY_DIR}/out)", "bench.c": main}, "cmake", "{prefix}/build/out/bench"},
		{files{"CMakeLists.txt": "if(NOT CMAKE_RUNTIME_OUTPUT_DIRECTORY)\nset(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${X_BINARY_DIR})", "bench.c": main}, "cmake", "{prefix}/bin/bench"},
		{files{"bench.py": ""}, "cp -R", "python3"},
		{files{"perfect.c": main, "Makefile": "all:"}, "make", "YOUR_BENCHMARK"},
	} {
		repo, _ := start(t, c.have, Options{})
		job, text := repo.Read(".github/workflows/performance.yml"), repo.Read(suitePath)
		if _, err := suite.Parse(suitePath, suitePath, []byte(text)); err != nil || !strings.Contains(job, c.build) || !strings.Contains(text, c.test) {
			t.Errorf("%v: want %q and %q; got %v in\n%s\n%s", c.have, c.build, c.test, err, text, job)
		}
		var value any
		if err := errors.Join(yaml.Unmarshal([]byte(text), &value), schema.Validate(value)); err != nil {
			t.Errorf("%v: an editor would flag %v in\n%s", c.have, err, text)
		}
		if !strings.HasPrefix(text, schemaLine+"\n") || repo.Read(schemaPath) != ci.SuiteSchema {
			t.Errorf("%v: an editor would not find the schema of\n%s", c.have, text)
		}
	}
}

func TestATrialRunsWhatItNamedAndSparesTheUsersFiles(t *testing.T) {
	ran := filepath.Join(t.TempDir(), "ran")
	t.Setenv("WIREGAUGE_CACHE", t.TempDir())
	t.Setenv(proc.LockDirVariable, t.TempDir())
	t.Setenv("RAN", ran)
	repo, _ := start(t, files{"data": "mine", "bench/clean.sh": "", "bench/ring.sh": `cp data "$RAN" && rm data; echo 5 us`}, Options{})
	repo.Git("add", ".")
	repo.Git("commit", "--quiet", "-m", "first")
	var asked [][]string
	build := "cp -R . {prefix} && cp /bin/true {prefix}/other_bench"
	out, err := Run(t.Context(), Options{Build: build, MayTry: func(build string, programs []string) bool {
		asked = append(asked, programs)
		repo.Write(suitePath, "edited")
		return build != ""
	}})
	if diff := cmp.Diff([][]string{{"bench/ring.sh"}, {"other_bench"}}, asked); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	if seen, _ := os.ReadFile(ran); string(seen) != "mine" || repo.Read("data") != "mine" {
		t.Errorf("the benchmark read %q, and left %q", seen, repo.Read("data"))
	}
	if repo.Read(suitePath) != "edited" || !strings.Contains(fmt.Sprint(out), "edited while init ran") {
		t.Errorf("%v\n%s", out, repo.Read(suitePath))
	}
}

func TestTheSchemaIsKeptUpToDateWhereTheSuiteNamesIt(t *testing.T) {
	repo, said := start(t, files{suitePath: "mine"}, Options{})
	if _, err := os.Stat(schemaPath); err == nil || !strings.Contains(said, schemaLine) {
		t.Errorf("a suite that names no schema got one, or no advice: %s", said)
	}
	repo.Write(suitePath, schemaLine+"\r\nmine")
	repo.Write(schemaPath, strings.Replace(ci.SuiteSchema, "timeout", "older", 1))
	if out, err := Run(t.Context(), Options{}); err != nil || repo.Read(schemaPath) != ci.SuiteSchema {
		t.Errorf("an older copy was left: %v, %v", out, err)
	}
	if _, said := start(t, files{schemaPath: "{}"}, Options{}); !strings.Contains(said, "Kept "+schemaPath) {
		t.Errorf("the user's own file: %s", said)
	}
}

func TestEmptySubmodulesAreNamedIfNeeded(t *testing.T) {
	repo, _ := start(t, files{"src/include/mpi.h.in": "", "src/mpid/x.c": "", "modules/hwloc/x.c": "",
		".gitmodules": "path = modules/ucx\npath = modules/hwloc\n\tpath = modules/json-c\n"}, Options{})
	for _, dir := range []string{"ucx", "json-c"} {
		if err := os.Mkdir(filepath.Join(repo.Dir, "modules", dir), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	if out, err := Run(t.Context(), Options{}); err != nil || !strings.HasSuffix(out.Next[0], "--recursive -- modules/json-c") {
		t.Errorf("got %q, %v", out.Next, err)
	}
}

func TestEachSystemGetsItsFile(t *testing.T) {
	const build = `make X="a: #b" Y=$HOME Z={prefix}`
	for sign, file := range map[string]string{
		"Jenkinsfile": "Jenkinsfile.performance", ".gitlab-ci.yml": ".gitlab/performance.yml", ".azure-pipelines.yml": "azure-pipelines.yml",
		".buildkite/hooks/x": ".buildkite/pipeline.yml", ".gitea/workflows/a.yml": ".gitea/workflows/performance.yml",
		".github/workflows/performance.yml": ".github/workflows/wiregauge.yml",
	} {
		repo, said := start(t, files{sign: "mine", suitePath: "mine too", ".gitmodules": ""}, Options{Build: build})
		job := repo.Read(file)
		if !strings.Contains(said, "Wrote "+file) || !strings.Contains(strings.ReplaceAll(job, "$$", "$"), "--build '"+build+"'") || strings.Contains(job, "submodules: false") {
			t.Errorf("%s: %s\n%s", sign, said, job)
		}
		if err := yaml.Unmarshal([]byte(job), new(yaml.Node)); err != nil && strings.HasSuffix(file, ".yml") {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestSystemOfTheRemote(t *testing.T) {
	for remote, want := range map[string]string{"git@gitlab.example.com:a/github.git": "gitlab", "https://github.com/gitlab/gitea": "github", "ssh://git@gitea.lan:22/a/b": "gitea"} {
		root, err := os.OpenRoot(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		if s, _, _ := (&project{root: root, remote: remote}).ciSystem(""); s.name != want {
			t.Errorf("%s: got %s", remote, s.name)
		}
		root.Close()
	}
}

// TestPrintedCommandCatchesASlowdown follows init's advice as a newcomer would.
func TestPrintedCommandCatchesASlowdown(t *testing.T) {
	repo := gitrepo.Frame(t)
	repo.Git("rm", "--quiet", suitePath)
	wiregauge := testenv.Bin(t, "wiregauge")
	out := testenv.Run(t, repo.Dir, nil, wiregauge, "init")
	_, command, _ := strings.Cut(out.Stdout, "wiregauge check")
	command, _, _ = strings.Cut(command, "\n")
	repo.SlowDown(400)
	tried := testenv.Run(t, repo.Dir, []string{"PATH=" + filepath.Dir(wiregauge) + ":" + os.Getenv("PATH")}, "sh", "-c", "wiregauge check --no-explain --filter /65536"+command)
	if out.Code != 0 || tried.Code != 1 {
		t.Errorf("init: %v\nits command: %v", out, tried)
	}
	for _, wrong := range [][]string{{"--ci", "travis"}, {"--build", "make"}} {
		if out := testenv.Run(t, t.TempDir(), nil, append([]string{wiregauge, "init"}, wrong...)...); out.Code != 2 || out.Stdout != "" {
			t.Errorf("%q: %v", wrong, out)
		}
	}
}
