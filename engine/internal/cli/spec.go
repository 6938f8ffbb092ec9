package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/perf"
	"github.com/wiregauge/wiregauge/engine/record"
)

// spec is the flags that describe a test, which a batch line may give too. Each
// flag's default is the present value, so a line changes only what it names.
type spec struct {
	test    perf.Test
	sizes   []int64 // of a sweep
	lacking string  // why the test is skipped, if it needs what we do not have
}

func (s *spec) sections() []section {
	return slices.Concat(
		[]section{{"The test", s.testFlags}, {"The transport", s.transportFlags}},
		s.driverSections(),
		[]section{{"Rails", s.railFlags}})
}

// apply reads a batch line's flags.
func (s *spec) apply(args []string) error {
	fs := newFlagSet(s.sections()...)
	fs.BoolP("loopback", "l", false, "") // ucx_perftest allows it on a line
	if err := fs.Parse(args); errors.As(err, new(*pflag.NotExistError)) || errors.Is(err, pflag.ErrHelp) {
		return fmt.Errorf("%w; a batch line takes only the flags that describe a test", err)
	} else if err != nil {
		return err
	}
	if fs.NArg() > 0 {
		return fmt.Errorf("%q is not a flag; a line is one word for a name, and then flags", fs.Arg(0))
	}
	return nil
}

func (s *spec) testFlags(fs *pflag.FlagSet) {
	t := &s.test
	fs.FuncP("test", "t", "the test's `NAME`", lower(&t.Name))
	fs.FuncP("size", "s", "the message's `SIZE`, such as 4KiB, up to 1 GiB; 16,48 is a message of two pieces, and 1024:16 one of sixteen (default 8)", s.setSize)
	fs.Func("sizes", "run each size in `LIST`, as 8,4KiB, or doubling, as 8:1MiB", s.setSweep)
	fs.FuncP("iterations", "n", "the `COUNT` of iterations; 0 is no end (default 1000000)", count(&t.Iterations, math.MaxInt64))
	fs.Func("duration", "stop after `TIME`, such as 4ms or 2s", duration(&t.Duration))
	fs.FuncP("warmup", "w", "the `COUNT` of warm-up iterations, for at most 100 ms (default a tenth of -n up to 10000, or a quarter of --duration)", count(&t.Warmup, -1))
	fs.IntVarP(&t.Outstanding, "outstanding", "O", t.Outstanding, "the `COUNT` of operations that may be incomplete")
	fs.FuncP("threads", "T", "the `COUNT` of threads at each end; each pair of them has its own connection", func(text string) (err error) {
		threads, _, _ := strings.Cut(text, ":") // a GPU's blocks follow
		if t.Threads, err = strconv.Atoi(threads); err != nil || t.Threads < 1 {
			return errors.New("write a whole number from 1")
		}
		return nil
	})
	fs.Float64VarP(&t.Percentile, "percentile", "R", t.Percentile, "the `RANK` of the latency percentile in the table (default 50)")
	fs.BoolVar(&t.Bidirectional, "bidirectional", t.Bidirectional, "send both ways at once, and add the two")
	fs.BoolVar(&t.Verify, "verify", t.Verify, "check every byte of every message")
	fs.IntVar(&t.Method, "method", t.Method, "the `NUMBER` of the method: 1 times one stretch, and 2 several slices (default 1)")
	fs.BoolVar(&t.Count, "count", t.Count, "with -l, count each message's instructions, atomics, system calls and allocations, and time nothing")
	fs.BoolVar(&t.Probe, "probe", t.Probe, "time fixed code before and after the test, to show the machine's state in --json")
}

func (s *spec) transportFlags(fs *pflag.FlagSet) {
	t := &s.test
	fs.FuncP("transport", "x", "shm, cma, tcp or verbs, a provider of libfabric with --driver ofi, or with -d the `NAME` of a UCX transport", lower(&t.Transport))
	fs.StringVarP(&t.Device, "device", "d", t.Device, "the `NAME` of the adapter, interface or other device")
	choice(fs, "driver", "the driver's `NAME`, whatever -x and -d say", &t.Driver, perf.Drivers()...)
	fs.FuncP("layout", "D", "the `LAYOUT`: short, shortiov, bcopy or zcopy; for UCP, SEND[,RECV] of contig or iov; for MPI, vector or indexed", s.setLayout)
	fs.FuncP("stride", "i", "the `SIZE` from the start of one piece to the next", func(text string) error {
		size, err := record.ParseSize(text)
		t.Stride = size.Int64()
		return err
	})
	fs.IntVarP(&t.Window, "window", "W", t.Window, "the `COUNT` of active messages that may be unconsumed (default 127)")
	fs.FuncP("header", "H", "the `BYTES` of an active message's header", optional(&t.Header))
	either(fs, "wait", "E", "how to wait, the `MODE`", &t.Sleep, "poll", "sleep")
	fs.FuncP("memory", "m", "the `TYPE` of memory, SEND[,RECV]; a test of any but host is skipped", s.setMemory)

	// UCX's batch files load whole: their lines for GPUs and DPUs are skipped.
	lacks := func(name, short, what string) {
		fs.FuncP(name, short, "", func(string) error {
			s.lacking = "needs " + what + " (-" + short + "), which is not supported"
			return nil
		})
		hide(fs, name)
	}
	lacks("accelerator", "a", "kernels that run on a GPU")
	lacks("device-level", "L", "kernels that run on a GPU")
	lacks("device-window", "F", "kernels that run on a GPU")
	lacks("device-channel", "Y", "kernels that run on a GPU")
	lacks("daemon-local", "g", "UCX's offload daemon")
	lacks("daemon-remote", "G", "UCX's offload daemon")
}

