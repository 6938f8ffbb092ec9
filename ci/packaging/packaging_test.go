// Package packaging_test installs wiregauge in each of the ways that
// docs/install.md gives, and uses it as an ordinary user would.
package packaging_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

func must(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	// An outer make would hand down its own BIN, PREFIX and flags.
	out := testenv.Run(t, dir, nil, append([]string{"env", "-u", "MAKEFLAGS", "-u", "BIN", "-u", "PREFIX", "-u", "DESTDIR"}, argv...)...)
	if out.Code != 0 {
		t.Fatalf("%q: %s", argv, out)
	}
	return out.Stdout
}

// openDir makes a folder that every user may use, unlike t.TempDir.
func openDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "wiregauge-packaging")
	if err == nil {
		t.Cleanup(func() { os.RemoveAll(dir) })
		err = os.Chmod(dir, 0o777)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// clone commits the working tree to a repository of its own, and clones that
// by its URL: what git does not know of is then missing, as it is for a user.
func clone(t *testing.T, dir string) string {
	t.Helper()
	git, origin := testenv.Need(t, "git", "git"), filepath.Join(dir, "origin.git")
	must(t, dir, git, "init", "--quiet", "--bare", origin)
	snapshot := []string{git, "--git-dir", origin, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"}
	must(t, testenv.Root(), append(snapshot, "add", "--all")...)
	must(t, testenv.Root(), append(snapshot, "commit", "--quiet", "--no-verify", "--message", "Snapshot")...)
	must(t, dir, git, "clone", "--quiet", "file://"+origin, "checkout")
	return filepath.Join(dir, "checkout")
}

func only(t *testing.T, pattern string) string {
	t.Helper()
	found, err := filepath.Glob(pattern)
	if err != nil || len(found) != 1 {
		t.Fatalf("%s matches %q (%v), want one file", pattern, found, err)
	}
	return found[0]
}

// makeBuilt gives a make command that takes the programs that the tests have
// built already. Building them in another folder takes a minute, and
// old_glibc.sh covers that.
func makeBuilt(t *testing.T, arguments ...string) []string {
	t.Helper()
	return append([]string{"make", "--assume-old=all", "BIN=" + filepath.Dir(testenv.Bin(t, "wiregauge"))}, arguments...)
}

func TestInstallations(t *testing.T) {
	dir := openDir(t)
	checkout, dist, prefix := clone(t, dir), filepath.Join(dir, "dist"), filepath.Join(dir, "it's a prefix")
	// A strict umask must not make the files private to whoever installs them.
	must(t, checkout, append([]string{"sh", "-c", `umask 077 && exec "$@"`, "sh"}, makeBuilt(t, "install", "dist", "PREFIX="+prefix, "DIST="+dist)...)...)
	if changes := must(t, checkout, "git", "status", "--porcelain"); changes != "" {
		t.Errorf("the checkout has changed:\n%s", changes)
	}
	t.Run("staged and removed", func(t *testing.T) { stageAndRemove(t, checkout) })
	if err := os.RemoveAll(checkout); err != nil {
		t.Fatal(err)
	}
	must(t, dist, "sha256sum", "--check", "SHA256SUMS")

	t.Run("git URL", func(t *testing.T) { mainJob(t, prefix) })
	t.Run("completion", func(t *testing.T) { completion(t, prefix) })
	t.Run("tarball", func(t *testing.T) {
		must(t, dir, "tar", "-xzf", only(t, dist+"/*.tar.gz"))
		unpacked := only(t, dir+"/wiregauge-*")
		if notices := must(t, unpacked, "cat", "share/wiregauge/THIRD-PARTY-LICENSES"); !strings.Contains(notices, "go-sqlite3") {
			t.Error("the libraries' licences are missing")
		}
		mainJob(t, unpacked)
	})
	t.Run("deb", func(t *testing.T) {
		testenv.Need(t, "dpkg-shlibdeps", "dpkg-dev")
		root := installDeb(t, only(t, dist+"/*.deb"))
		only(t, root+"/usr/share/zsh/vendor-completions/_wiregauge")
		only(t, root+"/usr/share/doc/wiregauge/docs/install.md")
		mainJob(t, root+"/usr")
	})
}

// installDeb installs a package with dpkg, in a root of its own.
func installDeb(t *testing.T, deb string) string {
	t.Helper()
	root := openDir(t)
	depends := strings.TrimSpace(must(t, root, "dpkg-deb", "--field", deb, "Depends"))
	if !strings.HasPrefix(depends, "libc6 (>= ") || strings.Contains(depends, "ucx") || strings.Contains(depends, "verbs") {
		t.Errorf("the package depends on %q; it must need the C library, and no driver's", depends)
	}
	must(t, root, "mkdir", "-p", "var/lib/dpkg")
	must(t, root, "dpkg", "--root", root, "--log", root+"/log", "--force-depends", "--force-not-root", "--force-bad-path", "--install", deb)
	return root
}

// asUser runs a command as an ordinary user, who has only the installation
// and the system on PATH.
func asUser(t *testing.T, home, prefix string, argv ...string) testenv.Outcome {
	t.Helper()
	argv = append([]string{"env", "-i", "HOME=" + home, "WIREGAUGE_LOCK_DIR=" + home, "PATH=" + prefix + "/bin:/usr/bin:/bin"}, argv...)
	if os.Geteuid() == 0 {
		argv = append([]string{testenv.Need(t, "setpriv", "util-linux"), "--reuid=65534", "--regid=65534", "--clear-groups"}, argv...)
	}
	return testenv.Run(t, home, nil, argv...)
}

// mainJob runs wiregauge check, through the installed script. The verdicts are
// not its business: other tests are loading the machine.
func mainJob(t *testing.T, prefix string) {
	t.Helper()
	home := openDir(t)
	shared := filepath.Join(prefix, "share/wiregauge")
	shipped := must(t, testenv.Root(), "sh", "-c", "echo README.md docs/*.md ci/Jenkinsfile* ci/suite.schema.json ci/suites/* ci/examples/*.yml scripts/*")
	if out := asUser(t, home, prefix, "sh", "-c", `cd "$0" && cat `+shipped, shared); out.Code != 0 {
		t.Errorf("a shipped file cannot be read: %s", out.Stderr)
	}
	testenv.NeedTwoCPUs(t)
	// As a CI build it makes no baseline, so only limits are checked, which a busy machine meets too.
	out := asUser(t, home, prefix, "env", "CI=true", shared+"/scripts/test_jenkins.sh", "--budget", "3s", "--filter", "^tcp/am_lat/")
	if out.Code > 1 {
		t.Fatal(out)
	}
	var run struct {
		Programs []struct{ Path string }
		Cases    []struct {
			ID, Verdict string
			Value       float64
		}
	}
	if err := json.Unmarshal([]byte(must(t, home, "cat", "wiregauge-out/results.json")), &run); err != nil {
		t.Fatal(err)
	}
	measured := 0
	for _, c := range run.Cases {
		if c.Value > 0 {
			measured++
		}
		if c.Verdict == "error" || c.Verdict == "corrupt" {
			t.Errorf("%s is %s: %s", c.ID, c.Verdict, out)
		}
	}
	if measured == 0 || len(run.Programs) == 0 || run.Programs[0].Path != filepath.Join(prefix, "bin", "wiregauge-engine") {
		t.Errorf("%d cases were measured, by %v: %s", measured, run.Programs, out)
	}
	must(t, home+"/wiregauge-out", "ls", "junit.xml", "summary.md", "report.html", "report.css")
}

// completion asks each shell what could follow, from the installed files.
func completion(t *testing.T, prefix string) {
	const (
		bash = `. /usr/share/bash-completion/bash_completion
			COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=($1) COMP_CWORD=1
			__load_completion "${COMP_WORDS[0]}"
			read -ra spec < <(complete -p "${COMP_WORDS[0]}")
			"${spec[-2]}" "${COMP_WORDS[@]}" "${COMP_WORDS[0]}" 2>/dev/null
			echo "${COMPREPLY[@]}"`
		// zsh completes only on a terminal, so it gets one, and a Tab.
		zsh = `zmodload zsh/zpty; zpty shell zsh -f -i -o emacs
			zpty -w shell 'fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath); autoload compinit; compinit -u -D; echo rea""dy'
			zpty -r shell seen '*ready*'
			zpty -w shell "$1"$'\t\C-aecho got \C-e en""d'
			zpty -r shell seen '*got*end*'
			print -r -- $seen`
		fish = `complete --do-complete $argv[1]`
	)
	for shell, argv := range map[string][]string{
		"bash": {"-c", bash, "bash"}, "zsh": {"-f", "-c", zsh, "zsh"}, "fish": {"-c", fish},
	} {
		t.Run(shell, func(t *testing.T) {
			program := testenv.Need(t, shell, shell)
			if _, err := os.Stat("/usr/share/bash-completion/bash_completion"); shell == "bash" && err != nil {
				testenv.Missing(t, "needs bash-completion")
			}
			for typed, want := range map[string]string{"wiregauge calib": "calibrate", "wiregauge-engine --veri": "--verify"} {
				out := asUser(t, openDir(t), prefix, slices.Concat([]string{"XDG_DATA_DIRS=" + prefix + "/share", "timeout", "60", program}, argv, []string{typed})...)
				if !strings.Contains(out.Stdout, want) {
					t.Errorf("%q does not complete to %s: %s", typed, want, out)
				}
			}
		})
	}
}

// stageAndRemove installs under DESTDIR, as a packager does, and uninstalls.
func stageAndRemove(t *testing.T, checkout string) {
	stage := t.TempDir()
	where := []string{"DESTDIR=" + stage, "PREFIX=/opt/wg"}
	must(t, checkout, append(makeBuilt(t, "install"), where...)...)
	must(t, stage, "opt/wg/bin/wiregauge", "--version")
	const theirs = "opt/wg/share/wiregauge/ci/suites/ours.yaml"
	must(t, stage, "touch", theirs)
	must(t, checkout, append([]string{"make", "uninstall"}, where...)...)
	var left []string
	err := fs.WalkDir(os.DirFS(stage), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			left = append(left, path)
		}
		return err
	})
	if err != nil || !slices.Equal(left, []string{theirs}) {
		t.Errorf("uninstalling left %q (%v), want only the user's own file", left, err)
	}
	if out := testenv.Run(t, checkout, nil, "make", "uninstall", "DESTDIR="+stage, "PREFIX="); !strings.Contains(out.Stderr, "PREFIX is empty") {
		t.Errorf("an empty PREFIX: %s", out)
	}
}
