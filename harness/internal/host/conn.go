package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	heartbeat = time.Second
	// stopping is how long an agent may take to confirm that it ended a job.
	stopping = 3 * time.Second
	// maxChatter bounds what is kept of a host's lines that are not messages.
	maxChatter = 64 << 10
)

// agentInput is where requests go: a launcher's standard input, or a socket.
type agentInput interface {
	io.WriteCloser
	SetWriteDeadline(time.Time) error
}

// conn is the line to one agent. Each end gives the other up once it has been
// silent for as long as patience.
type conn struct {
	input    agentInput
	patience time.Duration
	// hangUp ends whatever carries the line, after input has been closed.
	hangUp func(answering bool)
	gone   context.Context // its cause is a *Loss
	lose   context.CancelCauseFunc
	heard  atomic.Pointer[time.Time] // nil until the agent first speaks

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan reply
}

func newConn(input agentInput, patience time.Duration) *conn {
	c := &conn{input: input, patience: patience, hangUp: func(bool) {}, waiting: make(map[int]chan reply)}
	c.gone, c.lose = context.WithCancelCause(context.Background())
	go c.beat()
	return c
}

// receive hands out the replies until output ends, and gives the other lines.
func (c *conn) receive(output io.Reader) (chatter []byte) {
	for line := range lines(heardFrom{output, c}) {
		r, ok := read[reply](line)
		if !ok {
			chatter = append(chatter[max(0, len(chatter)-maxChatter):], line[:min(len(line), maxChatter)]...)
			continue
		}
		c.heard.Store(new(time.Now()))
		c.mu.Lock()
		select {
		case c.waiting[r.ID] <- r:
		default: // a heartbeat
		}
		c.mu.Unlock()
	}
	return chatter
}

// heardFrom counts a long reply that is still arriving as a sign of life.
type heardFrom struct {
	io.Reader
	conn *conn
}

func (h heardFrom) Read(b []byte) (int, error) {
	n, err := h.Reader.Read(b)
	if n > 0 && h.conn.heard.Load() != nil {
		h.conn.heard.Store(new(time.Now()))
	}
	return n, err
}

func (c *conn) beat() {
	for {
		select {
		case <-c.gone.Done():
			return
		case <-time.After(heartbeat):
		}
		switch heard := c.heard.Load(); {
		case heard == nil:
		case time.Since(*heard) > c.patience:
			c.lose(&Loss{Cause: fmt.Sprintf("is dead or hung: it stopped answering for %v", c.patience)})
		default:
			c.send(request{})
		}
	}
}

func (c *conn) send(r request) {
	if c.lost() != nil {
		return
	}
	r.Patience = c.patience
	_ = c.input.SetWriteDeadline(time.Now().Add(c.patience))
	// Any other error is a line that has ended, which its reader reports better.
	if errors.Is(write(c.input, r), os.ErrDeadlineExceeded) {
		c.lose(&Loss{Cause: fmt.Sprintf("is dead or hung: it took no input for %v", c.patience)})
	}
}

func (c *conn) do(ctx context.Context, r request, notify func(event)) reply {
	replies := make(chan reply, 3) // at most two events, and then the end
	c.mu.Lock()
	c.lastID++
	r.ID, c.waiting[c.lastID] = c.lastID, replies
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, r.ID)
	}()
	c.send(r)
	var tooLate <-chan time.Time
	for stop := ctx.Done(); ; {
		select {
		case next := <-replies:
			if next.Event == nil {
				return next
			}
			notify(*next.Event)
		case <-stop:
			if c.send(request{ID: r.ID, Stop: true}); r.Query != nil {
				return reply{}
			}
			stop, tooLate = nil, time.After(stopping)
		case <-tooLate:
			return reply{}
		case <-c.gone.Done():
			return reply{}
		}
	}
}

func (c *conn) lost() (loss *Loss) {
	errors.As(context.Cause(c.gone), &loss)
	return loss
}

func (c *conn) close() {
	answering := c.lost() == nil
	c.lose(&Loss{Cause: "was disconnected"})
	c.input.Close()
	c.hangUp(answering)
}
