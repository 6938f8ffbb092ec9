package source

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
)

// privateServer serves a repository under any name, and one LFS object, to those
// who know the password. It gives its address with that password in it.
func privateServer(t *testing.T, repo *gitrepo.Repo, data string) string {
	backend := &cgi.Handler{
		Path: testenv.Need(t, "git", "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/data":
			fmt.Fprint(w, data)
		case password != "hunter2":
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/objects/batch"):
			w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
			fmt.Fprintf(w, `{"objects": [{"oid": "%x", "size": %d, "authenticated": true, "actions": {"download": {"href": "http://%s/data"}}}]}`,
				sha256.Sum256([]byte(data)), len(data), r.Host)
		default:
			http.StripPrefix("/library", backend).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "//", "//ci:hunter2@", 1)
}

func TestPrivateSubmodulesLeaveNoPassword(t *testing.T) {
	testenv.Need(t, "git-lfs", "git-lfs")
	const data = "table\n"
	library, repo := gitrepo.New(t), gitrepo.New(t)
	library.Write(".gitattributes", "*.bin filter=lfs -text\n")
	library.Write("table.bin", fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", sha256.Sum256([]byte(data)), len(data)))
	wanted := library.Commit("Start")
	repo.Git("remote", "add", "origin", privateServer(t, library, data)+"/project")
	// The checkout has dropped one submodule, and leaves the other to the build.
	for _, name := range []string{"dropped", "empty"} {
		repo.Git("config", "--file=.gitmodules", "submodule."+name+".path", name)
		repo.Git("config", "--file=.gitmodules", "submodule."+name+".url", "../library")
		repo.Git("update-index", "--add", "--cacheinfo", "160000,"+wanted+","+name)
	}
	repo.Git("add", ".gitmodules")
	repo.Git("commit", "--quiet", "-m", "Start")
	repo.Git("update-index", "--force-remove", "dropped")

	copied := &Copy{Dir: filepath.Join(t.TempDir(), "copy")}
	if err := (&Repo{Root: repo.Dir}).CopyCommit(t.Context(), "HEAD", copied); err != nil {
		t.Fatal(err)
	}
	out := testenv.Run(t, copied.Dir, copied.Environ(), "sh", "-ec", `
		git submodule -q update --init empty
		git -C empty lfs install --local >/dev/null
		git -C empty lfs pull >/dev/null
		cat dropped/table.bin empty/table.bin
		! grep -r hunter2 .`)
	if out.Code != 0 || out.Stdout != data+data {
		t.Error(out)
	}
}
