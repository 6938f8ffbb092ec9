// Package observe watches one program and all its descendants, without root.
// It samples where they spend their time, counts their system calls, and reads
// the machine's counters.
//
// The watching is done by a wrapper process that starts the program, because
// that works alike on this host and on another. The wrapper hands back what it
// saw as a last line of standard error.
package observe

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"io"
	"strconv"
	"time"
)

// Observation is what the wrapper saw. Its times are seconds since the program
// was started.
type Observation struct {
	Seconds  float64
	Counters map[string]float64 // totals, by the names below
	Files    []File
	Stacks   []Stack

	// NoSamples says why sampling failed, and what would help.
	NoSamples string
	Period    float64 // the CPU time that one sample stands for
	// SeesKernel is false where the kernel drops the samples that land in it.
	SeesKernel bool
	Samples    []Sample // oldest first
	// Events holds the times of page faults and context switches, by their names,
	// where there are samples.
	Events map[string]Events

	// NoCalls says why system calls could not be counted, and what would help.
	NoCalls string
	Calls   map[string]*Calls
	// TracedUntil is when tracing stopped and the program ran on at full speed, or else zero.
	TracedUntil float64
	// Env is the environment that the last program to be executed was given.
	// It is known only where calls were counted.
	Env []string
}

// The names of counters.
const (
	PageFaults      = "page faults"
	ContextSwitches = "context switches"
	Instructions    = "instructions"
	Cycles          = "cycles"
	CacheMisses     = "cache misses"
)

// File is a file whose code was running. Code without a file has a name in
// brackets, such as [vdso].
type File struct{ Path, BuildID string }

// Address is a place in one of an observation's Files.
type Address struct {
	File   int
	Offset uint64
}

// Stack says where a thread was.
type Stack struct {
	// Chain is the instruction that was running, and then the return addresses
	// that the kernel found by following frame pointers. In code that was built
	// without them, all but the first may be wrong.
	Chain []Address
	// Top holds those words at the top of the stack that point into code, and
	// OnTop is set if the first of them is the very top.
	Top      []Address
	OnTop    bool
	InKernel bool
}

// Sample is one look at one thread.
type Sample struct {
	Time   float64
	Thread int
	Stack  int
	// Ran and Slept are how long the thread has so far been on a CPU, and
	// blocked. The rest of its life it was waiting for a CPU.
	Ran, Slept float64
}

// Events says when something happened.
type Events struct {
	Times []float64
	Each  float64 // how many one time stands for
}

// CallTick is the length, in seconds, of the intervals in which calls are counted.
const CallTick = 1e-3

// Calls is the count of one system call.
type Calls struct {
	Total  int
	ByTick []int32
	// Idle counts those that only found that there was nothing to do yet.
	Idle int
	// From lists some of the Stacks that made the call.
	From []int
}

// Trailer starts the line that carries an observation.
const Trailer = "\nwiregauge-observation: "

// maxObservation bounds an unpacked observation, which comes from another host.
const maxObservation = 256 << 20

func (o *Observation) write(w io.Writer) error {
	line := bytes.NewBufferString(Trailer)
	text := base64.NewEncoder(base64.StdEncoding, line)
	packed, _ := gzip.NewWriterLevel(text, gzip.BestSpeed)
	if err := errors.Join(gob.NewEncoder(packed).Encode(o), packed.Close(), text.Close()); err != nil {
		return err
	}
	line.WriteByte('\n')
	_, err := line.WriteTo(w)
	return err
}

// Read takes the observation out of a wrapper's standard error.
func Read(stderr []byte) (*Observation, error) {
	at := bytes.LastIndex(stderr, []byte(Trailer))
	if at < 0 {
		return nil, errors.New("it gave no observation")
	}
	line, _, _ := bytes.Cut(stderr[at+len(Trailer):], []byte("\n"))
	packed, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(line)))
	if err != nil {
		return nil, err
	}
	o := new(Observation)
	return o, gob.NewDecoder(io.LimitReader(packed, maxObservation)).Decode(o)
}

// Request says what the wrapper is to do.
type Request struct {
	// MayPause, where sampling is forbidden, takes Samples all the same by pausing the
	// program. They have no times and no callers. It does not go with Trace.
	MayPause bool
	// Period is the CPU time between two samples.
	Period time.Duration
	// Trace, unless it is zero, has system calls counted until that has added so
	// much time, besides that of the calls for setting up.
	Trace time.Duration
	// Keep, unless it is "", is a folder for the programs that 'go test' would delete.
	Keep string
}

// Command is the name of the harness's hidden command that calls Run.
const Command = "observe"

// Arguments gives the harness's command line, up to the program that it runs.
func (r Request) Arguments() []string {
	return []string{Command, "--may-pause=" + strconv.FormatBool(r.MayPause), "--period", r.Period.String(), "--trace", r.Trace.String(), "--keep", r.Keep, "--"}
}
