package host

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// Under Slurm one srun starts the agents of many hosts. They cannot share its
// standard input, where one hung host would block the rest, so each connects
// back to the harness. The port is open only until they have.
const (
	maxStep = 1024
	// stragglers is how long the last agents of a step are waited for, after the others.
	stragglers = 5 * time.Second
	// splitWays is how many parts the suspects of a failed step are cut into.
	splitWays = 8
	// greetingSize is the fixed length of what an agent says first: the token and its host.
	greetingSize = 512
)

// callBack tells a step's agents where the harness listens.
type callBack struct {
	Port  int    `json:"port"`
	Token string `json:"token"`
}

func (c callBack) dial() (net.Conn, error) {
	socket, err := net.DialTimeout("tcp", net.JoinHostPort(os.Getenv(stepOriginVariable), strconv.Itoa(c.Port)), stragglers)
	if err == nil {
		_, err = fmt.Fprintf(socket, "%-*s", greetingSize, c.Token+" "+os.Getenv(stepHostVariable))
	}
	return socket, err
}

// caller reads a greeting, and gives the host that it is from, or "".
func (c callBack) caller(socket net.Conn) string {
	greeting := make([]byte, greetingSize)
	_ = socket.SetReadDeadline(time.Now().Add(stragglers))
	_, err := io.ReadFull(socket, greeting)
	_ = socket.SetReadDeadline(time.Time{})
	token, name, _ := bytes.Cut(greeting, []byte(" "))
	if err != nil || subtle.ConstantTimeCompare(token, []byte(c.Token)) != 1 {
		return ""
	}
	return strings.TrimSpace(string(name))
}

// dialStep connects several hosts through one srun. Slurm ends a step that it
// could not start on one of its nodes, so a step is kept only if all answer.
// Otherwise the suspects are tried apart from the rest, in smaller steps, down to
// a single host, whose own srun says what is wrong.
func (d Dialer) dialStep(ctx context.Context, hosts []*Host) {
	sockets, step := d.startStep(ctx, hosts)
	var dials sync.WaitGroup
	defer dials.Wait()
	if len(sockets) == len(hosts) {
		var open atomic.Int32
		open.Store(int32(len(hosts)))
		for h, socket := range sockets {
			c := newConn(socket, d.patience())
			leave := sync.OnceFunc(func() {
				if open.Add(-1) == 0 {
					dismiss(step, true)
				}
			})
			c.hangUp = func(bool) { leave() }
			go func() {
				c.receive(socket)
				c.lose(&Loss{Cause: "was lost: its agent hung up", shared: true})
			}()
			dials.Go(func() { d.greet(ctx, h, c) })
		}
		return
	}
	for _, socket := range sockets {
		socket.Close()
	}
	var named []string
	if step != nil {
		dismiss(step, len(sockets) > 0)
		named = failedNodes(step.Wait().Stderr)
	}
	// Slurm may abort a step before anyone has answered, but it then says who is at fault.
	suspect := func(h *Host) bool { return slices.Contains(named, h.Address) }
	if !slices.ContainsFunc(hosts, suspect) {
		suspect = func(h *Host) bool { return sockets[h] == nil }
	}
	var suspects, rest []*Host
	for _, h := range hosts {
		if suspect(h) {
			suspects = append(suspects, h)
		} else {
			rest = append(rest, h)
		}
	}
	dials.Go(func() { d.dialInGroups(ctx, rest, maxStep) })
	d.dialInGroups(ctx, suspects, (len(suspects)+splitWays-1)/splitWays)
}

// Reconnect dials again the hosts that may have been lost only because they shared
// a step with one that died: when the line to one node is reset, srun ends the
// whole step, whatever it was told. It reports whether it tried. No job may be running.
func (d Dialer) Reconnect(ctx context.Context, hosts []*Host) bool {
	dropped := slices.DeleteFunc(slices.Clone(hosts), func(h *Host) bool { return h == nil || h.Lost() == nil || !h.Lost().shared })
	if len(dropped) == 0 {
		return false
	}
	CloseAll(dropped)
	d.dialInGroups(ctx, dropped, maxStep)
	return true
}

// startStep gives the connections of the hosts that called back.
func (d Dialer) startStep(ctx context.Context, hosts []*Host) (sockets map[*Host]net.Conn, step *proc.Process) {
	listener, err := d.Launcher.ListenForSteps(ctx)
	if err != nil {
		return nil, nil
	}
	defer listener.Close()
	call := callBack{Port: int(listener.Addr().(*net.TCPAddr).AddrPort().Port()), Token: rand.Text()}
	var invitation bytes.Buffer // a command line would show the token to every user
	_ = write(&invitation, request{CallBack: &call})
	var names []string
	expected := make(map[string]*Host)
	for _, h := range hosts {
		names, expected[h.Address] = append(names, h.Name), h
	}
	step, failure := d.Launcher.StartStep(names, proc.Spec{Argv: agentCommand(), Stdin: &invitation})
	if failure != nil {
		return nil, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	calls := call.accept(ctx, listener)
	sockets = make(map[*Host]net.Conn)
	for limit := d.dialLimit(); len(sockets) < len(hosts); {
		select {
		case c := <-calls:
			if h := expected[c.host]; h != nil && sockets[h] == nil {
				sockets[h], limit = c.socket, stragglers
			} else {
				c.socket.Close()
			}
			continue
		case <-step.Done():
		case <-ctx.Done():
		case <-time.After(limit):
		}
		break
	}
	return sockets, step
}

type call struct {
	host   string
	socket net.Conn
}

// accept hands out the connections that know the token, until ctx ends.
func (c callBack) accept(ctx context.Context, listener net.Listener) <-chan call {
	calls := make(chan call)
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				if host := c.caller(socket); host != "" {
					select {
					case calls <- call{host, socket}:
						return
					case <-ctx.Done():
					}
				}
				socket.Close()
			}()
		}
	}()
	return calls
}
