package group

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

var config = Config{Token: "secret", Timeout: time.Minute}

func listener(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func call(t *testing.T, l net.Listener, say string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if _, err := io.WriteString(conn, say); err != nil {
		t.Fatal(err)
	}
	return conn
}

func accept(t *testing.T, l net.Listener) (<-chan *Peer, <-chan error) {
	accepted, refusals := make(chan *Peer, 1), make(chan error, 16)
	go func() {
		p, _ := Accept(t.Context(), l, config, func(err error) { refusals <- err })
		accepted <- p
	}()
	return accepted, refusals
}

func pair(t *testing.T, l net.Listener, accepted <-chan *Peer) (leader, follower *Peer) {
	t.Helper()
	leader, err := Dial(t.Context(), "tcp", l.Addr().String(), time.Minute, config)
	if err != nil {
		t.Fatal(err)
	}
	follower = <-accepted
	t.Cleanup(leader.Close)
	t.Cleanup(follower.Close)
	return leader, follower
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestServerOutlivesStrays(t *testing.T) {
	l := listener(t)
	accepted, refusals := accept(t, l)
	call(t, l, "") // stays silent throughout

	reply, _ := io.ReadAll(call(t, l, "GET / HTTP/1.0\r\n\r\n"))
	if !strings.Contains(string(reply), "serves only a wiregauge-engine client") {
		t.Errorf("a stray was told %q", reply)
	}
	wantError(t, <-refusals, "not a wiregauge-engine")

	call(t, l, "wiregauge-engine 0.9.0 (protocol 0)\n")
	wantError(t, <-refusals, "it is version 0.9.0 (protocol 0) and this end is "+ownVersion)

	call(t, l, string(banner())+"v\x00\x10\x00\x00")
	wantError(t, <-refusals, "malformed message")

	call(t, l, "wire").Close()
	wantError(t, <-refusals, "turned away 127.0.0.1:")

	_, err := Dial(t.Context(), "tcp", l.Addr().String(), time.Minute, Config{Token: "other", Timeout: time.Minute})
	wantError(t, err, "the job token is wrong")
	wantError(t, <-refusals, "the job token is wrong")

	leader, follower := pair(t, l, accepted)
	if leader.Key != follower.Key || leader.Key == [16]byte{} || !leader.SameHost || follower.PeerHost != "127.0.0.1" {
		t.Errorf("leader %+v, follower %+v", leader, follower)
	}
}

func TestClientSaysWhatItReached(t *testing.T) {
	for say, want := range map[string]string{
		"SSH-2.0-Server\r\n":                    "not a wiregauge-engine",
		"wiregauge-engine 9.0.0 (protocol 7)\n": "it is version 9.0.0 (protocol 7)",
	} {
		l := listener(t)
		go func() {
			if conn, err := l.Accept(); err == nil {
				defer conn.Close()
				_, _ = io.WriteString(conn, say)
				_, _ = io.Copy(io.Discard, conn)
			}
		}()
		_, err := Dial(t.Context(), "tcp", l.Addr().String(), time.Minute, config)
		wantError(t, err, want)
	}
	_, err := Dial(t.Context(), "tcp", listener(t).Addr().String(), time.Minute, Config{Timeout: 50 * time.Millisecond})
	wantError(t, err, "did not introduce itself")
}

func TestPeersEnds(t *testing.T) {
	l := listener(t)
	accepted, _ := accept(t, l)
	leader, follower := pair(t, l, accepted)

	large := strings.Repeat("x", maxFrame-2)
	var echoed, got string
	done := make(chan error)
	go func() { done <- follower.Exchange(large, &got) }()
	if err := errors.Join(leader.Exchange(large, &echoed), <-done); err != nil || echoed != large || got != large {
		t.Fatalf("exchanging the largest values: %v", err)
	}
	wantError(t, leader.Send(large+"x"), "past the limit")

	leader.Timeout = 20 * time.Millisecond
	wantError(t, leader.Recv(&got), "said nothing for 20ms")

	follower.Fail(errors.New("the adapter is on fire"))
	follower.Close()
	wantError(t, leader.Lost(), "the peer gave up: the adapter is on fire")
	wantError(t, leader.Await(&got), "the peer went away")
}
