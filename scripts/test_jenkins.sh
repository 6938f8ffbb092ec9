#!/bin/sh
# Builds wiregauge and runs the gate, by hand or under Jenkins.
set -eu

usage() {
	cat <<'END'
Usage: scripts/test_jenkins.sh [FLAGS OF 'wiregauge check']

Builds wiregauge in wiregauge-build/, measures, judges, and leaves junit.xml,
results.json, summary.md and report.html in wiregauge-out/. Both folders are
under $WORKSPACE, or else here. Needs Go, a C compiler and make. An installed
copy of this script builds nothing, and uses the installed wiregauge.

  scripts/test_jenkins.sh
  scripts/test_jenkins.sh --filter '^shm/' --budget 30s
  WIREGAUGE_DB=/var/lib/wiregauge/baselines.db scripts/test_jenkins.sh

By hand, with no store, it first makes a baseline in .wiregauge/baselines.db, which
later runs are checked against. A Jenkins build of a pull request first fetches its
target branch. One of the main branch records its run in a store that exists, so
that the baselines follow it, unless WIREGAUGE_RECORD=no. No other build writes to
the store.

Exit status: 0 everything was measured, and nothing is worse or in serious doubt;
1 a regression, a broken limit or corrupt data; 2 bad usage or input; 3 could not
build or measure.
END
}

# is_ours NAME says whether a file in $out is a report that wiregauge wrote. The
# program keeps the list, and later removes the rest of what it wrote.
is_ours() {
	case $1:/${out%/} in
	results.tap:* | plot.csv:* | gobench.txt:*) ;;
	*/wiregauge-out) return 0 ;;
	esac
	if [ -f "$out/$list" ]; then
		[ -f "$out/$1" ] && grep -qxF -- "$(cd -- "$out" && sha256sum "$1")" "$out/$list"
	else
		grep -qsE '^(<testsuites name="wiregauge"|## wiregauge: |\*\*wiregauge measured nothing)' "$out/$1"
	fi
}

# remove_old_reports ARGUMENT... leaves the files that the arguments name.
remove_old_reports() {
	for name in results.json summary.md status.txt report.html report.css results.tap plot.csv gobench.txt junit.xml; do
		for argument; do
			# shellcheck disable=SC3013 # dash, bash and BusyBox all have -ef
			if [ "$out/$name" -ef "${argument##*=}" ]; then continue 2; fi
		done
		if [ -e "$out/$name" ] && is_ours "$name"; then rm -f -- "$out/$name"; fi
	done
}

# leave NAME LINE... writes a report, unless a file has that name.
leave() {
	name=$1
	shift
	if [ -e "$out/$name" ] || [ -L "$out/$name" ]; then return 0; fi
	printf '%s\n' "$@" >"$out/$name"
	(cd -- "$out" && sha256sum "$name" >>"$list") || :
}

# no_result CAUSE leaves a report of one error, for a run that wrote none.
no_result() {
	say "$1"
	mkdir -p -- "$out"
	leave summary.md "**wiregauge measured nothing:** $1."
	leave status.txt 'Nothing was measured'
	leave junit.xml '<?xml version="1.0" encoding="UTF-8"?>' \
		'<testsuites name="wiregauge" tests="1" errors="1">' \
		'<testsuite name="wiregauge" tests="1" failures="0" errors="1">' \
		'<testcase classname="wiregauge.run" name="the run finishes">' \
		"<error type=\"error\" message=\"$1\">$1</error>" \
		'</testcase></testsuite></testsuites>'
}

