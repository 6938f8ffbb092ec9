package perf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/record"
)

// brief bounds a test by time too, since on a busy machine each exchange may
// wait for a time slice.
const brief = 20 * time.Millisecond

func loopback(t *testing.T, o Options) *Session {
	t.Helper()
	s, err := Loopback(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func byMetric(t *testing.T, s *Session, test Test) map[string]record.Record {
	t.Helper()
	records, err := s.Run(t.Context(), test)
	if err != nil {
		t.Fatalf("%+v: %v", test, err)
	}
	if r := records[0]; !r.Primary || r.Status != record.Measured || !record.Usable(r.Value) {
		t.Fatalf("%+v gave %+v", test, r)
	}
	found := map[string]record.Record{"primary": records[0]}
	for _, r := range records {
		found[r.Metric] = r
	}
	return found
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-3*math.Abs(b) }

func TestBuiltInDriversDeliverEveryMessage(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	s := loopback(t, Options{})
	for _, name := range []string{"shm", "cma", "tcp"} {
		driver, _ := native.Find(name)
		for _, kind := range kinds {
			if !driver.Can(kind.api, kind.op) {
				continue
			}
			sizes := []int64{1, 8, 61, 1<<20 + 3}
			if kind.op.Atomic() {
				sizes = []int64{4, 8}
			}
			t.Run(name+"/"+kind.Name, func(t *testing.T) {
				for i, size := range sizes {
					// More than two rounds, so that every slot is used again.
					test := Test{Name: kind.Name, Transport: name, Size: size, Iterations: 300, Duration: brief, Verify: true}
					test.Bidirectional = !kind.pingPong && i%2 == 1
					if got := byMetric(t, s, test); got[record.Faults].Status != record.Verified || got["primary"].Metric != kind.Metric {
						t.Errorf("%d bytes: %+v", size, got)
					}
					test.Verify, test.Bidirectional = false, !kind.pingPong && i%2 == 0
					byMetric(t, s, test)
				}
			})
		}
	}
}

func TestFiguresFollowFromIterationsAndTime(t *testing.T) {
	s := loopback(t, Options{})
	for name, messages := range map[string]float64{"am_lat": 2, "am_bw": 1} {
		got := byMetric(t, s, Test{Name: name, Transport: "tcp", Size: 100, Iterations: 25, Sleep: true})
		launch := got["primary"].Launch
		rate := messages * 25 / launch.Seconds
		if launch.Iterations != 25 || !near(got["rate"].Value, rate) || !near(got["bandwidth"].Value, 100*rate) ||
			!near(got["latency_mean"].Value, 1/rate) {
			t.Errorf("%s: %+v in %+v", name, got, launch)
		}
		if p90, p99, most := got["latency_p90"].Value, got["latency_p99"].Value, got["latency_max"].Value; p90 > p99 || p99 > most ||
			most < 0.99/rate || most > 1.01*launch.Seconds {
			t.Errorf("%s: p90 %v, p99 %v and max %v, with a mean of %v", name, p90, p99, most, 1/rate)
		}
	}
}

// One iteration's median is its whole time, so this holds the histogram's bins
// in C against their reading in Go.
func TestMedianResolvesHalfAPercent(t *testing.T) {
	s := loopback(t, Options{})
	for range 20 {
		got := byMetric(t, s, Test{Name: "am_lat", Transport: "tcp", Iterations: 1, Sleep: true})
		if median, exact := got["latency"].Value, got["latency_mean"].Value; math.Abs(median/exact-1) > 0.0025 {
			t.Fatalf("median %v of the one time %v", median, exact)
		}
	}
}

func TestCounterIsCalibrated(t *testing.T) {
	s := loopback(t, Options{})
	start := time.Now()
	launch := byMetric(t, s, Test{Name: "am_bw", Driver: "null", Duration: 300 * time.Millisecond})["primary"].Launch
	if wall := time.Since(start).Seconds(); launch.Seconds < 0.299 || launch.Seconds > wall {
		t.Errorf("300 ms were timed as %v s, within %v s", launch.Seconds, wall)
	}
}

func TestThreadsAndDirectionsAddUp(t *testing.T) {
	s := loopback(t, Options{})
	test := Test{Name: "am_bw", Transport: "tcp", Iterations: 50, Threads: 3, Bidirectional: true, Verify: true}
	if n := byMetric(t, s, test)["primary"].Launch.Iterations; n != 50*3*2 {
		t.Errorf("%d iterations", n)
	}
}

func TestProgressComesEachSecond(t *testing.T) {
	var heard []Progress
	s := loopback(t, Options{Progress: func(p Progress) { heard = append(heard, p) }})
	got := byMetric(t, s, Test{Name: "am_lat", Driver: "null", Duration: 1500 * time.Millisecond})
	if len(heard) != 2 || heard[0].Final || !heard[1].Final || heard[0].Iterations >= heard[1].Iterations ||
		heard[1].Iterations != got["primary"].Launch.Iterations {
		t.Errorf("%+v", heard)
	}
}

func TestProbe(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	s := loopback(t, Options{})
	launch := byMetric(t, s, Test{Name: "put_lat", Duration: brief, Probe: true})["primary"].Launch
	alone, err := s.Probe(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range []record.Probe{launch.Before, launch.After, alone.Launch.Before} {
		if p.PingPong <= 0 || p.Memcpy <= 0 || p.Socket <= 0 || launch.ProbeVersion != native.ProbeVersion {
			t.Errorf("reading %+v, version %d", p, launch.ProbeVersion)
		}
	}
}

func TestOneCPUSkipsWhatSpins(t *testing.T) {
	s := loopback(t, Options{CPUs: allowedCPUs()[:1]})
	records, err := s.Run(t.Context(), Test{Name: "put_lat"})
	if err != nil || len(records) != 1 || records[0].Status != record.Skipped || !strings.Contains(records[0].Reason, "spin on CPU") {
		t.Errorf("%+v, %v", records, err)
	}
	got := byMetric(t, s, Test{Name: "am_lat", Transport: "tcp", Iterations: 100, Probe: true})
	if p := got["primary"].Launch.Before; p.PingPong != 0 || p.Socket == 0 {
		t.Errorf("probe %+v", p)
	}
}

func TestSessionOutlivesWhatCannotRun(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	s := loopback(t, Options{})
	for want, test := range map[string]Test{
		"needs cuda memory":      {Name: "put_lat", RecvMemory: "cuda"},
		"cannot use interface":   {Name: "am_lat", Driver: "tcp", Device: "nonesuch0"},
		"MiB of memory for mess": {Name: "put_bw", Size: maxSize, Threads: maxThreads, Stride: maxSize, Layout: "short"},
	} {
		records, err := s.Run(t.Context(), test)
		if err != nil || records[0].Status != record.Skipped || !strings.Contains(records[0].Reason, want) {
			t.Errorf("want %q: %+v, %v", want, records, err)
		}
	}
	_, err := s.Run(t.Context(), Test{Name: "put_bw", Pieces: []int64{8, 8}, Stride: 64, Layout: "zcopy"})
	if !errors.Is(err, ErrRefused) || errors.Is(err, ErrBroken) {
		t.Errorf("gaps over shm: %v", err)
	}
	byMetric(t, s, Test{Name: "put_bw", Iterations: 10})
}

func TestCancelEndsAnEndlessTest(t *testing.T) {
	s := loopback(t, Options{})
	ctx, cancel := context.WithTimeout(t.Context(), brief)
	defer cancel()
	_, err := s.Run(ctx, Test{Name: "am_lat", Transport: "tcp", Iterations: math.MaxInt64})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

// serve gives a session with a server in this process, and the server's end.
func serve(t *testing.T, address string) (*Session, <-chan error) {
	t.Helper()
	l, err := net.Listen("tcp", address)
	if err != nil {
		t.Skip(err)
	}
	served := make(chan error, 1)
	go func() { served <- Serve(t.Context(), l, Options{}) }()
	s, err := Dial(t.Context(), l.Addr().String(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s, served
}

func TestClientAndServer(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			s, served := serve(t, address)
			byMetric(t, s, Test{Name: "put_bw", Transport: "tcp", Size: 70_000, Iterations: 20, Verify: true})
			s.Close()
			if err := <-served; err != nil {
				t.Error("the server:", err)
			}
		})
	}
}

func TestServerChecksWhatItIsAsked(t *testing.T) {
	s, _ := serve(t, "127.0.0.1:0")
	// Run would refuse these before they were sent.
	for _, test := range []Test{
		{Name: "put_bw", Size: 1 << 40},
		{Name: "put_bw", Pieces: make([]int64, native.MaxPieces+1)},
		{Name: "put_bw", Threads: -1},
		{Name: "fadd", Size: 1},
	} {
		var answer step
		if err := errors.Join(s.peer.Send(request{Test: &test}), s.peer.Exchange(step{}, &answer)); err != nil || answer.Refused == "" {
			t.Errorf("%+v: %+v, %v", test, answer, err)
		}
	}
}

func TestSeats(t *testing.T) {
	pinned := func(cpus ...int) seat { return seat{CPUs: cpus, Pinned: true} }
	for _, c := range []struct {
		own, theirs seat
		leader      bool
		want        string
	}{
		{pinned(4, 5, 6), pinned(4, 5, 6), true, "[4 6] false"},
		{pinned(4, 5, 6), pinned(4, 5, 6), false, "[5] false"},
		{pinned(4), pinned(4), true, "[4] true"},
		{pinned(4), pinned(5), true, "[4] false"},
		{pinned(4), pinned(4, 5), true, "[4] true"},
		{pinned(4), seat{CPUs: []int{4}}, true, "[4] true"},
		{pinned(4), seat{CPUs: []int{4, 5}}, true, "[4] false"},
		{seat{CPUs: []int{4, 5}}, seat{CPUs: []int{4, 5}}, true, "[4 5] false"},
	} {
		if s := c.own.beside(c.theirs, c.leader); fmt.Sprint(s.CPUs, s.shared) != c.want {
			t.Errorf("%+v: got %+v", c, s)
		}
	}
}

func TestSteal(t *testing.T) {
	const stat = "cpu  1 1 1 1 1 1 1 900 0 0\ncpu0 1 1 1 1 1 1 1 100 0 0\ncpu1 1 1 1 1 1 1 1 300 0 0\ncpu10 1 1 1 1 1 1 1 500 0 0\nintr 1\n"
	if got := stealOf([]byte(stat), []int{0, 10}); got != 6 {
		t.Errorf("got %v s", got)
	}
}
