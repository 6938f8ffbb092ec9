package perf

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

func TestDriverChoice(t *testing.T) {
	for _, c := range []struct {
		test       Test
		here, away string
	}{
		{Test{Name: "put_lat"}, "shm", "tcp"},
		{Test{Name: "put_lat", Transport: "cma"}, "cma", "cma"},
		{Test{Name: "put_lat", Transport: "tcp"}, "tcp", "tcp"},
		{Test{Name: "put_lat", Transport: "tcp", Device: "lo"}, "ucx", "ucx"},
		{Test{Name: "put_lat", Transport: "posix", Device: "memory"}, "ucx", "ucx"},
		{Test{Name: "put_lat", Transport: "verbs", Device: "mlx5_0"}, "verbs", "verbs"},
		{Test{Name: "put_lat", Transport: "tcp", Device: "lo", Driver: "tcp"}, "tcp", "tcp"},
		{Test{Name: "tag_lat"}, "ucx", "ucx"},
		{Test{Name: "tag_lat", Driver: "null"}, "null", "null"},
	} {
		if here, away := c.test.driverName(true), c.test.driverName(false); here != c.here || away != c.away {
			t.Errorf("%+v: %s on one host and %s between two", c.test, here, away)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, test := range map[string]Test{
		"no test is named":         {},
		"did you mean put_lat?":    {Name: "putlat"},
		"can (--driver): shm, ucx": {Name: "swap", Transport: "tcp"},
		"there is no driver":       {Name: "put_lat", Driver: "rdma"},
		"from 1 byte to 1 GiB":     {Name: "put_bw", Pieces: []int64{math.MaxInt64, math.MaxInt64, 10}},
		"4 or 8 bytes":             {Name: "fadd", Size: 16},
		"fit in the stride":        {Name: "put_bw", Pieces: []int64{8, 64}, Stride: 32},
		"span more than":           {Name: "put_bw", Pieces: []int64{8, 8}, Stride: 1 << 30},
		"only the short layout":    {Name: "add_mr", Layout: "zcopy"},
		"only for active messages": {Name: "put_bw", Layout: "shortiov"},
		"-W is from 0":             {Name: "am_bw", Window: -1},
		"percentile":               {Name: "am_lat", Percentile: math.NaN()},
		"there and back":           {Name: "am_lat", Bidirectional: true},
	} {
		if err := test.Check(); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestLimits(t *testing.T) {
	const all, ever, ms = math.MaxUint64, math.MaxInt64, time.Millisecond
	limit := func(count uint64, d time.Duration) native.Limit { return native.Limit{Count: count, Time: d} }
	for _, c := range []struct {
		test          Test
		warmup, timed native.Limit
	}{
		{Test{}, limit(10_000, 100*ms), limit(1_000_000, ever)},
		{Test{Iterations: 50}, limit(5, 100*ms), limit(50, ever)},
		{Test{Duration: 4 * ms}, limit(all, ms), limit(all, 4*ms)},
		{Test{Duration: time.Minute, Iterations: 3}, limit(1, 100*ms), limit(3, time.Minute)},
		{Test{Iterations: 50, Warmup: 70}, limit(70, 100*ms), limit(50, ever)},
		{Test{Iterations: 50, Warmup: -1}, limit(0, 100*ms), limit(50, ever)},
	} {
		if warmup, timed := c.test.limits(); warmup != c.warmup || timed != c.timed {
			t.Errorf("%+v: %+v, then %+v", c.test, warmup, timed)
		}
	}
}

// FuzzRequest holds that whatever test a peer gets accepted has bounded buffers.
func FuzzRequest(f *testing.F) {
	f.Add(`{"Test":{"Name":"put_bw","Size":4096,"Verify":true}}`)
	f.Add(`{"Test":{"Name":"tag_bw","Pieces":[8,0,64],"Stride":128,"Layout":"iov","RecvLayout":"iov","Threads":2}}`)
	f.Add(`{"Test":{"Name":"put_lat","Pieces":[9223372036854775807,2],"Header":-1}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var r request
		if json.Unmarshal([]byte(text), &r) != nil || r.Test == nil || r.Test.Check() != nil {
			return
		}
		kind, _ := findKind(r.Test.Name)
		p := native.Params{Op: kind.op, PingPong: kind.pingPong, Verify: r.Test.Verify, Pieces: r.Test.pieces(), Stride: r.Test.Stride}
		if m := p.Memory(); m < 2*p.Size() || m > 3*maxSize || p.Size() < 1 || len(p.Pieces) > native.MaxPieces {
			t.Errorf("%d bytes for messages of %d", m, p.Size())
		}
	})
}
