package measure_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

const printsResult = "echo BenchmarkA 1 5 ns/op"

// TestMain lets this binary stand for a benchmark: "serve PORT" sends a result
// to each caller for ever, and "call PORT" prints what it is sent.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && (os.Args[1] == "serve" || os.Args[1] == "call") {
		if err := talk(os.Args[1], "127.0.0.1:"+os.Args[2]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

func talk(role, address string) error {
	if role == "call" {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_, err = io.Copy(os.Stdout, conn)
		}
		return err
	}
	listener, err := net.Listen("tcp", address)
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			fmt.Fprintln(conn, "BenchmarkA 1 5 ns/op")
			conn.Close()
		}
	}
	return err
}

// script runs shell commands, in which $0 is this binary and $1 is the port.
func script(text, port string) measure.Part {
	return measure.Part{Host: host.Here(), Job: host.Job{Spec: proc.Spec{Argv: []string{"sh", "-c", text, os.Args[0], port}}}}
}

func spec(server, client string) measure.Spec {
	s := measure.Spec{Client: script(client, "0"), Timeout: time.Minute}
	if server != "" {
		s.Servers, s.Client = []measure.Part{script(server, host.Port)}, script(client, measure.ServerPort(0))
	}
	return s
}

func TestTheClientWaitsForASlowServerWhichIsThenStopped(t *testing.T) {
	out, err := measure.Run(t.Context(), spec(`sleep 0.3; exec "$0" serve $1`, `exec "$0" call $1`))
	if err != nil || len(out.Records) != 1 || out.Records[0].Value != 5e-9 || !out.Servers[0].Failure.Of(proc.Stopped) {
		t.Errorf("got %+v, %v", out, err)
	}
}

// afterClient is a server that runs commands once the client has touched $CALLED.
func afterClient(commands string) string {
	return `"$0" serve $1 & until [ -e "$CALLED" ]; do sleep 0.02; done; rm "$CALLED"; ` + commands
}

func figuresOf(t *testing.T, s measure.Spec) string {
	t.Helper()
	out, err := measure.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	var figures []string
	for _, r := range out.Records {
		figures = append(figures, record.FormatValue(r.Value, record.Seconds))
	}
	return strings.Join(figures, ", ")
}

