package suite

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/wiregauge/wiregauge/ci"
	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/format"
)

var schemaFile = filepath.Join(testenv.Root(), "ci", "suite.schema.json")

// editor gives a function that judges a suite's text as an editor would.
func editor(t *testing.T) func(text string) error {
	schema := jsonschema.NewCompiler().MustCompile(schemaFile)
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		return schema.Validate(value)
	}
}

// part is a schema within the schema.
type part struct {
	Description             string
	Properties, Definitions map[string]part
	AnyOf                   []part
	Enum                    []any
	EnumDescriptions        []string
}

func wholeSchema(t *testing.T) (root part) {
	t.Helper()
	if err := json.Unmarshal([]byte(ci.SuiteSchema), &root); err != nil {
		t.Fatal(err)
	}
	return root
}

// unknownWord is near no known word, so the error for it lists them all.
const unknownWord = "qqqqqqqqqqqqqqqqqqqq"

func TestTheSchemaDescribesExactlyTheParsersKeys(t *testing.T) {
	root, flags := wholeSchema(t), editor(t)
	test := root.Definitions["test"]
	for place, p := range map[string]part{
		"{tests: [{name: a}], %s}":                                              root,
		"{tests: [{name: a}], relax: {%s}}":                                     root.Properties["relax"],
		"tests: [{name: a, %s}]":                                                test,
		"tests: [{name: a, engine: {test: get, %s}}]":                           test.Properties["engine"],
		"tests: [{name: a, extract: {metric: m, pattern: (x), %s}}]":            root.Definitions["extract"],
		"tests: [{name: a, metric: {name: m, better: lower, %s}}]":              root.Definitions["metric"].AnyOf[1],
		"tests: [{name: a, limits: {latency: {max: 1s, %s}}, metric: latency}]": root.Definitions["range"],
	} {
		text := fmt.Sprintf(place, unknownWord+": 1")
		_, err := Parse("", "s.yaml", []byte(text))
		_, known, _ := strings.Cut(fmt.Sprint(err), "use one of ")
		if diff := cmp.Diff(strings.Split(known, ", "), slices.Sorted(maps.Keys(p.Properties))); diff != "" {
			t.Errorf("%s (-parser +schema):\n%s", place, diff)
		}
		if flags(text) == nil || flags(fmt.Sprintf(place, "")) != nil {
			t.Errorf("%s: the unknown key is not what the schema refuses", text)
		}
		for name, key := range p.Properties {
			if !strings.HasSuffix(key.Description, ".") {
				t.Errorf("%s: %s has no sentence that describes it", place, name)
			}
		}
	}
}

func TestTheSchemaOffersExactlyTheParsersWords(t *testing.T) {
	tests := []string{catalog.AllToAll}
	for _, kind := range catalog.Timed() {
		tests = append(tests, kind.Name)
	}
	root := wholeSchema(t)
	test := root.Definitions["test"].Properties
	engine := test["engine"].Properties
	for place, c := range map[string]struct {
		part
		want []string
	}{
		"tests: [{name: a, engine: {test: %q}}]":                             {engine["test"].AnyOf[0], tests},
		"tests: [{name: a, engine: {test: get, driver: %q}}]":                {engine["driver"].AnyOf[0], drivers},
		"tests: [{name: a, engine: {test: get, layout: %q}}]":                {engine["layout"].AnyOf[0], layouts},
		"tests: [{name: a, engine: {test: get, policy: %q}}]":                {engine["policy"].AnyOf[0], policies},
		"tests: [{name: a, command: x, format: %q}]":                         {test["format"].AnyOf[0], format.Names()},
		"tests: [{name: a, extract: {metric: m, pattern: (x), better: %q}}]": {root.Definitions["extract"].Properties["better"].AnyOf[0], []string{"lower", "higher"}},
		"{tests: [{name: a}], waivers: %q}":                                  {root.Properties["waivers"], []string{string(NamedWaivers), string(AnyWaiver), string(NoWaivers)}},
	} {
		var offered []string
		for _, word := range c.Enum {
			offered = append(offered, fmt.Sprint(word))
			if _, err := Parse("", "s.yaml", fmt.Appendf(nil, place, word)); err != nil {
				t.Error(err)
			}
		}
		if _, err := Parse("", "s.yaml", fmt.Appendf(nil, place, unknownWord)); err == nil {
			t.Errorf("%s: the parser takes any word", place)
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(c.want)), slices.Sorted(slices.Values(offered))); diff != "" || len(c.EnumDescriptions) != len(c.Enum) {
			t.Errorf("%s: %d descriptions of %d words (-parser +schema):\n%s", place, len(c.EnumDescriptions), len(c.Enum), diff)
		}
	}
}

