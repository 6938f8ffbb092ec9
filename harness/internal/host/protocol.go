package host

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// protocol counts the changes to the messages. Agents of every version answer
// a query, and that is how another one is noticed.
const protocol = 4

// request is a message to the agent. An empty one is a heartbeat.
type request struct {
	ID    int         `json:"id,omitempty"`
	Query *Query      `json:"query,omitempty"`
	Start *Job        `json:"start,omitempty"`
	Lock  *proc.Claim `json:"lock,omitempty"` // held until it is stopped
	Stop  bool        `json:"stop,omitempty"`
	// CallBack moves the conversation to a connection that the agent makes.
	CallBack *callBack `json:"call_back,omitempty"`
	// Patience is how long the agent is to outlive the last message.
	Patience time.Duration `json:"patience,omitempty"`
}

// reply is a message from the agent. An empty one answers a heartbeat, and any
// but an event is the last for its request.
type reply struct {
	ID          int          `json:"id,omitempty"`
	Event       *event       `json:"event,omitempty"`
	Description *Description `json:"description,omitempty"`
	Exit        *Exit        `json:"exit,omitempty"`
	Error       string       `json:"error,omitempty"`
}

// event is news of a request that has not ended: a server listens, or a lock is
// held or has to be waited for.
type event struct {
	Waiting bool `json:"waiting,omitempty"`
	Number  int  `json:"number,omitempty"` // the server's port, or the CPU that is taken
}

const (
	// mark sets messages, which are lines of JSON, apart from what launchers print.
	mark = "@wiregauge "
	// maxLine holds an Exit's two streams in base64.
	maxLine = 2 * proc.MaxOutput
)

func write[M request | reply](w io.Writer, message M) error {
	line := bytes.NewBufferString(mark)
	err := json.NewEncoder(line).Encode(message)
	if err == nil {
		_, err = line.WriteTo(w)
	}
	return err
}

// lines gives the lines of a stream until it ends, or one is longer than maxLine.
// A bufio.Scanner would search a long line from its start after every read.
func lines(stream io.Reader) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		limited := &io.LimitedReader{R: stream}
		for reader := bufio.NewReaderSize(limited, 64<<10); ; {
			limited.N = maxLine
			line, err := reader.ReadBytes('\n')
			if len(line) > 0 && !yield(line) || err != nil {
				return
			}
		}
	}
}

func read[M request | reply](line []byte) (message M, ok bool) {
	_, text, found := bytes.Cut(line, []byte(mark))
	ok = found && json.Unmarshal(text, &message) == nil
	return message, ok
}
