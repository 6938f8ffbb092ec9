package ci_test

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
)

// private serves a repository with git's own server, and gives its address. Of the
// credentials of the stand-in for Jenkins, reader may fetch, and writer may also push.
func private(t *testing.T, repo *gitrepo.Repo) string {
	backend := &cgi.Handler{
		Path: testenv.Need(t, "git", "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=jenkins"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		if password != "secret-of-writer" && (password != "secret-of-reader" || strings.Contains(r.URL.String(), "receive-pack")) {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/.git"
}

// TestInstalledJenkinsfilesWithAPrivateStore runs in a project that has neither the
// scripts nor wiregauge's source. Its store is a branch of its private repository.
func TestInstalledJenkinsfilesWithAPrivateStore(t *testing.T) {
	prefix, p := t.TempDir(), newProject(t)
	expect(t, testenv.Run(t, testenv.Root(), []string{"PREFIX=" + prefix, "BIN=" + filepath.Dir(testenv.Bin(t, "wiregauge"))}, "ci/packaging/install.sh"), 0)
	address := private(t, p.Repo)
	build := func(name, refspec, env string) testenv.Outcome {
		// One launch is enough for a baseline that keeps its build.
		const flags = ".sh --suite perf.yaml --candidate ."
		text := strings.NewReplacer("test_jenkins.sh", "test_jenkins"+flags+" --no-explain", "refresh_baselines.sh", "refresh_baselines"+flags+" --budget 1ms").
			Replace(read(prefix + "/share/wiregauge/ci/" + name))
		file := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		agent := p.Fetch(t, refspec)
		agent.Git("remote", "set-url", "origin", address)
		return pipeline(t, agent.Dir, file, append(strings.Fields(env),
			"PATH="+prefix+"/bin:"+os.Getenv("PATH"), "BUILD_NUMBER=3", "WIREGAUGE_DB=git:baselines"))
	}
	const main = "+main:refs/remotes/origin/main"
	expect(t, build("Jenkinsfile.baseline", main, "CHECKOUT_CREDENTIAL=writer GIT_BRANCH=origin/main REASON=first"), 0)

	const credentials = "CHECKOUT_CREDENTIAL=reader WIREGAUGE_PUSH_CREDENTIAL=writer "
	out := build("Jenkinsfile", main, credentials+"BRANCH_NAME=main")
	expect(t, out, 0, "agent: wiregauge\n")
	if log := p.Git("log", "--format=%s", "baselines"); !strings.Contains(log, "record") {
		t.Errorf("the store has no recorded run, after %v:\n%s", out, log)
	}

	// The pull request's benchmark crashes if it has a credential.
	p.Git("checkout", "-q", "pull")
	p.Replace("send", `echo "copies: $((10`, `[ -z "$GIT_ASKPASS$GIT_PASSWORD" ] && echo "copies: $((20`)
	p.Commit("Copy twice")
	out = build("Jenkinsfile", "+pull:refs/remotes/origin/PR-7", credentials+"BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_TARGET=main")
	expect(t, out, 1, "100%", "the baseline's kept build", "--db git:baselines", "junit: 1 cases, 1 failed")
	if said := out.String(); strings.Contains(said, "lent: writer") || strings.Contains(said, "could not be fetched") {
		t.Errorf("want only the checkout's credential, and no complaint about the target, got %v", out)
	}
}
