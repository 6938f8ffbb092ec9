package agent

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/launch"
	"github.com/wiregauge/wiregauge/harness/internal/remote"
)

const (
	heartbeat = time.Second
	// farewell is how long an agent has to end its jobs and exit by itself.
	farewell = 2500 * time.Millisecond
	// maxLine holds an Exit's two streams, however they are escaped.
	maxLine = 16 * maxStream
)

// bootstrap runs the harness's own path if the host has it, and else the one on
// PATH. The agent gets a session of its own, so that a launcher cannot kill it
// before it has ended its children.
const (
	bootstrap = `[ -x "$1" ] || set -- wiregauge; command -v "$1" >/dev/null || { echo ` + absent + `; exit; }; ` +
		`exec 3<&0; setsid "$1" fabric agent <&3 3<&- & wait $!`
	absent = "wiregauge-is-absent"
)

// ErrAbsent is the loss of a host that was reached, but has no wiregauge.
var ErrAbsent = errors.New("has no wiregauge")

// Conn is the line to one host's agent. It is safe for concurrent use.
type Conn struct {
	process  *launch.Process
	input    *os.File
	patience time.Duration
	lost     context.Context // ends, with the cause, when the agent is gone
	lose     context.CancelCauseFunc

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan reply
	heard   time.Time // zero until the agent first speaks
	chatter []byte    // the last of what else was printed
}

// Dial starts an agent on a host. Each end gives the other up once it has been
// silent for as long as patience.
func Dial(launcher remote.Launcher, host string, patience time.Duration) (*Conn, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	output, stdout := io.Pipe()
	c := &Conn{input: input, patience: patience, waiting: make(map[int]chan reply)}
	c.lost, c.lose = context.WithCancelCause(context.Background())
	// It is ended by Close and not by a context, so that it can clean up first.
	c.process, err = launcher.Start(context.Background(), host, launch.Spec{
		Argv: []string{"sh", "-c", bootstrap, "sh", self}, Stdin: stdin, Watch: stdout,
	})
	if err != nil {
		input.Close()
		return nil, err
	}
	go func() {
		<-c.process.Done()
		stdout.Close()
	}()
	go c.receive(output)
	go c.beat()
	return c, nil
}

func (c *Conn) receive(output io.ReadCloser) {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		c.take(lines.Bytes())
	}
	output.Close()
	outcome := c.process.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.chatter = append(c.chatter, outcome.Stderr...)
	c.lose(fmt.Errorf("%s: %s", c.stage(), cmp.Or(gist(string(c.chatter)), fmt.Sprintf("the launcher ended with status %d", outcome.Code))))
}

func (c *Conn) take(line []byte) {
	r, ok := read[reply](line)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !ok {
		if strings.Contains(string(line), absent) {
			c.lose(ErrAbsent)
		}
		c.chatter = append(append(c.chatter[max(0, len(c.chatter)-maxStream):], line...), '\n')
		return
	}
	c.heard = time.Now()
	select {
	case c.waiting[r.ID] <- r:
	default: // a heartbeat
	}
	if r.Port == 0 {
		delete(c.waiting, r.ID)
	}
}

func (c *Conn) stage() string {
	if c.heard.IsZero() {
		return "cannot be reached"
	}
	return "was lost"
}

// gist picks the first line with words in it, as mpirun frames its messages.
func gist(output string) string {
	for line := range strings.Lines(output) {
		if line = strings.Trim(line, "-=*@ \t\r\n"); line != "" && !strings.HasPrefix(line, "Warning: Permanently added") {
			return fmt.Sprintf("%.200s", line)
		}
	}
	return ""
}

func (c *Conn) beat() {
	for {
		select {
		case <-c.lost.Done():
			return
		case <-time.After(heartbeat):
		}
		c.mu.Lock()
		heard := c.heard
		c.mu.Unlock()
		switch {
		case heard.IsZero():
		case time.Since(heard) > c.patience:
			c.lose(fmt.Errorf("is dead or hung: it stopped answering for %v", c.patience))
		default:
			c.send(request{})
		}
	}
}

func (c *Conn) send(r request) {
	if c.Lost() != nil {
		return
	}
	r.Patience = c.patience
	_ = c.input.SetWriteDeadline(time.Now().Add(c.patience))
	// Any other error is a launcher that has ended, which receive reports better.
	if errors.Is(write(c.input, r), os.ErrDeadlineExceeded) {
		c.lose(fmt.Errorf("is dead or hung: it took no input for %v", c.patience))
	}
}

// ask sends a request, and gives its id and where its replies will come.
func (c *Conn) ask(r request) (int, <-chan reply) {
	replies := make(chan reply, 2) // ready, then exit
	c.mu.Lock()
	c.lastID++
	r.ID, c.waiting[c.lastID] = c.lastID, replies
	c.mu.Unlock()
	c.send(r)
	return r.ID, replies
}

func (c *Conn) await(ctx context.Context, replies <-chan reply) (reply, error) {
	select {
	case r := <-replies:
		return r, nil
	case <-ctx.Done():
		return reply{}, context.Cause(ctx)
	case <-c.lost.Done():
		return reply{}, c.Lost()
	}
}

// Lost says why the host is given up, in words that follow its name, or is nil.
func (c *Conn) Lost() error { return context.Cause(c.lost) }

// OnLoss calls f if the host is lost before stop is called.
func (c *Conn) OnLoss(f func()) (stop func() bool) { return context.AfterFunc(c.lost, f) }

// Output gives what the launcher and the host printed besides messages.
func (c *Conn) Output() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.chatter)
}

// Describe asks what the host has. A host that has not answered when ctx ends
// is lost.
func (c *Conn) Describe(ctx context.Context, q Query) (*Description, error) {
	_, replies := c.ask(request{Query: &q})
	r, err := c.await(ctx, replies)
	if r.Description == nil {
		c.lose(fmt.Errorf("cannot be reached: %w", cmp.Or(err, errors.ErrUnsupported)))
		return nil, c.Lost()
	}
	return r.Description, nil
}

// Close ends the agent, and with it every job.
func (c *Conn) Close() {
	c.input.Close()
	if c.Lost() == nil {
		c.lose(errors.New("was disconnected"))
		select {
		case <-c.process.Done():
		case <-time.After(farewell):
		}
	}
	c.process.Stop()
}
