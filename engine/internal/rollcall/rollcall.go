// Package rollcall connects numbered ranks to one that listens. A caller
// proves that it belongs to the job and says which rank it is, so a stray
// connection, or one from another job, is dropped and disturbs nothing.
package rollcall

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

const (
	// dialLimit moves a caller on from an address that swallows its packets.
	dialLimit = 3 * time.Second
	// greetingLimit is how long either end waits for the other's greeting.
	greetingLimit = 10 * time.Second
)

// greeting is what each end sends. The two proofs differ, so that an echo does
// not pass for an answer.
type greeting struct {
	Proof [sha256.Size]byte
	Rank  uint32
}

func greet(conn io.Writer, side, token string, rank int) error {
	return binary.Write(conn, binary.BigEndian, greeting{sha256.Sum256([]byte(side + token)), uint32(rank)})
}

func hear(conn io.Reader, side, token string) (rank int, err error) {
	var g greeting
	if err := binary.Read(conn, binary.BigEndian, &g); err != nil {
		return 0, fmt.Errorf("no greeting: %w", err)
	}
	want := sha256.Sum256([]byte(side + token))
	if subtle.ConstantTimeCompare(g.Proof[:], want[:]) != 1 {
		return 0, errors.New("it belongs to another job")
	}
	return int(g.Rank), nil
}

// Call connects to a listener that is gathering ranks.
func Call(ctx context.Context, address, token string, rank int) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialLimit}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	err = limited(ctx, conn, func() error {
		if err := greet(conn, "call", token, rank); err != nil {
			return err
		}
		_, err := hear(conn, "answer", token)
		return err
	})
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return conn, nil
}

// Gather accepts one connection from each of so many ranks but rank 0, gives
// them in order, and closes the listener.
func Gather(ctx context.Context, listener net.Listener, token string, ranks int) ([]net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer listener.Close()
	arrivals := make(chan arrival)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go screen(ctx, conn, token, arrivals)
		}
	}()
	conns := make([]net.Conn, ranks)
	for waiting := ranks - 1; waiting > 0; {
		select {
		case a := <-arrivals:
			if a.rank < 1 || a.rank >= ranks || conns[a.rank] != nil || greet(a.conn, "answer", token, a.rank) != nil {
				a.conn.Close()
				continue
			}
			conns[a.rank] = a.conn
			waiting--
		case <-ctx.Done():
			return nil, giveUp(conns, context.Cause(ctx))
		}
	}
	return conns[1:], nil
}

type arrival struct {
	conn net.Conn
	rank int
}

// screen passes a connection on if its greeting is good.
func screen(ctx context.Context, conn net.Conn, token string, arrivals chan<- arrival) {
	a := arrival{conn: conn}
	err := limited(ctx, conn, func() (err error) {
		a.rank, err = hear(conn, "call", token)
		return err
	})
	if err == nil {
		select {
		case arrivals <- a:
			return
		case <-ctx.Done():
		}
	}
	conn.Close()
}

// limited runs an exchange, and closes the connection if that takes too long.
func limited(ctx context.Context, conn net.Conn, exchange func() error) error {
	ctx, cancel := context.WithTimeout(ctx, greetingLimit)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err := exchange()
	if !stop() {
		return context.Cause(ctx)
	}
	return err
}

func giveUp(conns []net.Conn, cause error) error {
	var absent []int
	for rank := 1; rank < len(conns); rank++ {
		if conns[rank] == nil {
			absent = append(absent, rank)
		} else {
			conns[rank].Close()
		}
	}
	if len(absent) == 1 {
		return fmt.Errorf("rank %d did not connect: %w", absent[0], cause)
	}
	return fmt.Errorf("rank %d and %d more did not connect: %w", absent[0], len(absent)-1, cause)
}
