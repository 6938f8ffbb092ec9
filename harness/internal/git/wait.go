package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

// notices gets a line now and then while a remote is slow.
var notices io.Writer = secret.Writer{To: os.Stderr}

// ErrSilent is the error of a command that was stopped because its remote hung.
var ErrSilent = errors.New("no answer")

// These are variables so that a test need not wait for them.
var (
	firstNotice = 3 * time.Second
	// silenceLimit bounds the time without progress, and not the whole, so that
	// a large transfer over a slow link still works.
	silenceLimit = time.Minute
)

const laterNotices = 30 * time.Second

// stderrWatcher keeps what git prints on standard error, and signals each write.
type stderrWatcher struct {
	text  strings.Builder
	wrote chan struct{}
}

func newStderrWatcher() *stderrWatcher { return &stderrWatcher{wrote: make(chan struct{}, 1)} }

func (w *stderrWatcher) Write(p []byte) (int, error) {
	select {
	case w.wrote <- struct{}{}:
	default:
	}
	return w.text.Write(p)
}

// watchRemote reports a slow remote until done is called. If the command shows its
// progress, the context ends once it has shown none for too long.
func (w *stderrWatcher) watchRemote(ctx context.Context, remote string, showsProgress bool) (_ context.Context, done func()) {
	ctx, stop := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		began, notice, silence := time.Now(), time.NewTimer(firstNotice), time.NewTimer(silenceLimit)
		for {
			select {
			case <-ctx.Done():
				return
			case <-w.wrote:
				silence.Reset(silenceLimit)
			case <-notice.C:
				fmt.Fprintf(notices, "still waiting for %s after %v\n", remote, time.Since(began).Round(time.Second))
				notice.Reset(laterNotices)
			case <-silence.C:
				if showsProgress {
					stop(fmt.Errorf("%w for %v; check the network and the server", ErrSilent, silenceLimit))
				}
			}
		}
	}()
	return ctx, func() {
		stop(nil)
		<-ended
	}
}
