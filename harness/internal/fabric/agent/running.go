package agent

import (
	"context"
	"errors"
)

// ErrEnded is what Ready gives for a server that ended instead.
var ErrEnded = errors.New("ended before it was ready")

// Running is a job that has been started. Only one goroutine may use it.
type Running struct {
	conn    *Conn
	id      int
	replies <-chan reply
	exit    *Exit
}

// Start starts a job, and waits for nothing.
func (c *Conn) Start(job Job) *Running {
	id, replies := c.ask(request{Start: &job})
	return &Running{conn: c, id: id, replies: replies}
}

// Ready waits for a server to listen, and gives its port.
func (r *Running) Ready(ctx context.Context) (int, error) {
	first, err := r.conn.await(ctx, r.replies)
	if r.exit = first.Exit; r.exit != nil {
		return 0, ErrEnded
	}
	return first.Port, err
}

// Wait waits for the job to end. An error is that of ctx or of a lost host.
func (r *Running) Wait(ctx context.Context) (Exit, error) {
	for r.exit == nil {
		next, err := r.conn.await(ctx, r.replies)
		if err != nil {
			return Exit{}, err
		}
		r.exit = next.Exit
	}
	return *r.exit, nil
}

// Stop has the job ended, if it still runs, and waits for nothing.
func (r *Running) Stop() {
	if r.exit == nil {
		r.conn.send(request{ID: r.id, Stop: true})
	}
}