func TestTheServersFigureCountsWhereTheClientHasNone(t *testing.T) {
	t.Setenv("CALLED", filepath.Join(t.TempDir(), "called"))
	const slow = "sleep 0.3; echo BenchmarkA 1 900 ns/op"
	for _, c := range []struct{ server, client, want string }{
		{slow, "echo sent 5 messages", "900 ns"},
		{printsResult + "; " + slow, "true", "5.00 ns, 900 ns"},
		{"echo BenchmarkA 1 900 ns/op", printsResult, "5.00 ns"},
	} {
		if got := figuresOf(t, spec(afterClient(c.server), `: >"$CALLED"; `+c.client)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestFiguresOfTheTwoEndsAreNeverCompared(t *testing.T) {
	t.Setenv("CALLED", filepath.Join(t.TempDir(), "called"))
	const fails = "echo error: connection reset"
	for says, clients := range map[string][2]string{"connection reset": {printsResult, fails}, "in an earlier launch it printed none": {fails, printsResult}} {
		habit := new(measure.Habit)
		for i, client := range clients {
			s := spec(afterClient(printsResult), `: >"$CALLED"; `+client)
			s.Habit = habit
			if _, err := measure.Run(t.Context(), s); i == 0 && err != nil || i == 1 && (!err.Of(proc.NoResult) || !strings.Contains(err.Reason, says)) {
				t.Errorf("launch %d of %q: got %#v", i+1, clients, err)
			}
			_ = os.Remove(os.Getenv("CALLED")) // the server may have been stopped before it did
		}
	}
}

func TestAServerThatServesForEverGivesItsFigure(t *testing.T) {
	t.Parallel() // it mostly waits
	// It prints once more when it is stopped, which is no figure of a whole run.
	s := spec(afterClient(`trap 'echo BenchmarkA 1 1 ns/op; exit' TERM; `+printsResult+" >&2; wait"), `: >"$CALLED"`)
	env := []string{"CALLED=" + filepath.Join(t.TempDir(), "called")}
	s.Habit, s.Client.Job.Env, s.Servers[0].Job.Env = new(measure.Habit), env, env
	for range 2 {
		if got := figuresOf(t, s); got != "5.00 ns" {
			t.Errorf("got %s", got)
		}
	}
}

func TestEachFailureHasItsKind(t *testing.T) {
	const serve = `exec "$0" serve $1`
	for name, c := range map[string]struct {
		server, client string
		kind           proc.Kind
		says           string
	}{
		"status after a result":         {"", printsResult + "; echo out of luck >&2; exit 4", proc.Exited, "sh exited with status 4: out of luck"},
		"crash after a result":          {"", printsResult + "; kill -SEGV $$", proc.Signalled, "SIGSEGV"},
		"silence":                       {"", "true", proc.NoResult, "the output is empty"},
		"flood":                         {"", "exec yes", proc.Flooded, "more than the limit of 64 MiB"},
		"client hangs":                  {"", "sleep 300", proc.TimedOut, "timed out after 300ms"},
		"server never listens":          {"sleep 300", printsResult, proc.TimedOut, "the server sh did not listen within 300ms"},
		"server fails at once":          {"echo no adapter; exit 1", printsResult, proc.Exited, "the server sh exited with status 1: no adapter"},
		"client fails":                  {serve, "echo bad flag; exit 2", proc.Exited, "bad flag"},
		"server fails after its client": {afterClient(printsResult + "; exit 3"), `: >"$CALLED"`, proc.Exited, "the server sh exited with status 3"},
		"neither prints a figure":       {afterClient("echo bye"), `: >"$CALLED"`, proc.NoResult, `the server sh: the output is not that of a known benchmark; it ends with "bye"`},
		"no figure ever comes":          {serve, "true", proc.TimedOut, "300ms"},
		"server crashes later": {
			afterClient("kill -SEGV $$"), `: >"$CALLED"; sleep 300`,
			proc.Signalled, "the server sh was killed by SIGSEGV",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("CALLED", filepath.Join(t.TempDir(), "called"))
			s := spec(c.server, c.client)
			if c.kind == proc.TimedOut {
				s.Timeout = 300 * time.Millisecond
			}
			_, err := measure.Run(t.Context(), s)
			if !err.Of(c.kind) || !strings.Contains(err.Reason, c.says) {
				t.Errorf("got %#v, want %s saying %q", err, c.kind, c.says)
			}
		})
	}
}

func TestAPathIsNeverReplacedByAProgramFromPATH(t *testing.T) {
	_, err := measure.Run(t.Context(), measure.Spec{Client: measure.Part{Host: host.Here(), Job: host.Job{Spec: proc.Spec{Argv: []string{"./true"}}}}, Timeout: time.Minute})
	if !err.Of(proc.NotStarted) {
		t.Errorf("got %#v", err)
	}
}

// Launches that share a barrier would all hang if one that failed never came to it.
func TestAFailedLaunchStillComesToTheBarrier(t *testing.T) {
	for _, server := range []string{"exit 1", `exec "$0" serve $1`} {
		ctx, interrupt := context.WithCancel(t.Context())
		s, calls := spec(server, printsResult), 0
		s.Barrier = func() { calls++; interrupt() }
		if _, err := measure.Run(ctx, s); err == nil || calls != 1 {
			t.Errorf("%s: %d calls, error %v", server, calls, err)
		}
		interrupt()
	}
}

func TestACommandCanBeTimed(t *testing.T) {
	s := spec("", "sleep 0.1")
	s.Read.Format = format.Time
	if out, err := measure.Run(t.Context(), s); err != nil || out.Records[0].Value < 0.1 || out.Records[0].Value != out.Client.Elapsed.Seconds() {
		t.Errorf("got %+v, %v", out.Records, err)
	}
}
