package publish

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func init() { firstPause = time.Millisecond }

func (s *standIn) post(t *testing.T, r Report, opt Options) (string, error) {
	t.Helper()
	t.Setenv("WIREGAUGE_TOKEN", token+"\n")
	to, err := AtPage(s.page(), "")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
	defer cancel()
	return Post(ctx, to, r, opt)
}

// expectOne posts a report, and checks that ours is the only comment and holds a text.
func (s *standIn) expectOne(t *testing.T, r Report, want string) {
	t.Helper()
	did, err := s.post(t, r, Options{Name: "wiregauge"})
	if ours := s.ours(); err != nil || len(ours) != 1 || !strings.Contains(ours[0], want) {
		t.Fatalf("%q, %v: want one comment with %q, got %.300q", did, err, want, ours)
	}
}

func TestOneCommentAmongMany(t *testing.T) {
	for _, kind := range []Server{GitHub, GitLab} {
		s := newStandIn(t, kind)
		copied := marker("wiregauge").body(kind, Report{Summary: "somebody's copy"})
		s.add("person", copied)
		chatter := func() {
			for range 150 {
				s.add("person", "Looks good")
			}
		}
		chatter()
		s.expectOne(t, Report{Summary: "red", Commit: "1111111"}, "red")
		chatter()
		s.add("bot", s.ours()[0]) // from a job that raced with that one
		s.expectOne(t, Report{Summary: "green " + token, Commit: s.head}, "green [token]")
		s.expectOne(t, Report{Summary: "red, and late", Commit: "1111111"}, "green")
		if s.notes[0].body != copied {
			t.Errorf("%s: a person's comment was changed to %q", kind, s.notes[0].body)
		}

		_, err := s.post(t, Report{Summary: "another job", Commit: s.head, ExitCode: result.ExitFailed}, Options{Name: "arm64", Status: true})
		red := map[Server]string{GitHub: "failure", GitLab: "failed"}[kind]
		if err != nil || len(s.ours()) != 2 || len(s.statuses) != 1 || s.statuses[0]["state"] != red || s.statuses[0]["sha"] != s.head {
			t.Errorf("%s: %v; comments %q, statuses %v", kind, err, s.ours(), s.statuses)
		}
	}
}

func TestLateJobThatCannotLearnTheHead(t *testing.T) {
	s := newStandIn(t, GitHub)
	s.expectOne(t, Report{Summary: "red", Commit: s.head}, "red")
	late, opt := Report{Summary: "green", Commit: "1111111"}, Options{Name: "wiregauge"}
	s.refuseAt("/pulls/", http.StatusBadGateway)
	if did, err := s.post(t, late, opt); err == nil || !strings.Contains(s.ours()[0], "red") {
		t.Errorf("%q, %v; the comment is %q", did, err, s.ours())
	}
	s.refuseAt("/pulls/", http.StatusForbidden)
	if did, err := s.post(t, late, opt); err != nil || !strings.Contains(did, "needs read access") {
		t.Errorf("%q, %v", did, err)
	}
}

func TestTroubleThatPasses(t *testing.T) {
	for name, trouble := range map[string]func(w http.ResponseWriter, r *http.Request, serve http.Handler){
		"a gateway that loses the answer": func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			serve.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		},
		"a dropped connection": func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
		"a rate limit": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Retry-After", "0")
			refuse(w, http.StatusForbidden, "You have exceeded a secondary rate limit")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandIn(t, GitHub)
			seen := make(map[string]bool)
			s.trouble = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
				if key := r.Method + r.URL.Path; !seen[key] {
					seen[key] = true
					trouble(w, r, serve)
					return
				}
				serve.ServeHTTP(w, r)
			}
			s.expectOne(t, Report{Summary: "first"}, "first")
			s.expectOne(t, Report{Summary: "second"}, "second")
		})
	}
}

func TestTroubleThatLasts(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token went to another server") }))
	defer elsewhere.Close()
	for want, answer := range map[string]http.HandlerFunc{
		"job for a fork": func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusForbidden, "no, "+token) },
		"503":            func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"like the API":   func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in") },
		"redirects": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		},
		"no time to wait": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Ratelimit-Remaining", "0")
			w.Header().Set("X-Ratelimit-Reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
			refuse(w, http.StatusForbidden, "API rate limit exceeded")
		},
	} {
		s := newStandIn(t, GitLab)
		s.trouble = func(w http.ResponseWriter, r *http.Request, _ http.Handler) { answer(w, r) }
		did, err := s.post(t, Report{Summary: "red"}, Options{Name: "wiregauge"})
		if said := fmt.Sprint(err); did != "" || !strings.Contains(said, want) || strings.Contains(said, token) {
			t.Errorf("got %q, %v; want %q", did, err, want)
		}
	}
}

func TestTextThatAServerWouldRefuseOrObey(t *testing.T) {
	long := Report{Summary: "Verdict\n\n<details>\n\n````text\n```\n" + strings.Repeat("one more line\n", 9000)}
	newStandIn(t, GitHub).expectOne(t, long, "one more line\n````\n</details>\n\nThe rest did not fit")
	newStandIn(t, GitLab).expectOne(t, Report{Summary: "/approve\n\r/merge\n"}, "\n /approve\n /merge\n")
}