func TestTheParserKnowsExactlyTheEnginesWords(t *testing.T) {
	engine := testenv.Bin(t, catalog.Program)
	choices := regexp.MustCompile(`use (?:one of )?(.*?)(?:, or two of contig and iov)?(?:;|\n)`)
	single := slices.DeleteFunc(slices.Clone(layouts), func(layout string) bool { return strings.Contains(layout, ",") })
	for flag, want := range map[string][]string{"--driver": drivers, "--policy": policies, "--layout": single} {
		refusal := testenv.Run(t, t.TempDir(), nil, engine, flag, unknownWord).Stderr
		m := choices.FindStringSubmatch(refusal)
		if m == nil || !slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(strings.SplitSeq(strings.Replace(m[1], " or ", ", ", 1), ", "))) {
			t.Errorf("the suite takes %q, and the engine says: %s", want, refusal)
		}
	}
}

func TestShippedSuitesNameTheSchemaAndMeetIt(t *testing.T) {
	flags := editor(t)
	for _, pattern := range []string{"default.yaml", "suites/*.yaml", "examples/*/perf.yaml"} {
		files, _ := filepath.Glob(filepath.Join(testenv.Root(), "ci", pattern))
		if len(files) == 0 {
			t.Errorf("no %s", pattern)
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			path, _ := filepath.Rel(filepath.Dir(file), schemaFile)
			if line := "# yaml-language-server: $schema=" + path + "\n"; !strings.HasPrefix(string(text), line) {
				t.Errorf("%s does not start with %s", file, line)
			}
			if err := flags(string(text)); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
}

func TestTheSchemaAndTheParserAgree(t *testing.T) {
	flags := editor(t)
	check := func(valid bool, texts ...string) {
		for _, text := range texts {
			if !strings.Contains(text, "tests:") {
				text = "tests: [{name: a, " + text + "}]"
			}
			_, err := Parse("", "s.yaml", []byte(text))
			if flagged := flags(text); (err == nil) != valid || (flagged == nil) != valid {
				t.Errorf("%s\nthe parser: %v\nthe schema: %v", text, err, flagged)
			}
		}
	}
	check(true, sample, "tests: {name: a, command: /bin/true}",
		"{tests: [{name: 8}], relax: {sandybridge: 1.5x, far-socket: 3}, threshold: 2.5 %}",
		"sizes: 8:4MiB", "sizes: [0, 4 k, 1.5MiB, '1:2']", "timeout: 1m 30s", "optional: yes", "device: [0, 'mlx5_0:2']",
		"command: [x, 1, true, ''], env: {A: 1, B: }", "hosts: [a, b], launcher: [ssh, -p, 22]",
		"metric: [B/op, {name: score, better: higher}], limits: {allocs/op: {max: 0}, rate: {min: 0.8M/s}}",
		`tests:
  - name: "{t}"
    matrix: {t: [put_bw, am_bw], n: 2, word: [lower], yes: true, d: ucx, l: ["iov,iov"], p: random}
    engine: {test: "{t}", driver: "{d}", layout: "{l}", policy: "{p}", window: "{n}", verify: "{yes}", duration: "{n}ms"}
    sizes: ["{n}KiB"]
    threshold: "{n}%"
    metric: {name: score, better: "{word}"}
    limits: {latency: {max: "{n}us"}}
  - {name: "{f}", matrix: {f: [osu, imb]}, command: x, format: "{f}"}`)
	check(false, "tests: []", "tests: [{command: x}]", "{tests: [{name: a}], version: 2}", "{tests: [{name: a}], waivers: some}",
		"{tests: [{name: a}], relax: {sandybridge: 0.5}}", "threshold: 5", "threshold: -1%", "timeout: 60", "optional: maybe",
		"sizes: [4KB]", "sizes: [-1]", "sizes: []", "command: x -y", "command: [x, {port}]", "command: []", "server: x",
		"hosts: [a]", "launcher: ssh", "format: gobnch", "matrix: {x: []}", "env: [A=1]",
		"engine: {}", "engine: {test: put_latency}", "engine: {test: get, layout: zcpy}", "engine: {test: get, window: 0}",
		"engine: {test: get, iterations: 9, duration: 1s}", "engine: {test: get}, command: x", "engine: {test: get}, format: osu",
		"extract: {metric: m}", "extract: {metric: m, pattern: (x), better: less}", "metric: {name: m}",
		"command: x, format: osu, extract: {metric: m, pattern: (x), better: lower}",
		"limits: {latency: {}}", "limits: {latency: 1us}", "limits: {heap: {max: -1}}", "limits: {latency: {max: fast}}")
}