# fetch_target ARGUMENT... is needed because Jenkins fetches only the change, so that
# a reused workspace has the target as an earlier build left it. A merge commit
# names the target itself.
fetch_target() {
	target=${GERRIT_BRANCH:-${CHANGE_TARGET:-${ghprbTargetBranch:-${gitlabTargetBranch:-}}}}
	target=$(option --base-ref "$target" "$@")
	target=${target#refs/remotes/}
	target=${target#refs/heads/}
	if [ -z "$target" ] || ! remotes=$(git remote 2>/dev/null) || [ -z "$remotes" ]; then return 0; fi
	if [ -n "${ghprbActualCommit:-}" ] && [ "$(git rev-parse -q --verify 'HEAD^2')" = "$ghprbActualCommit" ]; then return 0; fi
	if remote=$(git remote | grep -Fx -- "${target%%/*}"); then
		target=${target#*/}
	else
		remote=$(git remote | grep -x upstream || git remote | grep -x origin || git remote | sed 1q)
	fi
	set --
	if [ "$(git rev-parse --is-shallow-repository)" = true ]; then set -- --unshallow; fi
	say "fetching $target from $remote"
	# Git's own messages may repeat an address with its password.
	supervise env GIT_TERMINAL_PROMPT=0 timeout 600 git fetch --quiet --no-tags --no-recurse-submodules --append "$@" -- \
		"$remote" "+refs/heads/$target:refs/remotes/$remote/$target" 2>/dev/null ||
		grep -qsF "branch '$target' of " "$(git rev-parse --git-path FETCH_HEAD)" || # an earlier step had the credentials
		say "$target could not be fetched as a branch; if it is one and the repository is private, fetch it in an earlier step that has the credentials"
}

print_links() {
	if [ "$out" != "$workspace/wiregauge-out" ] || [ ! -f "$out/report.html" ]; then return 0; fi
	if [ -n "${BUILD_URL:-}" ]; then
		say "report, once archived: ${BUILD_URL%/}/artifact/wiregauge-out/report.html"
	fi
	# Only a freestyle job serves its workspace.
	if [ -n "${JOB_URL:-}" ] && [ -z "${BRANCH_NAME:-}${STAGE_NAME:-}" ]; then
		say "report in the workspace: ${JOB_URL%/}/ws/wiregauge-out/report.html"
	fi
}

# Other CI systems set no BUILD_NUMBER either.
by_hand() {
	case ${CI:-} in
	'' | false | 0) [ "$kind" = manual ] && [ -z "${GITHUB_ACTIONS:-}${GITLAB_CI:-}${TF_BUILD:-}${BUILDKITE:-}${TEAMCITY_VERSION:-}" ] ;;
	*) false ;;
	esac
}

# first_baseline ARGUMENT... measures what the check will, unless that needs no store
# or is of a change. If it fails, the check says why.
first_baseline() {
	"$wiregauge" check "$@" --help >/dev/null 2>&1 || return 0 # a flag is wrong
	previous=
	for argument; do
		shift
		case ${argument%%=*} in
		--base | --base-* | --candidate-env | --build | --results | --require-baseline | --db) return 0 ;;
		esac
		case $previous:${argument%%=*} in
		--suite:* | --candidate:* | --filter:* | --budget:* | --cpus:* | --sysroot:* | \
			*:--suite | *:--candidate | *:--filter | *:--budget | *:--cpus | *:--sysroot) set -- "$@" "$argument" ;;
		esac
		previous=$argument
	done
	say "there is no store yet, so this build becomes the first baseline, in $default_store"
	if supervise "$wiregauge" baseline refresh --db "$default_store" --reason 'first baseline' "$@" >&2; then
		own_folder "${default_store%/*}"
		choose_store
	fi
}

# A failed run is recorded too: pull requests are then not blamed for it.
record_history() {
	if [ ! -f "$store" ] && [ "${store#git:}" = "$store" ]; then return 0; fi
	if [ "$kind" = main ] && [ "$status" != 2 ] && [ -f "$out/results.json" ] && [ -z "$aborted" ] && [ "${WIREGAUGE_RECORD:-}" != no ]; then
		supervise "$wiregauge" baseline record "$out/results.json" ||
			say "warning: this run was not added to the history; its verdict stands"
	fi
}

case $0 in
*/*) source_dir=$(CDPATH='' cd -P -- "${0%/*}/.." && pwd) ;;
*) source_dir=$(cd -P .. && pwd) ;;
esac
# shellcheck source=scripts/workspace.sh
. "$source_dir/scripts/workspace.sh"

if wants_help "$@"; then
	usage
	exit
fi

# Before anything can fail: Jenkins would read an old report as this build's.
out=$(option --out "$workspace/wiregauge-out" "$@")
list=.wiregauge-files
remove_old_reports "$@"

kind=$(build_kind)
say "this is a $kind build"
choose_store "$@"
if [ "$kind" = pull-request ] && [ -f "$store" ] && { [ -w "$store" ] || [ -w "$(dirname -- "$store")" ]; }; then
	say "warning: this agent may write to $store, and so may the pull request's code; give it read access only"
fi

if [ "$kind" = pull-request ]; then fetch_target "$@"; fi

if ! build_programs; then
	if [ -n "$aborted" ]; then
		no_result "aborted while wiregauge was being built"
	else
		no_result "wiregauge could not be built; the log above says why"
	fi
	exit 3
fi

if [ "$out" = "$workspace/wiregauge-out" ]; then own_folder "$out"; fi
if [ -z "$store" ] && by_hand; then first_baseline "$@"; fi
status=0
supervise "$wiregauge" check --out "$out" "$@" || status=$?
if [ ! -f "$out/junit.xml" ] && [ "$status" != 0 ]; then
	no_result "wiregauge check ended with status $status before it had a report; the log above says why"
fi
record_history
print_links
exit "$((status > 3 ? 3 : status))"
