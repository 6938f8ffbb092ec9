package source

import "testing"

// The branch source plugins check out the pull request, and merge the target into it.
func TestPushedCommitUnderJenkins(t *testing.T) {
	p := newProject(t)
	p.Git("checkout", "-q", p.last)
	updated := p.Merge("main")
	p.Git("update-ref", "refs/pull/7/head", updated)
	p.Git("checkout", "-q", p.tip)
	servers := p.Merge(p.last)
	p.Git("update-ref", "refs/pull/7/merge", servers)
	const (
		multibranch = "BUILD_NUMBER=3 BRANCH_NAME=MR-7-merge CHANGE_ID=7 CHANGE_TARGET=main"
		freestyle   = "BUILD_NUMBER=3 GIT_BRANCH=origin/pr/7/merge"
	)
	for name, c := range map[string]struct{ env, fetched, checkout, merge, want string }{
		"a merge on the agent":       {multibranch, p.last, p.last, p.tip, p.last},
		"a later push was fetched":   {multibranch, p.last, p.first, p.tip, p.first},
		"the target first":           {multibranch, p.last, p.tip, p.last, p.last},
		"the author's own merge":     {multibranch, updated, updated, p.tip, updated},
		"a fast-forward":             {multibranch, p.fork, p.fork, p.tip, p.fork},
		"the server's merge, by ref": {freestyle, servers, servers, p.tip, p.last},
	} {
		t.Run(name, func(t *testing.T) {
			agent := p.Fetch(t, "+"+c.fetched+":refs/remotes/origin/MR-7-merge", "+main:refs/remotes/origin/main")
			agent.Git("checkout", "-q", c.checkout)
			agent.Git("merge", "-q", "--no-edit", c.merge)
			setEnv(t, c.env+" GIT_COMMIT="+agent.Git("rev-parse", "HEAD"))
			if src, _ := Detect(t.Context(), agent.Dir, ""); src.Commit != c.want {
				t.Errorf("the commit is %s, want %s", src.Commit, c.want)
			}
		})
	}
}
