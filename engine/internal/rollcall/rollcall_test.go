package rollcall

import (
	"context"
	"net"
	"strings"
	"testing"
)

type gathered struct {
	conns []net.Conn
	err   error
}

func gather(ctx context.Context, t *testing.T, ranks int) (address string, result <-chan gathered) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan gathered, 1)
	go func() {
		conns, err := Gather(ctx, listener, "job", ranks)
		done <- gathered{conns, err}
	}()
	return listener.Addr().String(), done
}

func TestOnlyTheJobsRanksGetIn(t *testing.T) {
	address, result := gather(t.Context(), t, 3)
	silent, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for _, call := range []struct {
		token    string
		rank     int
		admitted bool
	}{
		{"another job", 1, false}, {"job", 0, false}, {"job", 3, false},
		{"job", 2, true}, {"job", 2, false}, {"job", 1, true},
	} {
		conn, err := Call(t.Context(), address, call.token, call.rank)
		if (err == nil) != call.admitted {
			t.Fatalf("%+v: %v", call, err)
		}
		if err == nil {
			defer conn.Close()
		}
	}
	if got := <-result; got.err != nil || len(got.conns) != 2 {
		t.Errorf("gathered %+v", got)
	}
}

func TestAnAbsentRankIsNamed(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	address, result := gather(ctx, t, 3)
	conn, err := Call(ctx, address, "job", 1)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	giveUp()
	if got := <-result; got.err == nil || !strings.Contains(got.err.Error(), "rank 2 did not connect") {
		t.Errorf("gathered %+v", got)
	}
}
