package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

//go:embed bare/pingpong.c
var bareSource []byte

//go:embed bare/awake.c
var awakeSource []byte

const launchLimit = time.Minute

// bench knows the programs, and launches each on the same two CPUs.
type bench struct {
	engine, bare, barePausing string
	awake                     string
	builds, libfabrics        []build
	mpis                      []mpi
	cpus                      []int
}

func (b *bench) buildBare(scratch string) error {
	b.bare, b.barePausing, b.awake = filepath.Join(scratch, "pingpong"), filepath.Join(scratch, "pingpong-pause"), filepath.Join(scratch, "awake")
	return errors.Join(compile(b.bare, bareSource), compile(b.barePausing, bareSource, "-DPAUSE"), compile(b.awake, awakeSource))
}

func compile(program string, source []byte, options ...string) error {
	cc := exec.Command("cc", append(options, "-O2", "-o", program, "-x", "c", "-")...)
	cc.Stdin, cc.Stderr = bytes.NewReader(source), os.Stderr
	if err := cc.Run(); err != nil {
		return fmt.Errorf("building %s: %w", filepath.Base(program), err)
	}
	return nil
}

func (b *bench) cpu(i int) string { return strconv.Itoa(b.cpus[i]) }

// keepAwake runs a busy loop on each CPU, at a priority that gives way to anything
// else. A hypervisor may move a virtual CPU whenever it goes idle, and then the
// two launches of a pair would seldom meet the same machine.
func (b *bench) keepAwake(ctx context.Context) error {
	for i := range 2 {
		loop := exec.CommandContext(ctx, "taskset", "-c", b.cpu(i), "chrt", "--idle", "0", b.awake)
		loop.Stderr, loop.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err := loop.Start(); err != nil {
			return err
		}
	}
	return nil
}

// launch runs a program to its end, and gives what it printed.
func launch(argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), launchLimit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(argv, " "), err, out, &stderr)
	}
	return string(out), nil
}

func (b *bench) engineArgv(flags ...string) []string {
	return append([]string{b.engine, "-l", "-c", b.cpu(0) + "," + b.cpu(1)}, flags...)
}

// peakMemory gives the engine's largest resident size over a test, in KiB. It is
// read while a second test keeps the process alive: the rusage of a child is never
// less than its parent's.
func (b *bench) peakMemory(flags string) (kib float64, err error) {
	argv := b.engineArgv("--json", "-b", "/dev/stdin")
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader("measured " + flags + "\nidle -t am_lat -x null --duration 300ms\n")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, err
	}
	_, _ = out.Read(make([]byte, 1)) // a failure shows below
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &kib)
	return kib, errors.Join(err, cmd.Wait())
}

// probe gives the reference probe's ping-pong time.
func (b *bench) probe() (float64, error) {
	out, err := launch(b.engineArgv("--probe-only", "--json")...)
	if err != nil {
		return 0, err
	}
	var r record.Record
	err = json.Unmarshal([]byte(out), &r)
	return r.Value, err
}

// The columns of the final row that hold a rate, which both programs print alike.
// Every figure is derived from a rate, since it has the most digits.
const (
	averageRate = 6
	overallRate = 7
)

func readRate(out string, column int) (float64, error) {
	for _, line := range slices.Backward(strings.Split(out, "\n")) {
		if fields := strings.Split(line, ","); len(fields) == 8 {
			return strconv.ParseFloat(strings.TrimSpace(fields[column]), 64)
		}
	}
	return 0, fmt.Errorf("no result in %q", out)
}

func (b *bench) engineRate(flags []string, column int) (float64, error) {
	out, err := launch(append(b.engineArgv("-v", "-f"), flags...)...)
	if err != nil {
		return 0, err
	}
	return readRate(out, column)
}

func (b *bench) bareRate(program, iterations string) (float64, error) {
	out, err := launch(program, b.cpu(0), b.cpu(1), iterations)
	if err != nil {
		return 0, err
	}
	seconds, err := strconv.ParseFloat(strings.TrimSpace(out), 64)
	return 1 / seconds, err
}
