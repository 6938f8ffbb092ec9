package git

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
)

func TestOnlyASilentRemoteIsGivenUp(t *testing.T) {
	defer func(log io.Writer, notice, limit time.Duration) {
		notices, firstNotice, silenceLimit = log, notice, limit
	}(notices, firstNotice, silenceLimit)
	var log strings.Builder
	notices, firstNotice, silenceLimit = &log, 10*time.Millisecond, time.Second
	repo := gitrepo.New(t)
	fetch := func(server string) error {
		_, err := Command{Dir: repo.Dir, Remote: "the store"}.Run(t.Context(), "fetch", "--progress", "--upload-pack="+server+" #", ".")
		return err
	}
	if err := fetch("sleep 600"); !errors.Is(err, ErrSilent) || !strings.HasPrefix(log.String(), "still waiting for the store") {
		t.Errorf("got %v, and the log %q", err, &log)
	}
	err := fetch(`for i in $(seq 15); do printf 'remote: Counting objects: %d\r' $i >&2; sleep 0.1; done; echo disk full >&2`)
	if err == nil || !strings.HasPrefix(err.Error(), "git: disk full") {
		t.Errorf("after steady progress, got %v", err)
	}
}
