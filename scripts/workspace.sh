# shellcheck shell=sh
# What test_jenkins.sh and refresh_baselines.sh share: where things go, what
# kind of build this is, and how the programs are built and run. They set
# $source_dir before they read this file.

: "${source_dir:?}"

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

# By hand, the workspace is the current folder, or the top of the source tree
# from anywhere inside it.
case $(pwd -P)/ in
"$source_dir"/*) workspace=${WORKSPACE:-$source_dir} ;;
*) workspace=${WORKSPACE:-$PWD} ;;
esac
case $workspace in
/*) ;;
*) workspace=$PWD/$workspace ;;
esac
build_dir=$workspace/wiregauge-build

# In wiregauge's source tree the scripts build the program. Anywhere else they
# use the one that was installed with them, or else the one on the PATH.
in_source_tree() { [ -d "$source_dir/harness/cmd/wiregauge" ]; }
if in_source_tree; then
	wiregauge=$build_dir/bin/wiregauge
elif [ "${source_dir%/share/wiregauge}" != "$source_dir" ]; then
	wiregauge=${source_dir%/share/wiregauge}/bin/wiregauge
else
	wiregauge=wiregauge
fi

# option NAME DEFAULT ARGUMENT... prints the value that the arguments give NAME.
option() {
	name=$1 value=$2 previous=
	shift 2
	for argument; do
		if [ "$previous" = "$name" ]; then value=$argument; fi
		case $argument in "$name"=*) value=${argument#*=} ;; esac
		previous=$argument
	done
	printf '%s\n' "$value"
}

wants_help() {
	for argument; do
		case $argument in -h | --help) return 0 ;; esac
	done
	return 1
}

# build_kind prints pull-request, main, branch or manual. The program refuses a
# pull request's writes too; asking here saves a build that could only fail.
build_kind() {
	change=${CHANGE_ID:-}${ghprbPullId:-}${gitlabMergeRequestIid:-}${GITHUB_BASE_REF:-}${CI_MERGE_REQUEST_IID:-}
	change=$change${SYSTEM_PULLREQUEST_PULLREQUESTID:-}
	if [ "${BUILDKITE_PULL_REQUEST:-false}" != false ]; then change=$BUILDKITE_PULL_REQUEST; fi
	branch=${BRANCH_NAME:-${GERRIT_BRANCH:-${GERRIT_REFNAME:-${GIT_BRANCH:-}}}}
	if [ "${GERRIT_EVENT_TYPE:-}" != change-merged ]; then
		change=$change${GERRIT_CHANGE_NUMBER:-}${GERRIT_CHANGE_ID:-}
		for ref in "$branch" "${sha1:-}" "${GERRIT_REFSPEC:-}"; do
			case /$ref in
			*/pr/*/merge | */pr/*/head | */pull/*/merge | */pull/*/head | /refs/changes/*) change=$ref ;;
			esac
		done
	fi
	branch=${branch#refs/heads/} branch=${branch#refs/remotes/} branch=${branch#origin/}
	if [ -n "$change" ]; then
		echo pull-request
	elif [ -z "${BUILD_NUMBER:-}" ]; then
		echo manual
	elif [ "${BRANCH_IS_PRIMARY:-}" = true ] || [ "$branch" = main ] || [ "$branch" = master ]; then
		echo main
	else
		echo branch
	fi
}

default_store=$workspace/.wiregauge/baselines.db

# choose_store ARGUMENT... sets $store, and hands it to the program. The program
# requires a store that it is given, so the default is left out until it exists.
choose_store() {
	store=$(option --db "${WIREGAUGE_DB:-}" "$@")
	if [ -z "$store" ] && [ ! -e "$default_store" ]; then return 0; fi
	store=${store:-$default_store}
	export WIREGAUGE_DB="$store"
	case ${BUILD_NUMBER:+jenkins}:$store in
	jenkins:"$workspace"/*.db)
		say "warning: the store is in the workspace, which Jenkins wipes; set WIREGAUGE_DB to a path outside it"
		;;
	esac
}

# own_folder DIR makes a folder that git ignores, whichever project it is in.
own_folder() {
	mkdir -p -- "$1" && echo '*' >"$1/.gitignore"
}

child='' aborted='' interrupted=''

pass_on_abort() {
	aborted=yes interrupted=yes
	if [ -n "$child" ]; then kill -TERM "$child" 2>/dev/null || :; fi
}
trap pass_on_abort TERM INT HUP

# supervise COMMAND... runs a command to its end, even after an abort: Jenkins
# collects the report as soon as this script is gone. The command is in the
# background because a shell runs no trap while one is in the foreground.
supervise() {
	if [ -n "$aborted" ]; then return 3; fi
	{ "$@" <&3 3<&- & } 3<&0
	child=$!
	if [ -n "$aborted" ]; then pass_on_abort; fi
	ended=0 interrupted=yes
	while [ -n "$interrupted" ]; do
		interrupted=
		wait "$child" && waited=0 || waited=$?
		# 127 says that the last wait had the command's own status already.
		if [ "$waited" != 127 ] || [ "$ended" = 0 ]; then ended=$waited; fi
	done
	child=
	return "$ended"
}

build_programs() {
	if ! in_source_tree; then
		command -v "$wiregauge" >/dev/null && return
		say "$wiregauge was not found; install it, and put it on the PATH"
		return 1
	fi
	"$source_dir/scripts/check_tools.sh" && own_folder "$build_dir" || return
	# An agent in a container often has no home that Go may write to.
	if [ ! -w "${HOME:-}" ]; then
		export GOCACHE="${GOCACHE:-$build_dir/go-cache}" GOPATH="${GOPATH:-$build_dir/go}"
		export GOFLAGS="${GOFLAGS:-} -modcacherw"
	fi
	say "building in $build_dir"
	# Through the environment, make passes any path on untouched.
	supervise env BIN="$build_dir/bin" MAKEFLAGS= "${MAKE:-make}" -s -C "$source_dir" all
}
