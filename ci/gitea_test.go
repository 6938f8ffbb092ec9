package ci_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
)

// gitea is a real server on loopback, with the user team.
type gitea struct {
	t          *testing.T
	url, token string
	runner     http.Header // the credentials of a runner, once one is registered
}

func startGitea(t *testing.T) gitea {
	program := testenv.Need(t, "gitea", "gitea from conda-forge")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	g := gitea{t: t, url: "http://" + free.Addr().String()}
	home, err := os.MkdirTemp("", "gitea") // not in t.TempDir, which only we may enter
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	settings := fmt.Sprintf("[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = %d\nROOT_URL = %s/\nDISABLE_SSH = true\nOFFLINE_MODE = true\n"+
		"[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = MEMORY\n[security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false\n[log]\nLEVEL = error\n",
		free.Addr().(*net.TCPAddr).Port, g.url)
	if err := os.WriteFile(filepath.Join(home, "app.ini"), []byte(settings), 0o644); err != nil {
		t.Fatal(err)
	}
	process := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() == 0 { // Gitea refuses to run as root
		process.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
		expect(t, testenv.Run(t, home, nil, "chown", "-R", "65534:65534", "."), 0)
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"--work-path", home, "--config", home + "/app.ini"}, args...)...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = home, []string{"HOME=" + home, "USER=gitea", "PATH=" + os.Getenv("PATH")}, process
		return cmd
	}
	var said []byte
	for _, args := range []string{"migrate", "admin user create --username team --email team@example.com --random-password --must-change-password=false --access-token"} {
		if said, err = command(strings.Fields(args)...).CombinedOutput(); err != nil {
			t.Fatalf("gitea %s: %v\n%s", args, err, said)
		}
	}
	g.token = regexp.MustCompile(`[0-9a-f]{40}`).FindString(string(said))
	server := command("web")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the test's end kills it
	eventually(t, "Gitea answers", func() bool {
		response, err := http.Get(g.url + "/api/healthz")
		return err == nil && response.Body.Close() == nil
	})
	return g
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until " + what)
		}
	}
}

// call asks the API, and posts if there is a body.
func call[T any](g gitea, path, body string) T {
	g.t.Helper()
	return ask[T](g, "/api/v1"+path, body, http.Header{"Authorization": {"token " + g.token}})
}

// asRunner makes a call of the protocol that Gitea speaks with its runners.
func asRunner[T any](g gitea, procedure, body string) T {
	g.t.Helper()
	return ask[T](g, "/api/actions/runner.v1.RunnerService/"+procedure, body, g.runner)
}

