package publish

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// maxPages ends the listing of a server whose pages go round in a circle.
const maxPages = 200

// account is a user. GitHub and Gitea give it a login, and GitLab a user name.
type account struct{ Login, Username, Type string }

func (a account) name() string { return cmp.Or(a.Login, a.Username) }

type comment struct {
	ID           int64
	Body         string
	User, Author account // GitLab has the second
}

func (c *client) repoPath() string {
	if c.Server == GitLab {
		return "/projects/" + url.PathEscape(c.Repo)
	}
	return "/repos/" + (&url.URL{Path: c.Repo}).EscapedPath()
}

func (c *client) pullPath() string {
	if c.Server == GitLab {
		return c.repoPath() + "/merge_requests/" + c.Number
	}
	return c.repoPath() + "/pulls/" + c.Number
}

func (c *client) commentsPath() string {
	if c.Server == GitLab {
		return c.pullPath() + "/notes"
	}
	return c.repoPath() + "/issues/" + c.Number + "/comments"
}

func (c *client) commentPath(id int64) string {
	if c.Server == GitLab {
		return fmt.Sprintf("%s/%d", c.commentsPath(), id)
	}
	return fmt.Sprintf("%s/issues/comments/%d", c.repoPath(), id)
}

// me names the token's owner. It gives "" for the token of a job or an app,
// which may not ask.
func (c *client) me(ctx context.Context) (string, error) {
	user, _, err := get[account](ctx, c, "/user")
	if denied(err) {
		return "", nil
	}
	return user.name(), err
}

// pullRequest is what a server says of one. All but Head is GitLab's.
type pullRequest struct {
	Head          struct{ SHA string }
	SHA           string
	SourceBranch  string `json:"source_branch"`
	SourceProject int64  `json:"source_project_id"`
	TargetProject int64  `json:"target_project_id"`
	Pipeline      struct {
		SHA, Ref string
		Project  int64 `json:"project_id"`
	} `json:"head_pipeline"`
}

func (c *client) pull(ctx context.Context) (pullRequest, error) {
	pull, _, err := get[pullRequest](ctx, c, c.pullPath())
	return pull, err
}

// head gives the pull request's newest commit.
func (c *client) head(ctx context.Context) (string, error) {
	pull, err := c.pull(ctx)
	return cmp.Or(pull.Head.SHA, pull.SHA), err
}

var nextLink = lazy.Compile(`<[^>?]*\?([^>]*)>\s*;\s*rel="next"`)

// eachComment visits all the comments. Of a link to the next page it takes only
// the query, since a server behind a proxy may not know its own address.
func (c *client) eachComment(ctx context.Context, visit func(comment)) error {
	query := "per_page=100"
	for range maxPages {
		page, header, err := get[[]comment](ctx, c, c.commentsPath()+"?"+query)
		if err != nil {
			return err
		}
		for _, one := range page {
			visit(one)
		}
		if link := nextLink().FindStringSubmatch(header.Get("Link")); link != nil {
			query = link[1]
		} else if next, err := strconv.Atoi(header.Get("X-Next-Page")); err == nil {
			query = fmt.Sprint("per_page=100&page=", next)
		} else {
			return nil
		}
	}
	return permanent{fmt.Errorf("the comments fill more than %d pages", maxPages)}
}

func (c *client) edit(ctx context.Context, id int64, body string) error {
	method := http.MethodPatch
	if c.Server == GitLab {
		method = http.MethodPut
	}
	_, _, err := c.send(ctx, method, c.commentPath(id), fields{"body": body})
	return err
}
