package suite

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/policy"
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
		s, err := parse("s.yaml", []byte(text))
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
		if s.Relax["sandybridge"] != (policy.Setting{}) || !s.Relax["far-socket"].Advisory {
			t.Errorf("relax: %v", s.Relax)
		}
	}
}

// Stores hold these. If one changes, users' baselines stop applying.
func TestDigestsNeverChange(t *testing.T) {
	s, err := parse("s.yaml", []byte(sample))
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
		"":                                       "s.yaml:1: empty",
		"version: 2\n" + test:                    "s.yaml:1: version 2",
		"treshold: 5%\n" + test:                  `s.yaml:1: unknown key "treshold"; did you mean "threshold"?`,
		"threshold: 5\n" + test:                  "write 5%",
		"threshold: NaN%\n" + test:               "not a slowdown",
		"relax: {sandybridge: 0.5}\n" + test:     "a factor from 1",
		test + "    limits: {latncy: {max: 1}}":  `s.yaml:4: unknown metric "latncy"; did you mean "latency"?`,
		test + "    limits: {latency: {max: 1}}": "s.yaml:4: max: \"1\" is not a number with a unit",
		test + "    limits: {latency: {min: 2us, max: 1us}}": "swap them",
		test + "    timeout: 60":                             "write it with a unit",
		test + "    sizes: [4KB]":                            "write 4KiB",
		test + "    sizes: [1024, 1KiB]":                     "1 KiB twice",
		test + "    command: [y]":                            "s.yaml:4: \"command\" is already set on line 3",
		test + "    engine: {test: put_lat}":                 "not both",
		test + "    hosts: [a]":                              "two names",
		test + "    format: gobnch":                          `did you mean "gobench"`,
		test + "  - {name: a, command: [y]}":                 "s.yaml:4: duplicate name",
		test + "---\n" + test:                                "second YAML document",
		"tests:\n\t- name: a":                                "s.yaml:2: indented with a tab",
		"tests:\n  - name: a\n    command: x -y":             "argument list",
		"tests:\n  - name: a\n    command: [x, {port}]":      "put quotes around",
		"tests:\n  - name: a\n    command: [{prefix}/x]":     "s.yaml:3: YAML reads a bare {",
		"tests:\n  - name: a\n    command: ['{prefx}']":      `did you mean "prefix"`,
		"tests:\n  - name: a\n    command: ['{size}']":       "needs sizes:",
		"tests:\n  - command: [x]":                           "s.yaml:2: a test needs a name",
		"tests:\n  - &a {<<: *a}":                            "deep",
	} {
		if _, err := parse("s.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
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
	if err := os.WriteFile(path, make([]byte, maxBytes+1), 0o600); err != nil {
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
