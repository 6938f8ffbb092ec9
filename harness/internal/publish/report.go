package publish

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

const (
	maxSummaryBytes = 16 << 20
	// maxCommentBytes keeps within GitHub's 65,536 characters, the least that a server allows.
	maxCommentBytes = 65000
)

// Report is what is posted of a run.
type Report struct {
	Summary     string // Markdown
	Commit      string
	PullRequest string
	ExitCode    int
	Link        string // to the full report, or else to the job
	// Missing is set where the job left no report. That is worth no new comment,
	// but an old one must not go on showing an earlier commit's verdict.
	Missing bool
}

// Read reads a folder of reports. job describes the job that is running, and
// stands in for what the folder lacks. With an error, the report is Missing.
func Read(dir string, job result.Source) (Report, error) {
	r := Report{Commit: job.Commit, PullRequest: job.PullRequest, Link: job.BuildURL, ExitCode: result.ExitUnmeasured}
	summary, err := readSummary(filepath.Join(dir, "summary.md"))
	if err != nil {
		r.Missing, r.Summary = true, "## Performance: no verdict\n\nThe check of the latest commit ended before it had a report. The job's log says why.\n"
		return r, err
	}
	r.Summary = summary
	// After a failure to start, the scripts leave a summary and no results.
	if run, err := report.Load(dir); err == nil {
		r.Commit, r.PullRequest, r.ExitCode = cmp.Or(run.Source.Commit, r.Commit), cmp.Or(r.PullRequest, run.Source.PullRequest), run.ExitCode()
		r.Link = cmp.Or(run.Source.ReportURL, run.Source.BuildURL, r.Link)
	}
	return r, nil
}

func readSummary(path string) (string, error) {
	// A link that came with a pull request could lead to the runner's secrets.
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no %s; run 'wiregauge check' first, or name its folder with --out", path)
	case err == nil && (!info.Mode().IsRegular() || info.Size() == 0):
		return "", fmt.Errorf("%s is empty, or is not a plain file", path)
	}
	text, err := textfile.Read(path, maxSummaryBytes)
	return strings.ToValidUTF8(string(text), "?"), err
}

// marker is the name in a comment's hidden first line, which also holds the commit.
type marker string

var (
	commitID  = lazy.Compile(`^[0-9a-f]{7,64}$`)
	codeFence = lazy.Compile("^ {0,3}(`{3,}|~{3,})")
)

func (m marker) opening() string { return "<!-- wiregauge report: " + string(m) + " @" }

func (m marker) commitOf(body string) (commit string, marked bool) {
	rest, marked := strings.CutPrefix(body, m.opening())
	commit, _, _ = strings.Cut(rest, " ")
	return commit, marked
}

// body gives the text of the comment.
func (m marker) body(server Server, r Report) string {
	text := r.Summary
	if server == GitLab {
		// GitLab would obey a line such as /merge, with the token's rights. It
		// drops carriage returns before it looks for one.
		text = strings.ReplaceAll("\n"+strings.ReplaceAll(text, "\r", ""), "\n/", "\n /")[1:]
	}
	return m.opening() + commitID().FindString(r.Commit) + " -->\n\n" + shorten(text, maxCommentBytes)
}

// shorten cuts Markdown at the end of a line, and closes what is open there.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = text[:limit]
	if end := strings.LastIndexByte(text, '\n'); end > 0 {
		text = text[:end]
	}
	var fence string
	for line := range strings.Lines(text) {
		switch m := codeFence().FindStringSubmatch(line); {
		case m == nil:
		case fence == "":
			fence = m[1]
		case strings.HasPrefix(m[1], fence):
			fence = ""
		}
	}
	closing := fmt.Sprintf("\n%.40s\n", fence)
	if strings.Count(text, "<details") > strings.Count(text, "</details>") {
		closing += "</details>\n"
	}
	return strings.ToValidUTF8(text, "") + closing + "\nThe rest did not fit into a comment. It is in the job's `summary.md`.\n"
}
