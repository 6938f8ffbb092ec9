package group

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
)

// Dial connects to a server, to lead it. A server that is not yet listening is
// tried again until patience runs out. The network is "tcp", or "tcp6".
func Dial(ctx context.Context, network, address string, patience time.Duration, c Config) (*Peer, error) {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		dialer := net.Dialer{Timeout: max(time.Until(deadline), time.Second)}
		conn, err := dialer.DialContext(ctx, network, address)
		if err == nil {
			p, err := Meet(conn, true, c)
			if err != nil {
				return nil, fmt.Errorf("the server at %s: %w", address, err)
			}
			return p, nil
		}
		if errors.As(err, new(*net.DNSError)) || errors.As(err, new(*net.AddrError)) || ctx.Err() != nil {
			return nil, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("no server after %v (%w); start wiregauge-engine there first, with the same -p", patience, err)
		}
		time.Sleep(pause)
	}
}

// maxCallers bounds the connections that are being screened at once.
const maxCallers = 64

// Accept waits for a client, to follow it, and closes the listener. Each
// connection is screened apart from the others, so a silent one holds nobody up;
// refused hears of those that are turned away.
func Accept(ctx context.Context, l net.Listener, c Config, refused func(error)) (*Peer, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer l.Close()
	screened := make(chan caller)
	go listen(ctx, cancel, l, c, screened)
	for {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case who := <-screened:
			if who.err == nil {
				who.err = who.peer.welcome()
			}
			if who.err == nil {
				return who.peer, nil
			}
			who.dismiss()
			refused(fmt.Errorf("turned away %s: %w", who.address, who.err))
		}
	}
}

type caller struct {
	address net.Addr
	peer    *Peer
	err     error
}

func (c caller) dismiss() {
	if c.peer != nil {
		c.peer.Close()
	}
}

func listen(ctx context.Context, fail func(error), l net.Listener, c Config, screened chan<- caller) {
	room := make(chan struct{}, maxCallers)
	for {
		room <- struct{}{}
		conn, err := l.Accept()
		if err != nil {
			fail(err)
			return
		}
		go func() {
			defer func() { <-room }()
			who := caller{address: conn.RemoteAddr()}
			if who.peer, who.err = newPeer(conn, false, c); who.err == nil {
				who.err = who.peer.screen(c.Token)
			}
			select {
			case screened <- who:
			case <-ctx.Done():
				if who.err == nil {
					who.peer.Fail(errors.New("it is serving another client"))
				}
				who.dismiss()
			}
		}()
	}
}
