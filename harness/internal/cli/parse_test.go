package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

func TestParseCommand(t *testing.T) {
	const (
		osu = "# Size  Latency (us)  Validation\n"
		ucx = "iterations,overall_lat,overall_bw,overall_mr\n10,2.000,1.00,500000\n"
	)
	for _, c := range []struct {
		args           []string
		stdin          string
		code           int
		stdout, stderr string
	}{
		{[]string{"-"}, osu + "8 1.50 Pass\r\n", 0, `{"test":"osu","size":8,"metric":"latency","unit":"s","value":0.0000015,"primary":true}` + "\n", ""},
		{[]string{"--size", "4KiB", "-"}, ucx, 0, `"size":4096`, ""},
		{[]string{"--command", "ucx_perftest -t tag_bw -s '64'", "-"}, ucx, 0, `"test":"tag_bw","size":64`, ""},
		{[]string{"-"}, osu + "8 0.15 Fail\n", 1, `"status":"corrupt"`, "osu/8 is corrupt"},
		{[]string{"-"}, osu + "8 -1.00 Pass\n", 3, `"status":"invalid"`, `printed as "-1.00"`},
		{[]string{"-"}, "", 3, "", "standard input: the output is empty"},
		{[]string{"-"}, "hello\n", 2, "", "not the output of a known benchmark"},
		{[]string{"--size", "4KB", "-"}, ucx, 2, "", "--size"},
		{[]string{"absent.log"}, "", 2, "", "absent.log"},
		{nil, "", 2, "", "name the file"},
	} {
		var stdout, stderr strings.Builder
		code := Main(t.Context(), append([]string{"parse"}, c.args...), strings.NewReader(c.stdin), &stdout, &stderr)
		if code != c.code || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) ||
			c.stdout == "" && stdout.Len() > 0 {
			t.Errorf("parse %q of %q: exit %d\n%s%s", c.args, c.stdin, code, &stdout, &stderr)
		}
	}
}

// This runs each row's own command. Package format checks the figures that parse prints.
func TestReportedCommands(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testenv.Data(t, "reported"))); err != nil {
		t.Fatal(err)
	}
	table, err := os.ReadFile(filepath.Join(dir, "EXPECTED.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	prints := map[string]string{
		"fabric-storage-adapter.txt": "0,1;2,3\n0,2;1,3\n", "ibnetdiscover-ports.txt": "0,1;2,3\n",
		"hostfile-lsf-pairs.txt": "0,3;1,2\n0,1;2,3\n0,2;3,1\n", "hostfile-zero-slots.txt": "0,1\n",
	}
	codes := map[string]int{"exit 1": 1, "exit 3": 3, "non-ze": 3}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		var stdout, stderr strings.Builder
		code := 0
		for command := range strings.SplitSeq(cells[1], " && ") {
			args, err := shellquote.Split(command)
			if err != nil || code != 0 {
				t.Fatalf("%s: exit %d, %v\n%s", command, code, err, &stderr)
			}
			stdout.Reset()
			code = Main(t.Context(), args[1:], strings.NewReader(""), &stdout, &stderr)
		}
		want, isPlan := prints[cells[0]]
		if code != codes[cells[2][:6]] || isPlan && stdout.String() != want ||
			cells[0] == "case-id-moves.txt" && !strings.Contains(stdout.String(), "m/a.BenchmarkEncode  latency  100 ns -> 900 ns") {
			t.Errorf("%s: want %s\ngot exit %d\n%s%s", cells[1], cells[2], code, &stdout, &stderr)
		}
	}
}
