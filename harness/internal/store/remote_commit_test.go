package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/baselines"
)

func TestCommitsAreTheUsers(t *testing.T) {
	clone, origin := cloned(t)
	t.Setenv("EMAIL", "")
	expect := func(ref, want string) {
		t.Helper()
		if got := origin.Git("log", "-1", "--format=%cn <%ce> %ae", ref); got != want {
			t.Errorf("%s is by %q, want %q", ref, got, want)
		}
	}
	clone.Git("config", "user.email", "ci@example.com")
	_, err := add(t.Context(), db, baselines.Refresh, "")
	check(t, err)
	expect("baselines", "Test Author <ci@example.com> ci@example.com")

	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_COMMITTER_EMAIL", "bot@example.com")
	id := strings.Repeat("a", 64)
	check(t, buildRefs(db).KeepBuild(t.Context(), baselines.Build{ID: id}))
	expect("refs/wiregauge/builds/baselines/"+id, "wiregauge <bot@example.com> bot@example.com")

	t.Setenv("GIT_COMMITTER_EMAIL", "")
	t.Chdir(t.TempDir())
	if got := committer(t.Context()); got != (identity{"wiregauge", "wiregauge@localhost"}) {
		t.Errorf("with no identity, got %v", got)
	}
}

// Two jobs make different commits of one build. The hook is the job that wins.
func TestKeepingABuildThatAnotherJobJustKept(t *testing.T) {
	_, origin := cloned(t)
	id := strings.Repeat("a", 64)
	hook := "#!/bin/sh\ngit update-ref refs/wiregauge/builds/baselines/" + id + " main\n"
	check(t, os.WriteFile(filepath.Join(origin.Dir, ".git", "hooks", "update"), []byte(hook), 0o755))
	check(t, buildRefs(db).KeepBuild(t.Context(), baselines.Build{ID: id}))
}
