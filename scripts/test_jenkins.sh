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
  WIREGAUGE_DB=/var/lib/wiregauge/baselines.db scripts/test_jenkins.sh --require-baseline

A Jenkins build of the main branch adds its run to the history of a store that
exists, unless WIREGAUGE_RECORD=no. No other build writes to the store.

Exit status: 0 nothing failed; 1 a regression, a broken limit or corrupt data;
2 bad usage or input; 3 could not build or measure.
END
}

# no_result CAUSE leaves a report of one error, for a run that wrote none.
no_result() {
	say "$1"
	mkdir -p -- "$out"
	printf '**wiregauge measured nothing:** %s.\n' "$1" >"$out/summary.md"
	echo 'Nothing was measured' >"$out/status.txt"
	printf '%s\n' '<?xml version="1.0" encoding="UTF-8"?>' \
		'<testsuites name="wiregauge" tests="1" errors="1">' \
		'<testsuite name="wiregauge" tests="1" failures="0" errors="1">' \
		'<testcase classname="wiregauge.run" name="the run finishes">' \
		"<error type=\"error\" message=\"$1\">$1</error>" \
		'</testcase></testsuite></testsuites>' >"$out/junit.xml.new"
	mv -- "$out/junit.xml.new" "$out/junit.xml"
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

# A failed run is recorded too: the history is there to show when it began.
record_history() {
	if [ ! -f "$store" ] && [ "${store#git:}" = "$store" ]; then return 0; fi
	if [ "$kind" = main ] && [ "$status" -le 1 ] && [ "${WIREGAUGE_RECORD:-}" != no ]; then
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
for name in junit.xml results.json summary.md status.txt report.html report.css results.tap plot.csv gobench.txt; do
	if [ -e "$out/$name" ]; then rm -f -- "$out/$name"; fi
done

kind=$(build_kind)
say "this is a $kind build"
choose_store "$@"
if [ "$kind" = pull-request ] && [ -f "$store" ] && { [ -w "$store" ] || [ -w "$(dirname -- "$store")" ]; }; then
	say "warning: this agent may write to $store, and so may the pull request's code; give it read access only"
fi

# A wiregauge that is built here has the pull request's own suite built in, so
# that file is read from the target. An installed one is out of its reach.
if [ -z "$(option --suite '' "$@")" ]; then
	for argument; do
		shift
		if [ "$argument" != --suite-from-target ]; then
			set -- "$@" "$argument"
		elif in_source_tree && [ "${source_dir#"$(pwd -P)"}" != "$source_dir" ]; then
			set -- "$@" --suite "$source_dir/ci/default.yaml" "$argument"
		fi
	done
fi

if ! build_programs; then
	if [ -n "$aborted" ]; then
		no_result "aborted while wiregauge was being built"
	else
		no_result "wiregauge could not be built; the log above says why"
	fi
	exit 3
fi

if [ "$out" = "$workspace/wiregauge-out" ]; then own_folder "$out"; fi
status=0
supervise "$wiregauge" check --out "$out" "$@" || status=$?
if [ ! -f "$out/junit.xml" ] && [ "$status" != 0 ]; then
	no_result "wiregauge check ended with status $status before it had a report; the log above says why"
fi
record_history
print_links
exit "$((status > 3 ? 3 : status))"