func TestPages(t *testing.T) {
	for given, want := range map[string]Destination{
		"https://github.com/o/r/pull/7/files":                        {GitHub, "https://api.github.com", "o/r", "7", ""},
		"https://me:pw@git.example.com/o/r.git/pull/7":               {GitHub, "https://git.example.com/api/v3", "o/r", "7", ""},
		"http://example.com:3000/git/o/r/pulls/7#comment":            {Gitea, "http://example.com:3000/git/api/v1", "o/r", "7", ""},
		"https://example.com/g/sub/r/-/merge_requests/7":             {GitLab, "https://example.com/api/v4", "g/sub/r", "7", ""},
		"https://h/lab/g/r/-/merge_requests/7 https://h/lab/api/v4/": {GitLab, "https://h/lab/api/v4", "g/r", "7", ""},
		"https://github.com/o/r/issues/7":                            {},
		"7":                                                          {},
	} {
		page, api, _ := strings.Cut(given, " ")
		if got, err := AtPage(page, api); got != want || (err != nil) != (want == Destination{}) {
			t.Errorf("%s: got %#v, %v", given, got, err)
		}
	}
}

func TestServerOfARepositorysAddress(t *testing.T) {
	gitrepo.Isolate(t)
	t.Setenv("BUILDKITE_PIPELINE_PROVIDER", "github")
	for _, address := range []string{"git@github.com:o/r.git", "ssh://git@github.com:22/o/r", "https://me:pw@github.com/o/r.git"} {
		t.Setenv("BUILDKITE_REPO", address)
		if got, err := OfJob("7", ""); got != (Destination{GitHub, "https://api.github.com", "o/r", "7", ""}) {
			t.Errorf("%s: got %#v, %v", address, got, err)
		}
	}
}

// TestCommand runs the program as CI systems do.
func TestCommand(t *testing.T) {
	job := gitrepo.New(t)
	hub, lab := newStandIn(t, GitHub), newStandIn(t, GitLab)
	run := func(env string, code int, says string, args ...string) {
		t.Helper()
		out := testenv.Run(t, job.Dir, strings.Fields(env), append([]string{testenv.Bin(t, "wiregauge"), "publish"}, args...)...)
		if out.Code != code || !strings.Contains(out.String(), says) || strings.Contains(out.String(), token) {
			t.Fatalf("%s: want exit %d and %q, got %v", env, code, says, out)
		}
	}
	actions := "GITHUB_ACTIONS=true GITHUB_REPOSITORY=team/frame GITHUB_API_URL=" + hub.URL + "/api/v3 GITHUB_TOKEN=" + token
	pull := actions + " GITHUB_REF=refs/pull/7/merge"
	job.Write("wiregauge-out/summary.md", "It is slower")
	job.Write("wiregauge-out/results.json", `{"schema": 1, "cases": [], "source": {"pull_request": "7"}}`)

	run("", 2, "--pull-request URL")
	run(pull+" GITHUB_TOKEN=", 0, "no token")
	run(pull+" WIREGAUGE_TOKEN=$(WIREGAUGE_TOKEN) GITHUB_TOKEN=$(System.AccessToken) GH_TOKEN=${BOT}", 0, "no token")
	run(pull+" GITHUB_TOKEN= GITHUB_API_URL=", 0, "does not name the pull request's server")
	run(pull+" GITHUB_TOKEN=wrong", 3, "401", "--strict")

	// The job that posts for a fork believes the report only if the pull request has that commit.
	afterwards := actions + " GITHUB_EVENT_NAME=workflow_run GITHUB_REF=refs/heads/main GITHUB_EVENT_PATH=event.json"
	job.Write("event.json", `{"workflow_run": {"head_sha": "bbbb"}}`)
	run(afterwards, 0, "not the head of pull request 7")
	job.Write("event.json", `{"workflow_run": {"head_sha": "`+hub.head+`"}}`)
	run(afterwards, 0, "Commented on")
	hub.head = "ccccccc"
	run(pull, 0, "Updated")
	run("BUILD_NUMBER=3 CHANGE_ID=7 CHANGE_URL="+hub.page()+" GH_TOKEN="+token, 0, "Updated")
	run("GITLAB_CI=true CI_API_V4_URL="+lab.URL+"/api/v4 CI_PROJECT_ID=fork CI_MERGE_REQUEST_PROJECT_ID=team/frame CI_MERGE_REQUEST_IID=7 GITLAB_TOKEN="+token, 0, "Commented on")

	job.Write("wiregauge-out/results.json", `{"schema": 1, "cases": []}`)
	run(actions+" GITHUB_REF=refs/heads/main", 0, "not for a pull request")

	summary := filepath.Join(job.Dir, "wiregauge-out", "summary.md")
	if err := errors.Join(os.Remove(summary), os.Symlink("../event.json", summary)); err != nil {
		t.Fatal(err)
	}
	run(pull, 2, "not a plain file")
	if ours := hub.ours(); len(ours) != 1 || !strings.Contains(ours[0], "no verdict") {
		t.Errorf("without a report, the comments are %q", ours)
	}
}
