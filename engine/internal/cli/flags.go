package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/perf"
	"github.com/wiregauge/wiregauge/engine/topo"
)

const (
	tokenVariable = catalog.TokenVariable
	maxTurnsName  = 64
	caseFlag      = "--case"
)

// settings is the whole command line.
type settings struct {
	spec
	options perf.Options

	host, listen string
	port         int
	portGiven    bool
	loopback     bool
	batchFiles   []string
	batches      func() ([][]batchLine, error) // reads them once, since a pipe cannot be read again
	caseLines    []batchLine                   // of --case

	servers []string // of alltoall, which may have several
	inject  string
	ranks   *int // of alltoall, or of an MPI job

	nodes      int
	mpiLibrary string // given to the ranks that the engine has started
	args       []string

	finalOnly, csv, json, separators, extra, quiet bool

	help, version, list, probeOnly bool
	completion                     string
}

// section is a group of flags in --help.
type section struct {
	title string
	add   func(*pflag.FlagSet)
}

func (s *settings) sections() []section {
	sections := append([]section{{"The two ends", s.peerFlags}}, s.spec.sections()...)
	return append(sections, section{"The alltoall test", s.allToAllFlags}, section{"Output", s.outputFlags}, section{"Instead of a test", s.otherFlags})
}

func newFlagSet(sections ...section) *pflag.FlagSet {
	fs := pflag.NewFlagSet(program, pflag.ContinueOnError)
	fs.SetOutput(io.Discard)
	fs.SortFlags = false
	for _, s := range sections {
		s.add(fs)
	}
	return fs
}

func (s *settings) parse(args []string) error {
	fs := newFlagSet(s.sections()...)
	s.args = args
	args, err := s.cutCases(args)
	if err != nil {
		return err
	}
	if err := fs.Parse(args); err != nil {
		return err
	}
	s.host, s.servers, s.portGiven = fs.Arg(0), fs.Args(), fs.Changed("port")
	switch {
	case s.inject != "" && !s.allToAll():
		return errors.New("--inject is for -t alltoall")
	case s.test.Count && s.allToAll():
		return errors.New("--count is for the timed tests, not alltoall")
	case s.test.Count && !s.loopback:
		return errors.New("--count needs both ends on this host: give -l")
	case fs.NArg() > 1 && !s.allToAll():
		return fmt.Errorf("one server address is expected, not %q", fs.Args())
	case s.port < 0 || s.port > 65535:
		return fmt.Errorf("the port (-p) is from 0 to 65535, not %d", s.port)
	case s.csv && s.json:
		return errors.New("-v and --json are two formats; choose one")
	case fs.Changed("size") && fs.Changed("sizes"):
		return errors.New("-s gives one size and --sizes several; choose one")
	}
	if !fs.Changed("token") {
		s.options.Token = os.Getenv(tokenVariable)
	}
	s.options.Rails = s.test.Rails
	s.options.Device, s.options.DriverOptions = s.test.Device, s.test.Options
	return nil
}

// cutCases takes each --case, with the words up to the next, as a batch line. It
// gives what came before the first.
func (s *settings) cutCases(args []string) ([]string, error) {
	for at := len(args) - 1; at >= 0; at-- {
		if args[at] != caseFlag {
			continue
		}
		if at == len(args)-1 || strings.HasPrefix(args[at+1], "-") {
			return nil, errors.New("--case takes a name and then flags, as in --case small -t put_lat -s 8")
		}
		s.caseLines = append(s.caseLines, batchLine{args[at+1], args[at+2:], caseFlag + " " + args[at+1]})
		args = args[:at]
	}
	slices.Reverse(s.caseLines)
	return args, nil
}

// batched reports whether the cases have names and flags of their own.
func (s *settings) batched() bool { return len(s.batchFiles) > 0 || len(s.caseLines) > 0 }

