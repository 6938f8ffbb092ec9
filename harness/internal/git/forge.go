package git

import (
	"cmp"
	"iter"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

// Forge gives the addresses of a repository's pages on GitHub, GitLab or Gitea.
// Its zero value stands for any other server, and gives "" for each.
type Forge struct {
	kind *forgeKind
	home string // the repository's own page
}

type forgeKind struct {
	names []string // one of them is often in the server's host name
	scope string   // what lies between the repository's address and its pages
	pulls string
	mark  string // what comes before the number of a pull request
	// merged matches a message that no other forge writes. It has a group called
	// number, and may have some called title.
	merged lazy.Regexp
}

var forgeKinds = []*forgeKind{
	{[]string{"github", "ghe"}, "/", "pull/", "#",
		lazy.Compile(`\AMerge pull request #(?P<number>\d+) from \S+\n(?P<title>.*)`)},
	{[]string{"gitlab"}, "/-/", "merge_requests/", "!",
		lazy.Compile(`(?m)\A(?:Merge branch .*\n(?P<title>.+)\n)?(?s:.*)^See merge request \S*!(?P<number>\d+)$`)},
	// Gitea writes "!" where the issues are in another tracker.
	{[]string{"gitea", "forgejo", "codeberg"}, "/", "pulls/", "#",
		lazy.Compile(`(?m)\AMerge pull request '(?P<title>.*)' \([#!](?P<number>\d+)\) from |^Reviewed-on: \S+/pulls/(?P<number>\d+)$`)},
}

var (
	// squashed matches the subject that GitHub and Gitea give a squashed pull request.
	squashed = lazy.Compile(`^(.+) \(([#!])(\d+)\)$`)

	// Both forms of address have a group for the host and one for the path. They
	// take nothing but plain names, so that no part of a credential gets through.
	webRemote = lazy.Compile(`^(https?://[\w.-]+(?::\d+)?)/([\w.~/-]+?)(?:\.git)?/*(?:[?#][^@]*)?$`)
	sshRemote = lazy.Compile(`^(?:ssh://)?(?:[\w.-]+@)?([\w-]+(?:\.[\w-]+)+)(?::\d+/|[:/])/?([\w.~/-]+?)(?:\.git)?/*$`)

	// These hosts serve only ssh, on the port of https.
	webHosts = map[string]string{"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}

	objectID = lazy.Compile(`^[0-9a-f]{7,64}$`)
)

// ForgeOf reads a remote's https or ssh address. Where the host's name does not
// say which forge it is, the messages of the commits that it has merged may.
func ForgeOf(address string, commits iter.Seq[Commit]) Forge {
	address = secret.WithoutLogins(address)
	var server, path string
	if m := webRemote().FindStringSubmatch(address); m != nil {
		server, path = m[1], m[2]
	} else if m := sshRemote().FindStringSubmatch(address); m != nil && strings.Contains(address, ":") {
		server, path = "https://"+cmp.Or(webHosts[m[1]], m[1]), m[2]
	} else {
		return Forge{}
	}
	home := server + "/" + path
	for _, kind := range forgeKinds {
		for _, name := range kind.names {
			if strings.Contains(strings.ReplaceAll(server, "/", "."), "."+name+".") {
				return Forge{kind, home}
			}
		}
	}
	var commonest Forge
	merges := make(map[*forgeKind]int)
	for c := range commits {
		for _, kind := range forgeKinds {
			if number, _ := kind.read(c); number != "" {
				merges[kind]++
			}
		}
	}
	for _, kind := range forgeKinds {
		if merges[kind] > merges[commonest.kind] {
			commonest = Forge{kind, home}
		}
	}
	return commonest
}

// read gives the pull request that a commit has merged, if it has this forge's message.
func (k *forgeKind) read(c Commit) (number, title string) {
	for i, text := range k.merged().FindStringSubmatch(c.Subject + "\n" + c.Body) {
		switch k.merged().SubexpNames()[i] {
		case "number":
			number = cmp.Or(number, text)
		case "title":
			title = text
		}
	}
	return number, title
}

// Commit gives the address of a commit's page.
func (f Forge) Commit(id string) string {
	if f.kind == nil || !objectID().MatchString(id) {
		return ""
	}
	return f.home + f.kind.scope + "commit/" + id
}

// Compare gives the address of the page with the commits after from, up to to.
func (f Forge) Compare(from, to string) string {
	if f.kind == nil || !objectID().MatchString(from) || !objectID().MatchString(to) {
		return ""
	}
	return f.home + f.kind.scope + "compare/" + from + "..." + to
}

// PullRequest is what a commit's message says of the pull request that it merged.
type PullRequest struct {
	Name  string // such as #12; empty if it merged none
	Title string // or else the commit's subject
	URL   string // empty unless the pull request is known to be on this forge
}

// String gives the name and the title.
func (p PullRequest) String() string { return strings.TrimSpace(p.Name + " " + p.Title) }

// PullRequest reads a commit's message.
func (f Forge) PullRequest(c Commit) PullRequest {
	pull := PullRequest{Title: c.Subject}
	// On GitLab, a number after "#" is an issue's.
	if m := squashed().FindStringSubmatch(c.Subject); m != nil && (f.kind == nil || f.kind.mark == "#" || m[2] == "!") {
		pull = PullRequest{Name: m[2] + m[3], Title: m[1], URL: f.pull(f.kind, m[3])}
	}
	for _, kind := range forgeKinds {
		if number, title := kind.read(c); number != "" {
			return PullRequest{Name: kind.mark + number, Title: cmp.Or(title, pull.Title), URL: f.pull(kind, number)}
		}
	}
	return pull
}

// pull gives no address for another forge's pull request, as in a project that has moved.
func (f Forge) pull(of *forgeKind, number string) string {
	if of == nil || of != f.kind {
		return ""
	}
	return f.home + of.scope + of.pulls + number
}
