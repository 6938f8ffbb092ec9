package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

// process is the real program, under way.
type process struct {
	*exec.Cmd
	stdout bytes.Buffer
	stderr *bufio.Reader
}

func start(t *testing.T, line string, env ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.CommandContext(t.Context(), testenv.Bin(t, program), strings.Fields(line)...)}
	p.Env, p.Stdout = append(os.Environ(), env...), &p.stdout
	stderr, err := p.StderrPipe()
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	p.stderr = bufio.NewReader(stderr)
	return p
}

// end waits for the program, and for its second process, which holds stderr too.
func (p *process) end() testenv.Outcome {
	stderr, _ := io.ReadAll(p.stderr)
	_ = p.Wait() // the outcome has the status
	return testenv.Outcome{Code: p.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: string(stderr)}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never saw", what)
		}
	}
}

// spinning gives the second process, once it has used a tenth of a second of CPU.
func (p *process) spinning(t *testing.T) (pid int) {
	t.Helper()
	eventually(t, "a second process at work", func() bool {
		stats, _ := filepath.Glob("/proc/[0-9]*/stat")
		for _, path := range stats {
			stat, _ := os.ReadFile(path)
			_, rest, _ := strings.Cut(string(stat), ") ")
			if f := strings.Fields(rest); len(f) > 12 && f[1] == strconv.Itoa(p.Process.Pid) {
				pid, _ = strconv.Atoi(filepath.Base(filepath.Dir(path)))
				return len(f[11]) > 1 || len(f[12]) > 1 // user and system time, in hundredths
			}
		}
		return false
	})
	return pid
}

func signal(t *testing.T, pid int, s syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, s); err != nil {
		t.Fatal(err)
	}
}

func TestDeadPeerIsAnError(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	for _, test := range []string{"put_lat", "put_bw", "am_bw -x cma", "am_lat -x tcp", "am_bw -x tcp --bidirectional"} {
		p := start(t, "-l -n 0 --json -t "+test)
		signal(t, p.spinning(t), syscall.SIGKILL)
		if out := p.end(); out.Code != exitUnmeasured || out.Stdout != "" || !strings.Contains(out.Stderr, "the peer went away (signal: killed)") {
			t.Errorf("%s: %v", test, out)
		}
	}
}

func TestFrozenPeerIsAnError(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	p := start(t, "-l -n 0 -t am_lat --timeout 1s")
	signal(t, p.spinning(t), syscall.SIGSTOP)
	if out := p.end(); out.Code != exitUnmeasured || !strings.Contains(out.Stderr, "raise --timeout") {
		t.Error(out)
	}
}

// "-lt" hides -l from the early fork, so both ways of starting the peer are tried.
func TestKilledLeaderLeavesNothing(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	for _, line := range []string{"-l -t put_lat", "-lt put_lat"} {
		p := start(t, line+" -n 0 --probe")
		peer := p.spinning(t)
		maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", peer))
		if !bytes.Contains(maps, []byte("/memfd:wiregauge")) || bytes.Contains(maps, []byte("/dev/shm")) {
			t.Errorf("the shared memory has a name:\n%s", maps)
		}
		signal(t, p.Process.Pid, syscall.SIGKILL)
		p.end()
		eventually(t, "the second process end", func() bool {
			_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", peer))
			return err != nil
		})
	}
}

func TestEndsArePinnedInOrder(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	p := start(t, "-l -n 0 -t put_lat -c 1,0")
	peer := p.spinning(t)
	for pid, cpu := range map[int]string{p.Process.Pid: "1", peer: "0"} {
		var all []byte
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
		for _, path := range threads {
			status, _ := os.ReadFile(path)
			all = append(all, status...)
		}
		if !bytes.Contains(all, []byte("Cpus_allowed_list:\t"+cpu+"\n")) {
			t.Errorf("no thread of process %d is pinned to CPU %s", pid, cpu)
		}
	}
	signal(t, p.Process.Pid, syscall.SIGTERM)
	p.end()
}

