// Package publish keeps one comment on a pull request up to date with the
// latest report, on GitHub, GitLab or Gitea.
//
// The comment is found again by a hidden first line. Nothing is kept on the
// runner, so any runner can update what another one posted.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Options says how to post.
type Options struct {
	Name   string // tells apart the comments of several jobs on one pull request
	Status bool   // also set the commit's status
}

var (
	validName = lazy.Compile(`^[\w./]+([ -][\w./]+)*$`)
	number    = lazy.Compile(`^\d+$`)
)

// Check refuses a name that would break out of the comment's hidden line.
func (o Options) Check() error {
	if len(o.Name) > 100 || !validName().MatchString(o.Name) {
		return fmt.Errorf("--name %q must be a few words of letters, digits and the signs . _ / -", o.Name)
	}
	return nil
}

// Post puts a report on a pull request, and says what it did. Neither the
// comment nor an error holds the token.
func Post(ctx context.Context, to Destination, r Report, opt Options) (did string, err error) {
	variables := to.tokenVariables()
	c := &client{to, tokenIn(variables)}
	if c.token == "" {
		return "", fmt.Errorf("there is no token for %s; set %s. A job for a fork gets none, and docs/gating.md shows what to do then",
			to.Server, strings.Join(variables, " or "))
	}
	r.Summary = c.hideToken(r.Summary)
	if did, err = c.post(ctx, r, opt); err == nil {
		return did, nil
	}
	return did, errors.New(words.Printable(c.hideToken(err.Error())))
}

// unexpanded matches a reference to a variable. Azure Pipelines passes $(NAME) on as
// that text if NAME is not defined, and a job for a fork has none of the secrets.
var unexpanded = lazy.Compile(`^\$[({]*\s*[\w.-]+\s*[)}]*$`)

// tokenIn gives the first token that the variables hold, or "".
func tokenIn(variables []string) string {
	for _, name := range variables {
		if value := source.Env(name); value != "" && !unexpanded().MatchString(value) {
			return value
		}
	}
	return ""
}

func (c *client) hideToken(text string) string { return strings.ReplaceAll(text, c.token, "[token]") }

func (c *client) post(ctx context.Context, r Report, opt Options) (did string, err error) {
	if !number().MatchString(c.Number) {
		return "", fmt.Errorf("%q is not a pull request's number", c.Number)
	}
	// The number came with the report, so a fork could have named another's pull request.
	if c.Head != "" {
		head, err := c.head(ctx)
		if err != nil {
			return "", c.whyNotCommented(err)
		}
		if head != c.Head {
			return "", fmt.Errorf("the report is of commit %s, which is not the head of %s", words.ShortID(c.Head), c.Destination)
		}
		r.Commit = head
	}
	me, err := c.me(ctx)
	if err != nil {
		return "", err
	}
	// A new comment may have been made though the request failed, so each attempt looks first.
	err = retry(ctx, func() (err error) {
		did, err = c.updateOrCreate(ctx, me, marker(opt.Name), r)
		return err
	})
	if err != nil {
		did, err = "", c.whyNotCommented(err)
	}
	if opt.Status {
		remark, failure := c.setStatus(ctx, opt.Name, r)
		if failure != nil {
			err = cmp.Or(err, fmt.Errorf("setting the commit's status: %w", failure))
		}
		did = strings.TrimSpace(did + " " + remark)
	}
	return did, err
}

func (c *client) whyNotCommented(err error) error {
	if !denied(err) {
		return err
	}
	return fmt.Errorf("%w. Check that the token may comment on %s; that of a job for a fork may not, and docs/gating.md shows what to do then", err, c.Destination)
}

// updateOrCreate leaves one comment of ours, which holds the report.
func (c *client) updateOrCreate(ctx context.Context, me string, mark marker, r Report) (did string, err error) {
	var ours []comment
	err = c.eachComment(ctx, func(one comment) {
		if _, marked := mark.commitOf(one.Body); marked && mayBeBy(me, cmp.Or(one.User, one.Author)) {
			ours = append(ours, one)
		}
	})
	if err != nil {
		return "", err
	}
	slices.SortFunc(ours, func(a, b comment) int { return cmp.Compare(a.ID, b.ID) })
	ours = slices.CompactFunc(ours, func(a, b comment) bool { return a.ID == b.ID }) // pages shift as people comment
	body, doubt := mark.body(c.Server, r), ""
	for i, one := range ours {
		// A slow job for an earlier push must not replace the result of the last one.
		if commit, _ := mark.commitOf(one.Body); commit != "" && commit != r.Commit {
			switch head, err := c.head(ctx); {
			case denied(err): // to leave it would keep the first verdict for ever
				doubt = " It may have been about a newer commit: to tell, the token needs read access to the repository."
			case err != nil:
				return "", err
			case head == commit:
				return fmt.Sprintf("Left the comment on %s as it is: it is about a newer commit.", c.Destination), nil
			}
		}
		if err := c.edit(ctx, one.ID, body); denied(err) {
			continue // it was deleted just now, or is another's after all
		} else if err != nil {
			return "", err
		}
		// Two jobs that end at the same moment each make one.
		for _, extra := range ours[i+1:] {
			_, _, _ = c.sendOnce(ctx, http.MethodDelete, c.commentPath(extra.ID), nil) // the next run tries again
		}
		return fmt.Sprintf("Updated the comment on %s.%s", c.Destination, doubt), nil
	}
	if r.Missing {
		return "", nil
	}
	_, _, err = c.sendOnce(ctx, http.MethodPost, c.commentsPath(), fields{"body": body})
	return fmt.Sprintf("Commented on %s.", c.Destination), err
}

// mayBeBy reports whether a comment's author can be the token's owner. Anybody
// can copy our hidden line, and a token may have the right to edit their words.
func mayBeBy(me string, author account) bool {
	if me == "" {
		return author.Type != "User"
	}
	return strings.EqualFold(me, author.name())
}
