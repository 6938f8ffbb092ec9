package perf

import (
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/catalog"
)

func ownSlack() time.Duration {
	slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	return time.Duration(slack)
}

func TestOnlySlicesOfOneThreadPutTheRuntimeToRest(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// This thread stands for the monitor. A signal is handled before its next system call ends.
	ids, asked, slacks := make(chan int), make(chan bool), make(chan time.Duration)
	defer close(asked)
	go func() {
		runtime.LockOSThread()
		ids <- unix.Gettid()
		for range asked {
			unix.Gettid()
			slacks <- ownSlack()
		}
	}()
	runtimeThreads = []int{unix.Gettid(), <-ids}
	defer func() { runtimeThreads = nil }()
	other := func() time.Duration { asked <- true; return <-slacks }

	usual, own := other(), ownSlack()
	for _, c := range []struct {
		test Test
		want time.Duration
	}{
		{Test{Method: catalog.SlicedMethod}, monitorRest},
		{Test{Method: catalog.SlicedMethod, Threads: 2}, usual},
		{Test{Method: catalog.OneStretchMethod}, usual},
	} {
		wake := c.test.restMonitor()
		during, measuring := other(), ownSlack()
		wake()
		if after := other(); during != c.want || after != usual || measuring != own {
			t.Errorf("%+v: the slack was %v and then %v, and %v on the measuring thread", c.test, during, after, measuring)
		}
	}
}
