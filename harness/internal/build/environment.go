package build

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

// Any variable can shape a build, so these list the ones that do not: a name
// that is missing here costs a build, and never gives a wrong verdict. A prefix
// that projects use too, such as BUILD_, is never taken whole.
var (
	// ofJob matches what a CI system or a batch system says about one job.
	ofJob = anyOf(
		// Jenkins and its plugins.
		`BUILD_(ID|NUMBER|URL|TAG|DISPLAY_NAME|TIMESTAMP|USER.*)`, `(ROOT_)?BUILD_CAUSE.*`, `JOB_(NAME|BASE_NAME|URL|DISPLAY_URL)`,
		`RUN_(\w+_)?DISPLAY_URL`, `(JENKINS|HUDSON|GERRIT|GIT)_.*`, `(ghprb|gitlab).*`, `sha1`, `EXECUTOR_NUMBER`, `NODE_(NAME|LABELS)`,
		`WORKSPACE(_TMP)?`, `STAGE_NAME`, `BRANCH_(NAME|IS_PRIMARY)`, `TAG_(NAME|DATE|TIMESTAMP|UNIXTIME)`,
		`CHANGE_(ID|URL|TITLE|AUTHOR.*|TARGET|BRANCH|FORK)`,
		// GitHub, Gitea, Forgejo and Buildkite.
		`(GITHUB|GITEA|FORGEJO|ACTIONS|BUILDKITE)_.*`, `RUNNER_(NAME|TRACKING_ID|TEMP|TEMP_PROJECT_DIR|WORKSPACE|PERFLOG)`,
		// GitLab.
		`CI_(JOB|PIPELINE|COMMIT|MERGE_REQUEST|EXTERNAL_PULL_REQUEST|RUNNER|CONCURRENT|PROJECT|SERVER|NODE|REGISTRY|PAGES|UPSTREAM)_.*`,
		`CI_(REPOSITORY_URL|BUILDS_DIR|OPEN_MERGE_REQUESTS)`, `GITLAB_.*`,
		// Azure Pipelines.
		`BUILD_(BUILD(ID|NUMBER|URI)|CONTAINERID|REASON|(QUEUEDBY|REQUESTEDFOR|SOURCEBRANCH|SOURCEVERSION|REPOSITORY_).*|\w+DIRECTORY)`,
		`SYSTEM_((PULLREQUEST_|JOB|PLAN|STAGE|PHASE|TASK|TIMELINE|PIPELINE|OIDC).*|\w+DIRECTORY)`,
		`AGENT_(ID|NAME|MACHINENAME|JOB.*|\w+DIRECTORY)`, `VSTS_.*`,
		// Slurm, PBS and LSF.
		`(SLURMD?|PBS|LSB)_.*`,
	)
	// ofSession matches what differs between two shells, logins or containers.
	ofSession = anyOf(
		`_`, `PWD`, `OLDPWD`, `SHLVL`, `PS[0-4]`, `PROMPT_COMMAND`, `HIST(FILE|SIZE|FILESIZE|CONTROL)`, `LINES`, `COLUMNS`, `LS_COLORS`,
		`TERM(_.*)?`, `COLORTERM`, `TMUX(_PANE)?`, `STY`, `WINDOW(ID)?`, `(WAYLAND_)?DISPLAY`, `XAUTHORITY`, `GPG_(TTY|AGENT_INFO)`,
		`(SSH|SUDO|DBUS|VSCODE|KITTY|KONSOLE|GNOME_TERMINAL|ITERM|KUBERNETES|WIREGAUGE)_.*`, `XDG_(SESSION_.*|RUNTIME_DIR|SEAT|VTNR)`,
		`KRB5CCNAME`, `MOTD_SHOWN`, `INVOCATION_ID`, `JOURNAL_STREAM`, `SYSTEMD_EXEC_PID`, `HOSTNAME`, `TMPDIR`, `TMP`, `TEMP`,
		`TRACEPARENT`, `TRACESTATE`,
	)
)

func anyOf(patterns ...string) func(string) bool {
	whole := lazy.Compile(`^(?:` + strings.Join(patterns, "|") + `)$`)
	return func(text string) bool { return whole().MatchString(text) }
}

// environment gives, in order, the variables that may shape a build. One that
// describes the job counts if the command or the scripts name it. Scripts name
// $PWD and tokens all the time, so for those only the command is heeded.
func environment(command, scripts string) []string {
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case name == "PWD": // the build gets its own
			return true
		case ofSession(name), secret.IsCertain(name, value): // a token may be new for each job
			return !mentions(command, name)
		case ofJob(name):
			return !mentions(command, name) && !mentions(scripts, name)
		}
		return false
	})
	slices.Sort(variables)
	return variables
}

func mentions(text, name string) bool {
	return strings.Contains(text, name) && regexp.MustCompile(`\b`+regexp.QuoteMeta(name)+`\b`).MatchString(text)
}