func (s *settings) peerFlags(fs *pflag.FlagSet) {
	o := &s.options
	fs.BoolVarP(&s.loopback, "loopback", "l", false, "run both ends on this host, as two processes")
	fs.FuncP("cpus", "c", "pin each thread to a CPU in `LIST`; two ends on one host take them in turn", func(text string) (err error) {
		o.CPUs, err = topo.ParseCPUList(text)
		return err
	})
	fs.IntVarP(&s.port, "port", "p", 13337, "the server's `PORT`; 0 lets the kernel pick (default 13337)")
	fs.BoolVarP(&o.IPv6, "ipv6", "6", false, "use only IPv6; without it, both IPv4 and IPv6 work")
	fs.StringVar(&s.listen, "listen", "", "the `ADDRESS` that the server listens on (default all)")
	fs.StringVar(&o.Token, "token", "", "serve only a client that gives this `TEXT`; it is not encrypted (default $"+tokenVariable+")")
	fs.Func("connect-timeout", "the `TIME` to wait for the server (default 5s), or for a job's ranks (default 1m)", duration(&o.ConnectTimeout))
	fs.Func("timeout", "give up a silent peer after this `TIME`, plus 1s for each 10 MiB of a message (default 10s)", duration(&o.Timeout))
	fs.Func("prefix", "load UCX, libfabric, MPI or verbs from the build installed in `DIR`", func(dir string) (err error) {
		if o.Prefix = ""; dir != "" {
			o.Prefix, err = filepath.Abs(dir)
		}
		return err
	})
	fs.Func("ranks", "the `COUNT` of ranks to start, for alltoall with -l and for MPI (default 2)", optional(&s.ranks))
	fs.IntVar(&s.nodes, "nodes", 0, "in place of -l, spread the ranks of MPI over this `COUNT` of a Slurm allocation's nodes")
	fs.StringVar(&s.mpiLibrary, "mpi-library", "", "")
	fs.StringArrayVarP(&s.batchFiles, "batch", "b", nil, "run each line of `FILE`, a name and flags; several give the cross product")
	fs.Func("case", "a batch line in place of a file: its `NAME`, and the flags up to the next --case; give these last", func(string) error {
		return errors.New("write --case NAME, with a space")
	})
	fs.Func("turns", "take turns on the CPUs with another launch: give `NAME:1` to one, and NAME:2 to the other", func(text string) error {
		name, place, _ := strings.Cut(text, ":")
		if name == "" || len(name) > maxTurnsName || place != "1" && place != "2" {
			return fmt.Errorf("write NAME:1 or NAME:2, with a name of at most %d bytes", maxTurnsName)
		}
		o.Turns, o.FirstTurn = name, place == "1"
		return nil
	})
	fs.FuncP("mad", "K", "", func(string) error { return errors.New("peers find each other over TCP, not through MADs") })
	hide(fs, "mad", "mpi-library")
}

func (s *settings) outputFlags(fs *pflag.FlagSet) {
	fs.BoolVarP(&s.finalOnly, "final", "f", false, "print only the final figures")
	fs.BoolVarP(&s.csv, "csv", "v", false, "print CSV, in ucx_perftest's columns")
	fs.BoolVar(&s.json, "json", false, "print records, one JSON object a line, in base units")
	fs.BoolVarP(&s.separators, "separators", "N", false, "separate thousands")
	fs.BoolVarP(&s.extra, "extra", "X", false, "also print what the driver chose, the latency's tail and every library loaded")
	fs.BoolVarP(&s.quiet, "quiet", "q", false, "print no warnings")
}

func (s *settings) otherFlags(fs *pflag.FlagSet) {
	fs.BoolVar(&s.list, "list", false, "list the drivers, their tests and their devices")
	fs.BoolVar(&s.probeOnly, "probe-only", false, "take one reading of the fixed code that --probe times")
	choice(fs, "completion", "print the completion script of a `SHELL`", &s.completion, "bash", "zsh", "fish")
	fs.BoolVar(&s.version, "version", false, "print the version")
	fs.BoolVarP(&s.help, "help", "h", false, "print this help")
}

func hide(fs *pflag.FlagSet, names ...string) {
	for _, name := range names {
		fs.Lookup(name).Hidden = true
	}
}

func duration(to *time.Duration) func(string) error {
	return func(text string) (err error) {
		if *to, err = time.ParseDuration(text); err != nil || *to <= 0 {
			return errors.New("write a time with its unit, such as 4ms or 2s")
		}
		return nil
	}
}
