package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/publish"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
)

type publishFlags struct {
	publish.Options
	out, page, api string
	timeout        time.Duration
	strict         bool
}

func publishCommand() *cobra.Command {
	var p publishFlags
	cmd := &cobra.Command{
		Use:   "publish",
		Short: "Put the report on the pull request, as one comment",
		Long: `Publish posts the summary.md that check wrote as a comment on the pull request,
on GitHub, GitLab or Gitea. Later runs update that comment.

The token is read from $WIREGAUGE_TOKEN. Without that, it is the server's own:
$GITHUB_TOKEN or $GH_TOKEN, $GITLAB_TOKEN, or $GITEA_TOKEN. It is never printed.

Exit status:
  0  even if the post fails, so that the check's verdict stands
  2  bad usage, or there is no report to post
  3  the post failed, and --strict is given`,
		Example: `  # In a pull request's job, after the check, whether or not that passed.
  wiregauge publish

  # Where CI does not name the pull request, or set a status on it.
  wiregauge publish --status --pull-request https://github.com/OWNER/NAME/pull/7`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.run(cmd) },
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&p.out, "out", report.DefaultFolder, "the `DIR` that check wrote its reports into")
	f.StringVar(&p.page, "pull-request", "", "the `URL` of the pull request's page (default: found on GitHub, GitLab, Gitea and in Jenkins's multibranch pipelines; on Azure and Buildkite, for a repository on GitHub)")
	f.StringVar(&p.api, "api", "", "the `URL` of the server's API (default: the usual address on the pull request's server)")
	f.StringVar(&p.Name, "name", "wiregauge", "a `NAME` for this job, so that each of several jobs has a comment and a status of its own")
	f.BoolVar(&p.Status, "status", false, "also mark the pull request's last commit green or red, for a CI system that does not")
	f.DurationVar(&p.timeout, "timeout", 90*time.Second, "try again after server errors and rate limits for at most this `TIME`")
	f.BoolVar(&p.strict, "strict", false, "exit 3 if the post fails")
	return cmd
}

func (p *publishFlags) run(cmd *cobra.Command) (err error) {
	if err := p.Check(); err != nil {
		return err
	}
	if p.timeout <= 0 {
		return errors.New("--timeout must be above zero, such as 90s")
	}
	job, _ := source.Detect(cmd.Context(), "", "")
	report, unread := publish.Read(p.out, job)
	var to publish.Destination
	if cmd.Flags().Changed("pull-request") {
		if to, err = publish.AtPage(p.page, p.api); err != nil {
			return fmt.Errorf("--pull-request: %w", err)
		}
	} else {
		to, err = publish.OfJob(report.PullRequest, p.api)
	}
	var did string
	switch {
	case err != nil && job.CI == "" && job.PullRequest == "": // by hand there is no verdict to spare
		return errors.Join(unread, err)
	case to.Number == "" && report.PullRequest == "":
		did, err = "This build is not for a pull request, so nothing was posted.", nil
	case err == nil:
		ctx, cancel := context.WithTimeout(cmd.Context(), p.timeout)
		defer cancel()
		did, err = publish.Post(ctx, to, report, p.Options)
	}
	if did != "" {
		fmt.Fprintln(cmd.OutOrStdout(), did)
	}
	if err != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "wiregauge: warning: publishing failed, and the verdict stands: %v\n", err)
	}
	if unread == nil && err != nil && p.strict {
		return exit(result.ExitUnmeasured)
	}
	return unread
}
