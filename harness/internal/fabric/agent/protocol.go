// Package agent is the harness's hand on each host for the length of one run.
//
// Starting every benchmark through ssh or mpirun would cost up to a second
// each, and a round's pairs would start that far apart. So the launcher starts
// one agent on each host, which then starts and stops programs as it is told,
// in lines of JSON on its standard input and output. It opens no port and is no
// daemon: when its input ends or falls silent, it ends its children and exits.
package agent

import (
	"bytes"
	"encoding/json"
	"io"
	"time"

	"github.com/wiregauge/wiregauge/engine/topo"
)

// Placeholder stands for the port in the arguments of a server.
const Placeholder = "{port}"

// Job is a program to run.
type Job struct {
	Argv []string `json:"argv"`
	Env  []string `json:"env,omitempty"`
	CPUs []int    `json:"cpus,omitempty"`
	// Serves has the agent fill in Placeholder, with the first free port from
	// FirstPort or else with any, and say when the program listens on it.
	Serves    bool `json:"serves,omitempty"`
	FirstPort int  `json:"first_port,omitempty"`
}

// Exit is how a job ended.
type Exit struct {
	Stdout string `json:"stdout,omitempty"`
	Stderr string `json:"stderr,omitempty"`
	Error  string `json:"error,omitempty"` // empty after status 0
}

// Query asks what a host has.
type Query struct {
	Programs []string `json:"programs"`
	Devices  []string `json:"devices,omitempty"` // names or indexes; every RDMA adapter is described anyway
}

// Description is a host's answer to a Query.
type Description struct {
	Version   string             `json:"version"`
	Class     string             `json:"class"`
	Microarch string             `json:"microarch"`
	Model     string             `json:"model"`
	Sockets   int                `json:"sockets"`
	Rules     []topo.Rule        `json:"rules,omitempty"`
	Programs  map[string]Program `json:"programs"`
	Adapters  []string           `json:"adapters,omitempty"` // the RDMA ones that are up
	Devices   map[string]Device  `json:"devices,omitempty"`
	Error     string             `json:"error,omitempty"`
}

// Program is a benchmark on a host.
type Program struct {
	Path    string `json:"path,omitempty"`
	Version string `json:"version,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Device is an adapter or an interface on a host.
type Device struct {
	Name    string `json:"name,omitempty"`
	Model   string `json:"model,omitempty"`
	RDMA    bool   `json:"rdma,omitempty"`
	Address string `json:"address,omitempty"` // of an interface
	CPUs    []int  `json:"cpus,omitempty"`    // those near it, if that is known
	Error   string `json:"error,omitempty"`
}

// request is a message to the agent. An empty one is a heartbeat.
type request struct {
	ID    int    `json:"id,omitempty"`
	Query *Query `json:"query,omitempty"`
	Start *Job   `json:"start,omitempty"`
	Stop  bool   `json:"stop,omitempty"`
	// Patience is how long the agent is to outlive the last message.
	Patience time.Duration `json:"patience,omitempty"`
}

// reply is a message from the agent. An empty one answers a heartbeat.
type reply struct {
	ID          int          `json:"id,omitempty"`
	Description *Description `json:"description,omitempty"`
	Port        int          `json:"port,omitempty"` // the server is ready
	Exit        *Exit        `json:"exit,omitempty"`
}

// mark sets messages apart from what login scripts and launchers print.
const mark = "@wiregauge "

func write[M request | reply](w io.Writer, message M) error {
	text, err := json.Marshal(message)
	if err == nil {
		_, err = io.WriteString(w, mark+string(text)+"\n")
	}
	return err
}

func read[M request | reply](line []byte) (message M, ok bool) {
	_, text, found := bytes.Cut(line, []byte(mark))
	ok = found && json.Unmarshal(text, &message) == nil
	return message, ok
}
