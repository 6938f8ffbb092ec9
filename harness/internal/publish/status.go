package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// setStatus marks the report's commit green or red. It gives a remark if the pull
// request will not show that.
func (c *client) setStatus(ctx context.Context, name string, r Report) (remark string, err error) {
	if r.Commit == "" {
		return "", errors.New("the report names no commit, as the check did not run in a git checkout")
	}
	status := fields{"context": name, "state": "failure", "description": "Could not measure"}
	switch r.ExitCode {
	case result.ExitOK:
		status["state"], status["description"] = "success", "Nothing failed"
	case result.ExitFailed:
		status["description"] = "A regression, a broken limit or corrupt data"
	}
	if r.Link != "" {
		status["target_url"] = r.Link
	}
	if c.Server == GitLab {
		remark, err = c.markOnGitLab(ctx, r.Commit, status)
	} else {
		err = c.mark(ctx, c.repoPath(), r.Commit, status)
	}
	if err != nil {
		return "", c.whyNotMarked(ctx, r.Commit, err)
	}
	return remark, nil
}

func (c *client) mark(ctx context.Context, repoPath, commit string, status fields) error {
	_, _, err := c.send(ctx, http.MethodPost, repoPath+"/statuses/"+url.PathEscape(commit), status)
	return err
}

// markOnGitLab adds the status to a pipeline, which belongs to a project and a ref.
// A merge request shows its own pipelines, and those of its source branch.
func (c *client) markOnGitLab(ctx context.Context, commit string, status fields) (remark string, err error) {
	if status["state"] == "failure" {
		status["state"] = "failed"
	}
	pull, err := c.pull(ctx)
	if err != nil {
		return "", err
	}
	project, ref := pull.SourceProject, pull.SourceBranch
	if shown := pull.Pipeline; shown.SHA == commit {
		project, ref = cmp.Or(shown.Project, project), shown.Ref
	}
	if project == pull.TargetProject && ref != "" {
		status["ref"] = ref
		return "", c.mark(ctx, c.repoPath(), commit, status)
	}
	if project != 0 { // or else the fork was deleted
		status["ref"] = ref
		if err := c.mark(ctx, fmt.Sprint("/projects/", project), commit, status); !denied(err) {
			return "", err
		}
	}
	// The fork's branch is no name to use here: its main would pass for the project's.
	status["ref"] = "refs/merge-requests/" + c.Number + "/head"
	return "The token may not write to the fork, so the status is on the commit's page, and not on the merge request's.",
		c.mark(ctx, c.repoPath(), commit, status)
}

// noSuchCommit holds what each server answers to a status for a commit that it lacks.
var noSuchCommit = map[Server]int{GitHub: http.StatusUnprocessableEntity, GitLab: http.StatusNotFound, Gitea: http.StatusInternalServerError}

// whyNotMarked adds the likely cause to a refusal. A 404 may mean a token that may not
// write, so it is put down to the commit only if that is not the pull request's head.
func (c *client) whyNotMarked(ctx context.Context, commit string, err error) error {
	if r, ok := errors.AsType[*refusal](err); ok && (r.status == http.StatusNotFound || r.status == noSuchCommit[c.Server]) {
		if head, _ := c.head(ctx); head != "" && head != commit {
			return fmt.Errorf("%w. It does not seem to know commit %s, and the pull request's head is %s; check that the job builds what was pushed",
				err, words.ShortID(commit), words.ShortID(head))
		}
	}
	if denied(err) {
		return fmt.Errorf("%w. The token needs write access to the repository for --status", err)
	}
	return err
}
