package store

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/engine/record"
)

const db = "git:baselines"

// project makes the current folder a clone, and gives it with its origin.
func cloned(t *testing.T) (clone, origin *gitrepo.Repo) {
	origin = gitrepo.New(t)
	origin.Commit("code")
	clone = origin.Clone(t)
	t.Chdir(clone.Dir)
	return clone, origin
}

func add(ctx context.Context, db string, kind baselines.Kind, reason string) (version int64, err error) {
	err = Writer{Path: db}.write(ctx, func(s *baselines.Store) error {
		e := baselines.Entry{Kind: kind, Author: "a <b>\nc", Reason: reason, Series: []baselines.Series{{
			Key: record.Key{ID: "a", Metric: record.Latency}, Unit: record.Seconds, Samples: []record.Sample{{Value: 1}},
		}}}
		_, err := s.Append(ctx, &e)
		version = e.Version
		return err
	})
	return version, err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func entries(t *testing.T, db string) []*baselines.Entry {
	t.Helper()
	s, err := open(t.Context(), db)
	check(t, err)
	defer s.Close()
	_, err = s.Runs(t.Context()) // loads them
	check(t, err)
	all, err := entriesOf(t.Context(), s)
	check(t, err)
	if s.Exists() != (len(all) > 0) {
		t.Errorf("%d entries, and Exists is %v", len(all), s.Exists())
	}
	return slices.SortedFunc(maps.Values(all), (*baselines.Entry).Compare)
}

func TestEightRacingWritersLoseNothing(t *testing.T) {
	clone, _ := cloned(t)
	before := clone.Fingerprint()
	var writers errgroup.Group
	var told [8]int64
	for i := range told {
		writers.Go(func() (err error) {
			told[i], err = add(t.Context(), db, baselines.Refresh, strconv.Itoa(i))
			return err
		})
	}
	check(t, writers.Wait())
	stored := entries(t, db)
	for _, e := range stored {
		if i, _ := strconv.Atoi(e.Reason); told[i] != e.Version {
			t.Errorf("writer %d was told version %d, and readers see %d", i, told[i], e.Version)
		}
	}
	if len(stored) != len(told) || !maps.Equal(before, clone.Fingerprint()) {
		t.Errorf("%d entries, or the checkout changed", len(stored))
	}
}

func TestLookingChangesNothingAndPruningDeletes(t *testing.T) {
	_, origin := cloned(t)
	check(t, (Writer{Path: db}).Check(t.Context()))
	if got := entries(t, db); len(got) > 0 || origin.Git("branch", "--list", "baselines") != "" {
		t.Fatalf("got %v, or the branch was made", got)
	}
	for _, kind := range []baselines.Kind{baselines.Refresh, baselines.Record} {
		_, err := add(t.Context(), db, kind, "")
		check(t, err)
	}
	check(t, Writer{Path: db}.write(t.Context(), func(s *baselines.Store) error {
		runs, err := s.Runs(t.Context())
		return errors.Join(err, s.DeleteRuns(t.Context(), runs))
	}))
	t.Chdir(t.TempDir())
	if got := entries(t, "git:"+origin.Dir+"#baselines"); len(got) != 1 || got[0].Kind != baselines.Refresh {
		t.Errorf("got %v", got)
	}
}

func TestRefusals(t *testing.T) {
	_, origin := cloned(t)
	origin.Git("config", "receive.hideRefs", "refs/heads/protected")
	before := origin.Git("for-each-ref")
	for db, want := range map[string]string{
		"git:main":                               "the branch holds other files",
		"git:":                                   "names no branch",
		"git:a..b":                               "names no branch",
		"git:upstream#baselines":                 "cannot find the remote upstream",
		"git:./gone#baselines":                   "cannot fetch the store",
		"git:protected":                          "needs permission to push",
		"git:http://ci:secret@127.0.0.1:1/r#one": "holds a password",
	} {
		if _, err := add(t.Context(), db, baselines.Refresh, ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", db, err, want)
		}
	}
	if origin.Git("for-each-ref") != before {
		t.Error("the remote changed")
	}
}

// CI systems keep their token in the checkout's own settings. This server is
// git's, and loses the answer to the first push.
func TestOverHTTPWithTheCheckoutsToken(t *testing.T) {
	clone, origin := cloned(t)
	backend := &cgi.Handler{
		Path: testenv.Need(t, "git", "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + origin.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ci"},
	}
	var pushes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch token := r.Header.Get("Authorization"); {
		case token != "write" && (token != "read" || strings.Contains(r.URL.String(), "receive-pack")):
			http.Error(w, "no", http.StatusForbidden)
		case strings.HasSuffix(r.URL.Path, "receive-pack") && pushes.Add(1) == 1:
			backend.ServeHTTP(httptest.NewRecorder(), r)
			http.Error(w, "lost", http.StatusBadGateway)
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	clone.Git("remote", "set-url", "origin", server.URL+"/.git")
	if _, err := open(t.Context(), db); err == nil {
		t.Error("a store that cannot be fetched was taken for an empty one")
	}
	header := "http." + server.URL + "/.extraheader"
	clone.Git("config", header, "Authorization: write")
	_, err := add(t.Context(), db, baselines.Refresh, "once")
	check(t, err)
	clone.Git("config", header, "Authorization: read")
	if got := entries(t, db); len(got) != 1 || pushes.Load() != 1 {
		t.Errorf("%d entries after %d pushes", len(got), pushes.Load())
	}
	if err := (Writer{Path: db}).Check(t.Context()); !errors.Is(err, baselines.ErrReadOnly) {
		t.Errorf("with a token that only reads: %v", err)
	}
}
