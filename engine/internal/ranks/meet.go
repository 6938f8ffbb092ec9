package ranks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/internal/rollcall"
)

const (
	loopback = "127.0.0.1"
	storeKey = "wiregauge-leader"
	// maxAddresses keeps an invitation within PMI's 1,024 bytes a line.
	maxAddresses = 12
)

// Meet connects the ranks and leaves the launcher. Rank 0 gets a connection to
// each of the others, in order; the others get one, to rank 0. A secret, if
// there is one, must be the same on every rank.
func (j *Job) Meet(ctx context.Context, secret string) ([]net.Conn, error) {
	meet := j.follow
	if j.Rank == 0 {
		meet = j.lead
	}
	conns, err := meet(ctx, secret)
	if err != nil {
		return nil, err
	}
	return conns, j.Leave()
}

func (j *Job) lead(ctx context.Context, secret string) ([]net.Conn, error) {
	listener, err := j.listen()
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	token := j.name
	if j.store != nil {
		token = rand.Text()
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		invitation := append([]string{token, port}, ownAddresses()...)
		if err := j.store.Put(storeKey, strings.Join(invitation, ",")); err != nil {
			return nil, err
		}
		if err := j.fence(ctx); err != nil {
			return nil, err
		}
	}
	return rollcall.Gather(ctx, listener, token+secret, j.Size)
}

func (j *Job) listen() (listener net.Listener, err error) {
	host := ""
	if j.Local || j.leader == loopback {
		host = loopback
	}
	if j.store != nil {
		return net.Listen("tcp", net.JoinHostPort(host, "0"))
	}
	for _, port := range j.agreedPorts() {
		if listener, err = net.Listen("tcp", net.JoinHostPort(host, port)); err == nil {
			break
		}
	}
	return listener, err
}

// agreedPorts gives the ports that rank 0 tries when it cannot tell the others
// its choice. They lie below the range that the kernel hands out.
func (j *Job) agreedPorts() []string {
	const lowest, span, tries = 20000, 12000, 4
	ports := make([]string, tries)
	for i := range ports {
		ports[i] = strconv.Itoa(lowest + int(crc32.ChecksumIEEE(fmt.Append(nil, i, j.name))%span))
	}
	return ports
}

func (j *Job) follow(ctx context.Context, secret string) ([]net.Conn, error) {
	token, addresses, err := j.findLeader(ctx)
	if err != nil {
		return nil, err
	}
	failures := make([]error, len(addresses))
	for {
		for i, address := range addresses {
			conn, err := rollcall.Call(ctx, address, token+secret, j.Rank)
			if err == nil {
				return []net.Conn{conn}, nil
			}
			if ctx.Err() == nil {
				failures[i] = err
			}
		}
		select {
		case <-time.After(20 * time.Millisecond): // rank 0 may not have started
		case <-ctx.Done():
			return nil, errors.Join(fmt.Errorf("rank %d could not reach rank 0: %w", j.Rank, context.Cause(ctx)), errors.Join(failures...))
		}
	}
}

func (j *Job) findLeader(ctx context.Context) (token string, addresses []string, err error) {
	if j.store == nil {
		for _, port := range j.agreedPorts() {
			addresses = append(addresses, net.JoinHostPort(j.leader, port))
		}
		return j.name, addresses, nil
	}
	if err := j.fence(ctx); err != nil {
		return "", nil, err
	}
	text, err := j.store.Get(storeKey)
	if err != nil {
		return "", nil, err
	}
	invitation := strings.Split(text, ",")
	if len(invitation) < 3 {
		return "", nil, errors.New("rank 0 runs another version of the engine")
	}
	token, port, hosts := invitation[0], invitation[1], invitation[2:]
	if name, _ := os.Hostname(); name == hosts[0] {
		hosts[0] = loopback // a host need not be able to resolve its own name
	}
	for _, host := range hosts {
		addresses = append(addresses, net.JoinHostPort(host, port))
	}
	return token, addresses, nil
}

// fence is the store's fence with a time limit, since a rank that runs some
// other program never arrives.
func (j *Job) fence(ctx context.Context) error {
	done, store := make(chan error, 1), j.store
	go func() { done <- store.Fence() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		j.store = nil // it is still busy, and cannot be closed
		return fmt.Errorf("not all %d ranks of the job started the engine: %w", j.Size, context.Cause(ctx))
	}
}

// ownAddresses gives the host's name, which leads to the network that the site
// prefers, and then its addresses, for when the name does not resolve.
func ownAddresses() []string {
	name, _ := os.Hostname()
	found := []string{name}
	addresses, _ := net.InterfaceAddrs() // the name alone may do
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && len(found) <= maxAddresses {
			found = append(found, network.IP.String())
		}
	}
	return found
}
