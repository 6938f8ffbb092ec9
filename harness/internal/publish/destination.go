package publish

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/source"
)

// Server is a kind of server that holds pull requests.
type Server string

// The servers.
const (
	GitHub Server = "GitHub"
	GitLab Server = "GitLab"
	Gitea  Server = "Gitea"
)

// Destination is a pull request, and the way to its server.
type Destination struct {
	Server Server
	API    string // the root of the server's API
	Repo   string // owner/name, or a GitLab project's path or id
	Number string // "" in a build that is not for a pull request
	// Head is set where the report comes from a job that is not trusted. It is
	// the commit that the server says that job ran on.
	Head string
}

func (d Destination) String() string {
	return fmt.Sprintf("pull request %s of %s on %s", d.Number, d.Repo, d.Server)
}

// pullPages tell the servers apart by the path of a pull request's page. The
// groups are the server's own subfolder, the repository and the number.
var pullPages = []struct {
	server Server
	path   lazy.Regexp
	api    string
}{
	{GitLab, lazy.Compile(`^()/(.+?)(?:/-)?/merge_requests/(\d+)(?:/|$)`), "/api/v4"},
	{GitHub, lazy.Compile(`^()/([^/]+/[^/]+?)(?:\.git)?/pull/(\d+)(?:/|$)`), "/api/v3"},
	{Gitea, lazy.Compile(`^(.*)/([^/]+/[^/]+?)(?:\.git)?/pulls/(\d+)(?:/|$)`), "/api/v1"},
}

// AtPage reads the address of a pull request's page. api, if given, is the root
// of its server's API. No error repeats an address, which may hold a password.
func AtPage(page, api string) (Destination, error) {
	u, err := webAddress(page)
	if err != nil {
		return Destination{}, err
	}
	for _, form := range pullPages {
		m := form.path().FindStringSubmatch(u.Path)
		if m == nil {
			continue
		}
		d := Destination{Server: form.server, API: u.Scheme + "://" + u.Host + m[1] + form.api, Repo: m[2], Number: m[3]}
		if host := strings.TrimPrefix(u.Host, "www."); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
			d.API = "https://api." + host
		}
		// A GitLab in a subfolder cannot be told from a group but by its API's address.
		if root, err := webAddress(api); err == nil && d.Server == GitLab {
			subfolder := strings.TrimSuffix(strings.TrimSuffix(root.Path, "/"), form.api)
			d.Repo = strings.TrimPrefix(strings.TrimPrefix("/"+d.Repo, subfolder+"/"), "/")
		}
		return d.withAPI(api)
	}
	return Destination{}, errors.New("it is not a pull request's page, which ends in /pull/7 on GitHub, /-/merge_requests/7 on GitLab and /pulls/7 on Gitea")
}

// errNoServer is what OfJob gives where CI does not say where the pull request is.
var errNoServer = errors.New("CI does not name the pull request's server; give its page with --pull-request URL")

// OfJob reads the CI system's environment. number is the pull request that the
// job builds, if any. Nothing here comes from a report, which a pull request
// may have written, and which must not choose where the token goes.
func OfJob(number, api string) (Destination, error) {
	switch page := source.Env("CHANGE_URL", "ghprbPullLink"); {
	case source.Env("GITHUB_REPOSITORY") != "":
		// There is no default address: another server's token must not go to github.com.
		d := Destination{GitHub, source.Env("GITHUB_API_URL"), source.Env("GITHUB_REPOSITORY"), number, triggeringCommit()}
		if source.Env("GITEA_ACTIONS", "FORGEJO_ACTIONS") != "" || strings.HasSuffix(strings.TrimSuffix(cmp.Or(api, d.API), "/"), "/api/v1") {
			d.Server, d.API = Gitea, cmp.Or(d.API, strings.TrimSuffix(source.Env("GITHUB_SERVER_URL"), "/")+"/api/v1")
		}
		if d.API == "" && api == "" {
			return Destination{}, errNoServer
		}
		return d.withAPI(api)
	case source.Env("CI_MERGE_REQUEST_IID") != "":
		// In a fork's pipeline CI_PROJECT_ID is the fork, where the merge request is not.
		project := source.Env("CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID", "CI_PROJECT_PATH")
		return Destination{Server: GitLab, API: cmp.Or(source.Env("CI_API_V4_URL"), source.Env("CI_SERVER_URL")+"/api/v4"), Repo: project, Number: source.Env("CI_MERGE_REQUEST_IID")}.withAPI(api)
	case page != "":
		return AtPage(page, api)
	}
	// Azure Pipelines and Buildkite name the repository, and who hosts it.
	repo := cloneAddress().FindStringSubmatch(source.Env("BUILD_REPOSITORY_URI", "BUILDKITE_REPO"))
	switch host := strings.ToLower(source.Env("BUILD_REPOSITORY_PROVIDER", "BUILDKITE_PIPELINE_PROVIDER")); {
	case repo == nil:
	case strings.HasPrefix(host, "github"):
		return AtPage("https://"+cmp.Or(repo[1], repo[2])+"/"+repo[3]+"/pull/"+number, api)
	case strings.HasPrefix(host, "gitlab"):
		return AtPage("https://"+cmp.Or(repo[1], repo[2])+"/"+repo[3]+"/-/merge_requests/"+number, api)
	}
	return Destination{}, errNoServer
}

// cloneAddress matches a repository's address. Its groups are the host, over
// HTTP or else over SSH, and the path.
var cloneAddress = lazy.Compile(`^(?:https?://(?:[^/]*@)?([^/]+)/|(?:ssh://)?[^@/]+@([^:/]+)(?::\d+/|[:/]))(.+?)(?:\.git)?/?$`)

// triggeringCommit gives the commit of the job whose end started this one on GitHub, or "".
func triggeringCommit() string {
	if source.Env("GITHUB_EVENT_NAME") != "workflow_run" {
		return ""
	}
	var event struct {
		Run struct {
			Head string `json:"head_sha"`
		} `json:"workflow_run"`
	}
	text, _ := os.ReadFile(source.Env("GITHUB_EVENT_PATH"))
	_ = json.Unmarshal(text, &event) // an unknown commit matches no pull request
	return cmp.Or(event.Run.Head, "unknown")
}

func (d Destination) withAPI(api string) (Destination, error) {
	u, err := webAddress(cmp.Or(api, d.API))
	if err != nil {
		return Destination{}, fmt.Errorf("the API's address: %w", err)
	}
	d.API = u.Scheme + "://" + u.Host + strings.TrimSuffix(u.EscapedPath(), "/")
	return d, nil
}

func webAddress(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it must start with https:// and a host")
	}
	return u, nil
}

// tokenVariables lists where a server's token is looked for. A token that is
// named for one kind of server is never sent to another.
func (d Destination) tokenVariables() []string {
	switch own := source.Env("GITHUB_API_URL", "GITHUB_SERVER_URL"); {
	case d.Server == GitHub:
		return []string{"WIREGAUGE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"}
	case d.Server == GitLab:
		return []string{"WIREGAUGE_TOKEN", "GITLAB_TOKEN"}
	case own != "" && strings.HasPrefix(d.API+"/", strings.TrimSuffix(own, "/")+"/"):
		// Gitea's own jobs get their token under GitHub's name.
		return []string{"WIREGAUGE_TOKEN", "GITEA_TOKEN", "GITHUB_TOKEN"}
	}
	return []string{"WIREGAUGE_TOKEN", "GITEA_TOKEN"}
}
