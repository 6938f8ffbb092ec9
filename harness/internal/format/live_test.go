package format

import (
	"errors"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

func parseRun(t *testing.T, env []string, argv ...string) (Output, error) {
	t.Helper()
	ran := testenv.Run(t, t.TempDir(), env, argv...)
	return Parse(argv[0], []byte(ran.Stdout+ran.Stderr), Options{Command: argv})
}

func TestRealUCXPerftest(t *testing.T) {
	batch := filepath.Join(t.TempDir(), "batch")
	if err := os.WriteFile(batch, []byte("4096 -t tag_bw -s 4096\nbad -t am_lat -x none -d none\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, find := range map[string]func(*testing.T) string{
		"installed": func(t *testing.T) string { return testenv.Need(t, "ucx_perftest", "ucx-utils") },
		"new":       func(t *testing.T) string { return filepath.Join(testenv.NewUCX(t), "bin", "ucx_perftest") },
	} {
		t.Run(name, func(t *testing.T) {
			for flags, wantID := range map[string]string{
				"-t tag_bw -s 4096":       "tag_bw/4096",
				"-t tag_bw -s 4096 -v":    "tag_bw/4096",
				"-t tag_bw -s 4096 -f -N": "tag_bw/4096",
				"-f -b " + batch:          "ucx_perftest/4096",
				"-b " + batch:             "ucx_perftest/4096",
			} {
				argv := append([]string{find(t), "-l", "-n", "200", "-w", "10"}, strings.Fields(flags)...)
				out, err := parseRun(t, []string{"UCX_TLS=self"}, argv...)
				if err != nil {
					t.Fatalf("%s: %v", flags, err)
				}
				values := map[string]float64{}
				for _, r := range out.Records {
					if record.CaseID(r.Test, r.Row, r.Size) == wantID {
						values[r.Metric] = r.Value
					}
				}
				// Taking its MB for 10^6 bytes would be 4.6% out.
				if size := values[record.Bandwidth] / values[record.Rate]; !(math.Abs(size/4096-1) < 0.01) {
					t.Errorf("%s: bandwidth over rate is %g bytes in %s", flags, size, describe(out.Records))
				}
				if last := out.Records[len(out.Records)-1]; (last.Status == record.Invalid) != strings.Contains(flags, batch) {
					t.Errorf("%s: the last record is %+v", flags, last)
				}
			}
		})
	}
}

func TestRealIperf(t *testing.T) {
	iperf := testenv.Need(t, "iperf3", "iperf3")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	listener.Close()
	client := []string{iperf, "-J", "-c", "127.0.0.1", "-p", port, "-t", "1", "-b", "8M", "-l", "1000"}
	_, err = parseRun(t, nil, client...)
	if run := new(RunError); !errors.As(err, &run) || !strings.Contains(run.Cause, "refused") {
		t.Errorf("with no server: got %v", err)
	}

	server := exec.CommandContext(t.Context(), iperf, "-s", "-B", "127.0.0.1", "-p", port)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for flag, want := range map[string]string{"-u": "iperf3_udp [streams=1,", "-R": "iperf3_tcp_reverse [streams=1,"} {
		out, err := parseRun(t, nil, append(client, flag)...)
		for tries := 0; err != nil && tries < 100; tries++ { // until the server listens
			time.Sleep(100 * time.Millisecond)
			out, err = parseRun(t, nil, append(client, flag)...)
		}
		// Paced at 8 Mb/s, so a figure in bits would be far past this.
		if got := describe(out.Records); err != nil || !strings.HasPrefix(got, want) || out.Records[0].Value > 3e6 || out.Version == "" {
			t.Errorf("%s: got %q, version %q, error %v", flag, got, out.Version, err)
		}
	}
}
