package cli

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

// run calls Main, whose second process is the test program.
func run(t *testing.T, line string, more ...string) testenv.Outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := Main(t.Context(), append(strings.Fields(line), more...), &stdout, &stderr)
	return testenv.Outcome{Code: code, Stdout: stdout.String(), Stderr: stderr.String()}
}

func save(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func primaries(t *testing.T, out testenv.Outcome) []record.Record {
	t.Helper()
	var found []record.Record
	for line := range strings.Lines(out.Stdout) {
		var r record.Record
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatalf("%v\n%v", err, out)
		}
		if r.Primary {
			found = append(found, r)
		}
	}
	return found
}

func TestMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"-l":                              "no test is named",
		"-l -t put_latency":               "did you mean put_lat?",
		"-t put_latency -p 0":             "did you mean put_lat?",
		"-l -t get -x tcp":                "tcp cannot do get; these can (--driver): shm, cma, ucx, verbs",
		"-l -t get -x tcp --sizes 8:64":   "tcp cannot do get",
		"-l -t tag_lat -x shm":            "these can (--driver): ucx",
		"-l -t put_lat localhost":         "takes no server address",
		"-l -t put_lat --nonesuch":        "unknown flag: --nonesuch",
		"-l -t put_lat -s 0":              "from 1 byte",
		"-l -t put_lat -s 2GiB":           "from 1 byte to 1 GiB",
		"-l -t put_lat -s 4KB":            "decimal or binary",
		"-l -t put_lat -s 8:1MiB":         "use --sizes",
		"-l -t put_lat --sizes 64:8":      "goes upwards",
		"-l -t put_lat -s 8 --sizes 16":   "choose one",
		"-l -t put_lat -v --json":         "choose one",
		"-l -t put_lat -n -1":             "whole number",
		"-l -t put_lat --duration 4":      "with its unit",
		"-l -t put_lat -c 1000":           "CPU 1000 cannot be used",
		"-l -t put_lat -p 70000":          "from 0 to 65535",
		"-l -t put_lat -D fast":           "use one of short",
		"-l -t put_lat -m gpu":            "use one or two of host",
		"-l -t put_lat -b /nonesuch/file": "no such file",
		"-l -t put_lat -b /dev/zero":      "at most 1 MiB",
	} {
		if out := run(t, line); out.Code != exitUsage || out.Stdout != "" || !strings.Contains(out.Stderr, want) {
			t.Errorf("%s: want %q, got %v", line, want, out)
		}
	}
}

func TestTableIsUCXPerftests(t *testing.T) {
	theirs, err := os.ReadFile(testenv.Data(t, "outputs", "ucx_perftest", "1.22-put-lat.txt"))
	if err != nil {
		t.Fatal(err)
	}
	out := run(t, "-l -t put_lat -x tcp -n 20")
	ours, want := strings.Split(strings.TrimSpace(out.Stdout), "\n"), strings.Split(strings.TrimSpace(string(theirs)), "\n")
	if out.Code != exitOK || len(ours) < 6 || !slices.Equal(ours[:5], want[:5]) {
		t.Fatal(out)
	}
	ends := func(line string) (at []int) {
		for _, word := range regexp.MustCompile(`\S+`).FindAllStringIndex(line, -1) {
			at = append(at, word[1])
		}
		return at
	}
	if got, want := ours[len(ours)-1], want[len(want)-1]; !slices.Equal(ends(got), ends(want)) {
		t.Errorf("the columns differ:\n%s\n%s", got, want)
	}
}

func TestCSVOfASweepOfABatch(t *testing.T) {
	out := run(t, "-l -x tcp -n 10 -f -v -R 99 --sizes 1KiB:2KiB -b", save(t, "kinds", "a,\"b -t am_lat\nc -t am_bw -s 8\n"))
	rows, err := csv.NewReader(strings.NewReader(out.Stdout)).ReadAll()
	if err != nil || out.Code != exitOK || len(rows) != 4 {
		t.Fatal(err, out)
	}
	if got := strings.Join(rows[0], ","); got != "kinds,size,iterations,99.0_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr" {
		t.Error(got)
	}
	for i, want := range [][]string{{`a,"b`, "1024", "10"}, {`a,"b`, "2048", "10"}, {"c", "8", "10"}} {
		row := rows[i+1]
		number := func(column int) float64 { v, _ := strconv.ParseFloat(row[column], 64); return v }
		// A MB is 2^20 bytes, and the latency is in microseconds.
		if megabytes := number(1) / number(5) * 1e6 / (1 << 20); !slices.Equal(row[:3], want) ||
			number(7) < 0.999*megabytes-0.01 || number(7) > 1.001*megabytes+0.01 {
			t.Errorf("row %q", row)
		}
	}
}

func TestABatchMayComeThroughAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if _, err := w.WriteString("piped -t am_lat\n"); err != nil {
		t.Fatal(err)
	}
	w.Close()
	out := run(t, "-l -x tcp -n 10 --json -b", fmt.Sprintf("/dev/fd/%d", r.Fd()))
	if records := primaries(t, out); out.Code != exitOK || len(records) != 1 || records[0].Row != "piped" {
		t.Error(out)
	}
}

func TestSkippedLinesDoNotEndABatch(t *testing.T) {
	const skipped = "gpu -t am_lat -m cuda\ndpu -t am_lat -g 192.0.2.1\nrefused -t swap\n"
	for text, code := range map[string]int{skipped: exitUnmeasured, skipped + "fine -t am_lat\n": exitOK} {
		out := run(t, "-l -x tcp -n 10 --json -b", save(t, "batch", text))
		records := primaries(t, out)
		if out.Code != code || len(records) != strings.Count(text, "\n") {
			t.Fatal(out)
		}
		for i, want := range []string{"gpu: needs cuda memory", "dpu: needs UCX's offload daemon", "refused: tcp cannot do swap"} {
			if r := records[i]; r.Status != record.Skipped || !strings.HasPrefix(r.Row+": "+r.Reason, want) {
				t.Errorf("want %q, got %+v", want, r)
			}
		}
	}
}

func TestThousands(t *testing.T) {
	for digits, want := range map[string]string{"7": "7", "123": "123", "1234": "1,234", "123456789": "123,456,789"} {
		if got := thousands(digits); got != want {
			t.Errorf("%s: %s", digits, got)
		}
	}
}

func TestEveryFlagOfUCXPerftestIsKnown(t *testing.T) {
	ours := newFlagSet(new(settings).sections()...)
	for _, perftest := range []string{testenv.Need(t, "ucx_perftest", "ucx-utils"), filepath.Join(testenv.NewUCX(t), "bin", "ucx_perftest")} {
		help := testenv.Run(t, "", nil, perftest, "-h").Stdout
		flags := regexp.MustCompile(`(?m)^ {5}-(\w) `).FindAllStringSubmatch(help, -1)
		tests := regexp.MustCompile(`(?m)^ +(\w+) - UC[TP] `).FindAllStringSubmatch(help, -1)
		if len(flags) < 30 || len(tests) < 20 {
			t.Fatalf("%d flags and %d tests in %s", len(flags), len(tests), help)
		}
		for _, flag := range flags {
			if ours.ShorthandLookup(flag[1]) == nil {
				t.Errorf("the flag -%s is missing", flag[1])
			}
		}
		for _, test := range tests {
			if _, ok := kindOf(test[1]); !ok {
				t.Errorf("the test %s is missing", test[1])
			}
		}
	}
}

func TestHelpVersionAndList(t *testing.T) {
	for line, want := range map[string]string{
		"--help":            `(?s)Examples:.*ucp_am_bw.*\n  -t, --test NAME .*\n      --verify  `,
		"--version":         `^wiregauge-engine \d+\.\d+\.\d+`,
		"--list":            `(?s)^shm: .*\ntcp: .*--driver tcp -d lo\n.*\nucx: .*\nverbs: `,
		"--completion zsh":  `'\*-t\[the test'\\''s NAME\]:NAME:\(am_lat put_lat `,
		"--completion fish": `-l wait -s E -x -a 'poll sleep'`,
	} {
		if out := run(t, line); out.Code != exitOK || !regexp.MustCompile(want).MatchString(out.Stdout) {
			t.Errorf("%s: %v", line, out)
		}
	}
}

func TestBashCompletion(t *testing.T) {
	script := run(t, "--completion bash").Stdout + `
try() { _wiregauge_engine wiregauge-engine "$2" "$1"; echo "${COMPREPLY[*]}"; }
try -t put_; try -l --bi; try -E s`
	out := testenv.Run(t, "", nil, testenv.Need(t, "bash", "bash"), "-c", script)
	if out.Stdout != "put_lat put_bw\n--bidirectional\nsleep\n" {
		t.Error(out)
	}
}