func (s *spec) setSize(text string) error {
	const mostRepeats = 1 << 10
	var pieces []int64
	for item := range strings.SplitSeq(text, ",") {
		item, times, repeated := strings.Cut(item, ":")
		size, err := record.ParseSize(item)
		if err != nil {
			return err
		}
		n, err := strconv.Atoi(times)
		if !repeated {
			n = 1
		} else if err != nil || n < 1 || len(pieces)+n > mostRepeats {
			return errors.New("SIZE:COUNT makes one message of COUNT pieces; for a range of sizes, use --sizes")
		}
		pieces = append(pieces, slices.Repeat([]int64{size.Int64()}, n)...)
	}
	s.test.Size, s.test.Pieces, s.sizes = 0, pieces, nil
	return nil
}

func (s *spec) setSweep(text string) error {
	s.sizes = nil
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, ":")
		if !isRange {
			to = from
		}
		low, err := record.ParseSize(from)
		high, err2 := record.ParseSize(to)
		if err != nil {
			return err
		} else if err2 != nil {
			return err2
		}
		if low.Int64() < 1 || high.Int64() < low.Int64() {
			return errors.New("sizes start at 1, and a range goes upwards, as in 8:1MiB")
		}
		for size := low.Int64(); size <= high.Int64(); size *= 2 {
			s.sizes = append(s.sizes, size)
		}
	}
	return nil
}

var layouts = native.Layouts[1:]

func (s *spec) setLayout(text string) error {
	send, recv, both := strings.Cut(strings.ToLower(text), ",")
	ucp := []string{"contig", "iov"}
	if !slices.Contains(layouts, send) || both && (!slices.Contains(ucp, send) || !slices.Contains(ucp, recv)) {
		return fmt.Errorf("use one of %s, or two of contig and iov", strings.Join(layouts, ", "))
	}
	s.test.Layout, s.test.RecvLayout = send, recv
	return nil
}

var memoryTypes = []string{
	"host", "cuda", "cuda-managed", "rocm", "rocm-managed", "rdma", "ze-host", "ze-device", "ze-managed", "gaudi",
}

func (s *spec) setMemory(text string) error {
	send, recv, both := strings.Cut(strings.ToLower(text), ",")
	if !slices.Contains(memoryTypes, send) || both && !slices.Contains(memoryTypes, recv) {
		return fmt.Errorf("use one or two of %s", strings.Join(memoryTypes, ", "))
	}
	s.test.Memory, s.test.RecvMemory = send, recv
	return nil
}

func lower(to *string) func(string) error {
	return func(text string) error {
		*to = strings.ToLower(text)
		return nil
	}
}

// count reads a number for a field in which 0 would mean the default.
func count(to *int64, zero int64) func(string) error {
	return func(text string) (err error) {
		if *to, err = strconv.ParseInt(text, 10, 64); err != nil || *to < 0 {
			return errors.New("write a whole number")
		}
		if *to == 0 {
			*to = zero
		}
		return nil
	}
}

func optional(to **int) func(string) error {
	return func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil {
			return errors.New("write a whole number")
		}
		*to = &n
		return nil
	}
}

// choicesKey is the annotation that gives a flag's values to shell completion.
const choicesKey = "choices"

func oneOf(fs *pflag.FlagSet, name, short, usage string, values []string, set func(int)) {
	fs.FuncP(name, short, usage+": "+strings.Join(values, ", "), func(text string) error {
		i := slices.Index(values, strings.ToLower(text))
		if i < 0 {
			return fmt.Errorf("use one of %s", strings.Join(values, ", "))
		}
		set(i)
		return nil
	})
	fs.Lookup(name).Annotations = map[string][]string{choicesKey: values}
}

func choice(fs *pflag.FlagSet, name, usage string, to *string, values ...string) {
	oneOf(fs, name, "", usage, values, func(i int) { *to = values[i] })
}

func either(fs *pflag.FlagSet, name, short, usage string, to *bool, no, yes string) {
	oneOf(fs, name, short, usage, []string{no, yes}, func(i int) { *to = i == 1 })
}
