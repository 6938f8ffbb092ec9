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

// Log gets a line now and then while a remote is slow.
var Log io.Writer = secret.Writer{To: os.Stderr}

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

// listener keeps what git prints on standard error, and signals each write.
type listener struct {
	text  strings.Builder
	spoke chan struct{}
}

func newListener() *listener { return &listener{spoke: make(chan struct{}, 1)} }

func (l *listener) Write(p []byte) (int, error) {
	select {
	case l.spoke <- struct{}{}:
	default:
	}
	return l.text.Write(p)
}

// attend reports a slow remote until done is called. If the command shows its
// progress, the context ends once it has shown none for too long.
func (l *listener) attend(ctx context.Context, remote string, showsProgress bool) (_ context.Context, done func()) {
	ctx, stop := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		began, notice, silence := time.Now(), time.NewTimer(firstNotice), time.NewTimer(silenceLimit)
		for {
			select {
			case <-ctx.Done():
				return
			case <-l.spoke:
				silence.Reset(silenceLimit)
			case <-notice.C:
				fmt.Fprintf(Log, "still waiting for %s after %v\n", remote, time.Since(began).Round(time.Second))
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