func TestVerifyCatchesAScribbledBuffer(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	// On a busy machine, a short run may end before any write lands on a message in flight.
	var out testenv.Outcome
	for _, duration := range []string{"1s", "5s", "30s"} {
		out = scribbleOn(t, start(t, "-l -t put_bw -s 4KiB --verify --json --duration "+duration))
		if out.Code != 0 {
			break
		}
	}
	if r := primaries(t, out); out.Code != exitCorrupt || len(r) != 1 || r[0].Status != record.Corrupt ||
		!strings.Contains(out.Stderr, "CORRUPT: byte 10") {
		t.Error(out)
	}
}

// scribbleOn writes into a program's shared memory until it ends.
func scribbleOn(t *testing.T, p *process) testenv.Outcome {
	t.Helper()
	var shared *os.File
	eventually(t, "the shared memory", func() bool {
		fds, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.Process.Pid))
		for _, fd := range fds {
			if target, _ := os.Readlink(fd); strings.HasPrefix(target, "/memfd:wiregauge") {
				shared, _ = os.OpenFile(fd, os.O_WRONLY, 0)
			}
		}
		return shared != nil
	})
	ended := make(chan testenv.Outcome)
	go func() { ended <- p.end(); shared.Close() }()
	for {
		select {
		case out := <-ended:
			return out
		default:
			// The same byte of every slot in the send area.
			for slot := range int64(128) {
				_, _ = shared.WriteAt([]byte("junk"), slot<<12+100)
			}
		}
	}
}

func startServer(t *testing.T, flags string, env ...string) (*process, string) {
	t.Helper()
	server := start(t, "-p 0 "+flags, env...)
	line, _ := server.stderr.ReadString('\n')
	_, port, ok := strings.Cut(strings.TrimSpace(line), "waiting for a client on port ")
	if !ok {
		t.Fatal(line)
	}
	return server, port
}

func TestServerServesOneClient(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		l, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
		if err != nil {
			t.Skip(err)
		}
		l.Close()
		server, port := startServer(t, "-t am_lat -n 1 --listen "+host, tokenVariable+"=right")
		client := host + " -p " + port + " -t am_bw -x tcp --sizes 8,64 -n 7 --json --token "
		if out := run(t, client+"wrong"); out.Code != exitUnmeasured || !strings.Contains(out.Stderr, "job token is wrong") {
			t.Error(out)
		}
		if line, _ := server.stderr.ReadString('\n'); !strings.Contains(line, "turned away") {
			t.Error("the server:", line)
		}
		out := run(t, client+"right")
		if r := primaries(t, out); out.Code != exitOK || len(r) != 2 || r[1].Test != "am_bw" || r[1].Launch.Iterations != 7 {
			t.Error(out)
		}
		if out := server.end(); out.Code != exitOK || out.Stdout != "" {
			t.Error("the server:", out)
		}
	}
}

func TestServerEndsWithItsClient(t *testing.T) {
	server, port := startServer(t, "--listen 127.0.0.1")
	client := start(t, "127.0.0.1 -t am_lat -x tcp -n 0 -p "+port)
	eventually(t, "the server stop listening", func() bool {
		n, _ := strconv.Atoi(port)
		table, _ := os.ReadFile("/proc/net/tcp")
		return !bytes.Contains(table, fmt.Appendf(nil, ":%04X 00000000:0000 0A", n))
	})
	signal(t, client.Process.Pid, syscall.SIGKILL)
	client.end()
	if out := server.end(); out.Code != exitUnmeasured || !strings.Contains(out.Stderr, "the peer went away") {
		t.Error(out)
	}
}

func TestClientWaitsForItsServer(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
	l.Close()
	line := "127.0.0.1 -t am_lat -x tcp -n 5 -p " + port + " --connect-timeout "
	if out := run(t, line+"20ms"); out.Code != exitUnmeasured || !strings.Contains(out.Stderr, "no server after 20ms") {
		t.Error(out)
	}
	client := start(t, line+"1m")
	time.Sleep(100 * time.Millisecond)
	if served, out := run(t, "--listen 127.0.0.1 -p "+port), client.end(); served.Code != exitOK || out.Code != exitOK {
		t.Error(served, out)
	}
}