func ask[T any](g gitea, path, body string, credentials http.Header) (reply T) {
	g.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(g.t.Context(), method, g.url+path, strings.NewReader(body))
	if err != nil {
		g.t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	maps.Copy(req.Header, credentials)
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		g.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest || json.Unmarshal(text, &reply) != nil {
		g.t.Fatalf("%s: %s: %s", path, response.Status, text)
	}
	return reply
}

type giteaComment struct {
	ID   int
	Body string
}

func (g *gitea) registerRunner() {
	invitation := call[struct{ Token string }](*g, "/repos/team/frame/actions/runners/registration-token", "{}").Token
	runner := asRunner[struct{ Runner struct{ UUID, Token string } }](*g, "Register",
		fmt.Sprintf(`{"name": "test", "version": "v0.2.13", "labels": ["wiregauge"], "token": %q}`, invitation)).Runner
	g.runner = http.Header{"X-Runner-Uuid": {runner.UUID}, "X-Runner-Token": {runner.Token}}
}

// task is a job as Gitea hands it to a runner.
type task struct {
	ID      string
	Secrets map[string]string
	Context map[string]json.RawMessage
}

func (k task) value(name string) (text string) {
	_ = json.Unmarshal(k.Context[name], &text) // what is absent is empty, as in a workflow
	return text
}

// runJob does the work of Gitea's runner, on an empty machine: it takes the
// next job with its variables and its token, has act run it, and reports how it
// ended. It gives the state of the job's commit, and the one comment.
func (g gitea) runJob(code int) (state string, comment giteaComment) {
	t := g.t
	t.Helper()
	var job task
	eventually(t, "Gitea has a job", func() bool {
		job = asRunner[struct{ Task task }](g, "FetchTask", "{}").Task
		return job.ID != ""
	})
	runner := gitrepo.New(t)
	runner.Git("remote", "add", "origin", g.url+"/team/frame.git")
	runner.Git("fetch", "--quiet", "origin", "+"+job.value("ref")+":refs/remotes/pull/1/head", allBranches)
	runner.Git("checkout", "--quiet", "--detach", job.value("sha"))
	flags := []string{"--env", "GITEA_ACTIONS=true", "--insecure-secrets"} // a leak is to show
	for name, secret := range job.Secrets {
		flags = append(flags, "--secret", name+"="+secret)
	}
	for name := range strings.FieldsSeq("ref repository server_url api_url run_id run_number") {
		flags = append(flags, "--env", "GITHUB_"+strings.ToUpper(name)+"="+strings.TrimSuffix(job.value(name), "/"))
	}
	out := act(t, runner, ".gitea/workflows", job.value("event_name"), string(job.Context["event"]), flags...)
	asRunner[struct{}](g, "UpdateTask", fmt.Sprintf(`{"state": {"id": %q, "result": %q}}`,
		job.ID, map[bool]string{true: "RESULT_SUCCESS", false: "RESULT_FAILURE"}[out.Code == 0]))

	comments := call[[]giteaComment](g, "/repos/team/frame/issues/1/comments", "")
	if said := out.String(); out.Code != code || len(comments) != 1 || strings.Contains(said, job.value("token")) || strings.Contains(said, "publishing failed") {
		t.Fatalf("want exit %d, one comment and no token; got %+v after %v", code, comments, out)
	}
	return call[struct{ State string }](g, "/repos/team/frame/commits/"+job.value("sha")+"/status", "").State, comments[0]
}

// TestPullRequestOnGitea goes from a project with no gate to a slowdown that is
// caught, repeated by its author and waived, doing what wiregauge prints.
func TestPullRequestOnGitea(t *testing.T) {
	onPath(t)
	author := gitrepo.Frame(t)
	g := startGitea(t)
	call[struct{}](g, "/user/repos", `{"name": "frame"}`)
	g.registerRunner()
	author.Git("remote", "add", "origin", strings.Replace(g.url, "://", "://team:"+g.token+"@", 1)+"/team/frame.git")
	author.Git("rm", "--quiet", "perf.yaml")
	expect(t, testenv.Run(t, author.Dir, nil, "wiregauge", "init", "--ci", "gitea"), 0)
	author.Commit("Add a performance gate")
	author.Git("checkout", "-qb", "slow")
	author.SlowDown(400)
	slow := author.Commit("Checksum five times")
	author.Git("push", "--quiet", "origin", "main", "slow")
	eventually(t, "Gitea knows the branches", func() bool { return len(call[[]struct{}](g, "/repos/team/frame/branches", "")) == 2 })
	call[struct{}](g, "/repos/team/frame/pulls", `{"title": "A stronger checksum", "base": "main", "head": "slow"}`)

	state, red := g.runJob(1)
	again := againLine.FindString(red.Body)
	waiver := waiverLine.FindString(red.Body)
	if state != "failure" || again == "" || waiver == "" {
		t.Fatalf("the commit's state is %q; the comment needs a command to repeat the run, and a waiver:\n%s", state, red.Body)
	}
	reports := t.TempDir()
	expect(t, testenv.Run(t, author.Dir, nil, "sh", "-c", again+" --out "+reports), 1)

	// On a busy machine, the next run can read slower than this one allows for,
	// so the waiver's size is made ten times as large.
	waiver = strings.Replace(waiver, "% --", "0% --", 1)
	author.Commit("Accept the cost\n\n" + waiver + " one pass missed swapped bytes, see #1 and @team")
	author.Git("push", "--quiet", "origin", "slow")
	state, green := g.runJob(0)
	if state != "success" || green.ID != red.ID || !strings.Contains(green.Body, "swapped bytes") {
		t.Errorf("the commit's state is %q, and comment %d became %d", state, red.ID, green.ID)
	}

	// A CI system outside Gitea names the pull request, and has to mark the commit itself.
	expect(t, testenv.Run(t, author.Dir, []string{"GITEA_TOKEN=" + g.token}, "wiregauge", "publish", "--strict",
		"--status", "--name", "outside", "--out", reports, "--pull-request", g.url+"/team/frame/pulls/1"), 0, "Commented")
	marks := call[[]struct{ Context, Status string }](g, "/repos/team/frame/statuses/"+slow, "")
	if !slices.Contains(marks, struct{ Context, Status string }{"outside", "failure"}) {
		t.Errorf("the slow commit's checks are %+v", marks)
	}
}
