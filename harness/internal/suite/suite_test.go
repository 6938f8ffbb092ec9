package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"
	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

const sample = `version: 1
threshold: 3%
relax: {sandybridge: off, far-socket: advisory}
tests:
  - &first
    name: shm/put_lat
    engine: {test: put_lat, transport: shm, sizes: [8, 4KiB]}
    limits: {latency: {max: 7.5us}}
  - <<: *first
    name: shm/again
    threshold: 0.1
  - name: ucx/tag_lat
    command: ["{prefix}/bin/ucx_perftest", -l, -t, tag_lat, -n, 1000]
    format: ucx_perftest
    env: {UCX_TLS: shm}
    timeout: 90s
`

func TestASuiteReadsAsWrittenInAnyCase(t *testing.T) {
	keys := regexp.MustCompile(`[a-z-]+:`)
	for _, text := range []string{sample, keys.ReplaceAllStringFunc(sample, strings.ToUpper)} {
		s, err := Parse("", "s.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		engine, merged, command := s.Tests[0], s.Tests[1], s.Tests[2]
		if !slices.Equal(engine.IDs(), []string{"shm/put_lat/8", "shm/put_lat/4096"}) || engine.Threshold != 0.03 ||
			engine.Limits["latency"].Max < 7.499e-6 || engine.Limits["latency"].Max > 7.501e-6 {
			t.Errorf("engine test: %+v", engine)
		}
		if merged.Name != "shm/again" || merged.Threshold != 0.1 || merged.Digest() != engine.Digest() {
			t.Errorf("merged test: %+v", merged)
		}
		if command.Command[5] != "1000" || command.Timeout != 90*time.Second || command.Env[0] != "UCX_TLS=shm" || !command.Uses(Prefix) {
			t.Errorf("command test: %+v", command)
		}
		if s.Relax["sandybridge"] != (ruleSetting{}) || !s.Relax["far-socket"].Advisory {
			t.Errorf("relax: %v", s.Relax)
		}
	}
}

// Stores hold these. If one changes, users' baselines stop applying.
func TestDigestsNeverChange(t *testing.T) {
	s, err := Parse("", "s.yaml", []byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	if got := s.Tests[0].Digest() + " " + s.Tests[2].Digest(); got != "213b5b5998e8413f 7f024d4a3e3c4c15" {
		t.Errorf("digests are %s", got)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	const test = "tests:\n  - name: a\n    command: [x]\n"
	for text, want := range map[string]string{
		"":                    "s.yaml:1: empty",
		"version: 2\n" + test: "s.yaml:1: version 2",
		"tests:\n  - name: a\n    engine: {test: mpi_barier}":                        `s.yaml:3: the engine has no test "mpi_barier"; did you mean "mpi_barrier"?`,
		"tests: [{name: a, engine: {test: am_lat}, metric: syscall}]":                `did you mean "syscalls"?`,
		"tests: [{name: a, engine: {test: am_lat}, metric: atomics, hosts: [a, b]}]": "s.yaml:1: counts need both ends on one host",
		"tests:\n  - name: a\n    engine: {test: am_lat, layout: zcpy}":              `s.yaml:3: unknown layout "zcpy"; did you mean "zcopy"?`,
		"tests:\n  - name: a\n    engine: {test: am_lat, driver: uxc}":               `s.yaml:3: unknown driver "uxc"`,
		"treshold: 5%\n" + test:                                                           `s.yaml:1: unknown key "treshold"; did you mean "threshold"?`,
		"threshold: 5\n" + test:                                                           "write 5%",
		"threshold: NaN%\n" + test:                                                        "not a slowdown",
		"relax: {sandybridge: 0.5}\n" + test:                                              "a factor from 1",
		test + "    limits: {latncy: {max: 1}}":                                           `s.yaml:4: unknown metric "latncy"; did you mean "latency"?`,
		test + "    limits: {latency: {max: 1}}":                                          "s.yaml:4: max: \"1\" is not a number with a unit",
		test + "    limits: {latency: {min: 2us, max: 1us}}":                              "swap them",
		test + "    metric: {name: qps}":                                                  "{name: qps, better: higher}",
		test + "    metric: [{name: latency, better: higher}]":                            "latency is better when lower",
		test + "    metric: [{name: a, better: higher}, {name: A, better: lower}]":        "two directions",
		test + "    timeout: 60":                                                          "write it with a unit",
		test + "    sizes: [4KB]":                                                         "write 4KiB",
		test + "    sizes: [1024, 1KiB]":                                                  "1 KiB twice",
		test + "    command: [y]":                                                         "s.yaml:4: \"command\" is already set on line 3",
		test + "    engine: {test: put_lat}":                                              "not both",
		test + "    hosts: [a]":                                                           "two names",
		test + "    format: gobnch":                                                       `did you mean "gobench"`,
		test + "  - {name: a, command: [y]}":                                              "s.yaml:4: duplicate name",
		test + "---\n" + test:                                                             "second YAML document",
		"tests:\n\t- name: a":                                                             "s.yaml:2: indented with a tab",
		"tests:\n  - name: a\n    command: x -y":                                          "argument list",
		"tests:\n  - name: a\n    command: [x, {port}]":                                   "put quotes around",
		"tests:\n  - name: a\n    command: [{prefix}/x]":                                  "s.yaml:3: YAML reads a bare {",
		"tests:\n  - name: a\n    command: ['{prefx}']":                                   `did you mean "prefix"`,
		"tests:\n  - name: a\n    command: ['{size}']":                                    "needs sizes:",
		"tests:\n  - command: [x]":                                                        "s.yaml:2: a test needs a name",
		"waivers: some\n" + test:                                                          "not any, named or off",
		test + "    sizes: 4KiB:8":                                                        "runs backwards",
		test + "    sizes: [8:32, 16]":                                                    "16 B twice",
		test + "    matrix: {x: [1, 2]}":                                                  "put {x} in name:",
		test + "    matrix: {x: []}":                                                      "s.yaml:4: x: is empty",
		test + "    matrix: {size: [1]}":                                                  "already a placeholder",
		test + "    extract: [{metric: m, pattern: x, better: lower}]":                    "needs a group",
		test + "    extract: [{metric: m, pattern: '(', better: lower}]":                  "missing closing )",
		test + "    extract: [{metric: m, pattern: (x)}]":                                 "better: lower",
		test + "    extract: [{metric: latency, pattern: (x)}]":                           "needs unit:",
		test + "    extract: [{metric: latency, pattern: (x), unit: MiB}]":                "cannot be in MiB",
		test + "    extract: [{metric: latency, pattern: (x), unit: us, better: higher}]": "better when lower",
		test + "    extract: [{metric: m, pattern: (x), better: lower}]\n    metric: n":   `unknown metric "n"`,
		test + "    extract: [{metric: m, pattern: (x), unit: B, better: lower}]\n    limits: {m: {max: 1ms}}": "not a number with a unit",
		test + "    limits: {latency: {max: 0us}}":                                                             "must be above 0",
		"tests:\n  - &a {<<: *a}": "deep",
	} {
		if _, err := Parse("", "s.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestShippedSuitesLoad(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Root(), "ci", "suites", "*.yaml"))
	if len(files) == 0 {
		t.Fatal("no suites")
	}
	for _, file := range append(files, "") {
		if _, err := Load(file); err != nil {
			t.Error(err)
		}
	}
}

func TestAHugeFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.yaml")
	if err := os.WriteFile(path, make([]byte, MaxBytes+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestValuesStayText(t *testing.T) {
	got := Expand([]string{"{prefix}/x:{port}", "${size} {{size}} {a: 1}"}, map[string]string{Prefix: "/a {port} $1", Port: "7"})
	if want := []string{"/a {port} $1/x:7", "${size} {size} {a: 1}"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFilterReachesOnlyTheTestsThatCouldMatch(t *testing.T) {
	for expr, want := range map[string]bool{
		`^go/Ring/8$`: true, `^(x|go/Ring)`: true, `o/R`: true, `^g.*8`: true, `(?i)^GO/r`: true,
		`^gone/8$`: false, `^go$`: false, `Ring`: false, `^x`: false,
	} {
		if f, err := NewFilter(expr); err != nil || f.Reaches("go") != want {
			t.Errorf("%s: error %v, or does not give %v", expr, err, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		test, row := rapid.String().Draw(t, "test"), rapid.String().Draw(t, "row")
		f, err := NewFilter(Exactly(test + "/" + row))
		if err != nil || !f.Reaches(test) || !f.Matches(test, test+"/"+row) {
			t.Fatalf("the repeat command loses the case: %v", err)
		}
	})
}

func TestABadFilterIsAnsweredWithOneThatWorks(t *testing.T) {
	for expr, id := range map[string]string{"*/put_lat": "shm/put_lat/8", "BM_Copy(int": "b/BM_Copy(int)/8", "c++/it's[": "c++/it's[0]"} {
		_, err := NewFilter(expr)
		_, advice, _ := strings.Cut(fmt.Sprint(err), "write --filter ")
		words, _ := shellquote.Split(advice)
		if len(words) != 1 {
			t.Fatalf("%s: got %v", expr, err)
		}
		if f, bad := NewFilter(words[0]); bad != nil || !f.Matches("", id) || f.Matches("", "tcp/am_lat/8") {
			t.Errorf("%v: that does not choose just %s", err, id)
		}
	}
}

func TestAMatrixGivesATestForEachCombination(t *testing.T) {
	s, err := Parse("", "s.yaml", []byte(`
tests:
  - name: "{tls}/{Kind2}"
    command: [run, "{kind2}", "{{tls}}", "${tls}", "{size}"]
    env: {UCX_TLS: "{tls}"}
    sizes: [0:4, 1KiB:3KiB]
    timeout: "{wait}"
    matrix: {tls: [posix, tcp], kind2: [lat, bw], wait: 2s}
`))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, test := range s.Tests {
		got = append(got, fmt.Sprint(test.Name, Expand(test.Command, map[string]string{Size: "8"}), test.Env, test.Timeout))
	}
	want := []string{
		"posix/lat[run lat {tls} ${tls} 8] [UCX_TLS=posix] 2s", "posix/bw[run bw {tls} ${tls} 8] [UCX_TLS=posix] 2s",
		"tcp/lat[run lat {tls} ${tls} 8] [UCX_TLS=tcp] 2s", "tcp/bw[run bw {tls} ${tls} 8] [UCX_TLS=tcp] 2s",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if sizes := fmt.Sprint(s.Tests[3].Sizes); sizes != "[0 B 1 B 2 B 4 B 1 KiB 2 KiB]" {
		t.Errorf("sizes are %s", sizes)
	}
}

func TestAnyMetricTakesLimitsInItsOwnUnit(t *testing.T) {
	s, err := Parse("", "s.yaml", []byte(`
tests:
  - name: script
    command: [x]
    metric: Registered
    limits: {registered: {max: 2MiB}}
    extract: {metric: registered, pattern: '^pinned (\d+)$', unit: KiB, better: lower}
  - name: go
    command: [x]
    metric: [B/op, Latency]
    limits: {allocs/op: {max: 0}, heap: {max: 1KiB}}
`))
	if err != nil {
		t.Fatal(err)
	}
	script, bench := s.Tests[0], s.Tests[1]
	e := script.Extract[0]
	if e.Scale != 1024 || e.Metric.Unit != "B" || !e.Pattern.MatchString("a\npinned 3\nb") ||
		script.Metrics[0] != "registered" || script.Limits["registered"].Max != 2<<20 {
		t.Errorf("script: %+v", script)
	}
	if heap := bench.Limits["heap"]; !bench.Limits["allocs/op"].Zero || heap.Max != 1024 || heap.Unit != "B" ||
		!slices.Equal(bench.Metrics, []string{"B/op", "latency"}) {
		t.Errorf("go: %+v", bench)
	}
}

func TestASmallFileCannotStandForAHugeSuite(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	merges := "tests:\n  - &a {name: a, command: [" + long + "]}\n"
	for i := range 1000 {
		merges += fmt.Sprintf("  - {<<: *a, name: t%d}\n", i)
	}
	ten := "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
	for name, text := range map[string]string{
		"merges":       merges,
		"a long value": "tests: [{name: a, matrix: {v: " + long + "}, command: ['" + strings.Repeat("{v}", 1000) + "']}]",
		"sizes":        "tests: [{name: a, command: [" + long + "], sizes: [1:1024GiB, 3:1024GiB, 5:1024GiB, 7:1024GiB, 9:1024GiB]}]",
		"a matrix":     fmt.Sprintf("tests: [{name: a, command: [x], matrix: {a: %s, b: %[1]s, c: %[1]s, d: %[1]s, e: %[1]s}}]", ten),
	} {
		if _, err := Parse("", "s.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), "the limit of") {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}
