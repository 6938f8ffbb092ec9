package result

// Source is the code under test and the CI build around it.
type Source struct {
	Commit      string   `json:"commit,omitempty"`
	Branch      string   `json:"branch,omitempty"`
	Author      string   `json:"author,omitempty"` // who started the run
	CI          string   `json:"ci,omitempty"`     // jenkins, github, gitea, gitlab, azure or buildkite
	PullRequest string   `json:"pull_request,omitempty"`
	Target      string   `json:"target,omitempty"` // the branch that a pull request merges into
	MergeBase   string   `json:"merge_base,omitempty"`
	Shallow     bool     `json:"shallow,omitempty"`
	BuildURL    string   `json:"build_url,omitempty"`
	ReportURL   string   `json:"report_url,omitempty"`
	Waivers     []Waiver `json:"waivers,omitempty"`

	// TargetCommit is the newest commit of the target that the clone has.
	TargetCommit string `json:"target_commit,omitempty"`
	// ForkPoint is where the author's branch left the target. It is set where CI
	// has merged the two, so that MergeBase is a commit which the author may lack.
	ForkPoint string `json:"fork_point,omitempty"`
	// Folder is the subfolder of the checkout in which the run was made.
	Folder string `json:"folder,omitempty"`
}

// Merging reports whether the source is to be compared as a change to something else:
// a pull request, or a run with --base-ref.
func (s Source) Merging() bool { return s.PullRequest != "" || s.Target != "" || s.MergeBase != "" }
