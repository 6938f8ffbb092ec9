package cli

import (
	"strings"
	"testing"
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
