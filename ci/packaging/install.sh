#!/bin/sh
# Installs the programs that make has built in $BIN, with their completion, the
# manual, the suites and their schema, the CI examples and their scripts, under
# $DESTDIR$PREFIX. With --remove it takes the same files away.
# Both packages are made from what it installs.
set -eu
umask 022
cd "$(dirname "$0")/../.."

fail() {
	echo "${0##*/}: $*" >&2
	exit 2
}

bin=${BIN:-bin}
prefix=${PREFIX-/usr/local}
case $prefix in
'') fail "PREFIX is empty; name a folder, as in PREFIX=\$HOME/.local" ;;
\~ | \~/*) prefix=$HOME${prefix#?} ;; # only some shells expand PREFIX=~/x
esac
root=${DESTDIR:-}$prefix
case $root in -*) root=./$root ;; esac

# shared_files lists what goes to share/wiregauge. It keeps the source tree's
# layout, so that the manual's links and paths hold there too.
shared_files() {
	find README.md CHANGELOG.md LICENSE docs ci/default.yaml ci/suite.schema.json ci/suites ci/examples ci/Jenkinsfile* scripts -type f ! -name '*_test.go'
}

# each_file ACTION calls ACTION TARGET MODE COMMAND... for every file of an
# installation. COMMAND prints the file.
each_file() {
	for program in wiregauge wiregauge-engine; do
		"$1" "bin/$program" 755 cat -- "$bin/$program"
		"$1" "share/bash-completion/completions/$program" 644 completion "$program" bash
		"$1" "share/zsh/site-functions/_$program" 644 completion "$program" zsh
		"$1" "share/fish/vendor_completions.d/$program.fish" 644 completion "$program" fish
	done
	files=$(shared_files)
	printf '%s\n' "$files" | while IFS= read -r file; do
		if [ -x "$file" ]; then mode=755; else mode=644; fi
		"$1" "share/wiregauge/$file" "$mode" cat -- "$file"
	done
}

completion() {
	case $1 in
	wiregauge) "$bin/$1" completion "$2" ;;
	*) "$bin/$1" --completion "$2" ;;
	esac
}

# put renames the file into place, so a job that is running keeps its program.
put() {
	target=$root/$1 mode=$2
	shift 2
	mkdir -p "${target%/*}" || fail "cannot write to $root; run this as its owner, or set PREFIX=\$HOME/.local"
	if ! { "$@" >"$target.new" && chmod "$mode" "$target.new" && mv -f "$target.new" "$target"; }; then
		rm -f "$target.new"
		fail "could not install $target"
	fi
}

remove() { rm -f "$root/$1"; }

case $* in
'')
	if [ ! -x "$bin/wiregauge" ] || [ ! -x "$bin/wiregauge-engine" ]; then fail "the programs are not in $bin; run make first"; fi
	each_file put
	echo "installed wiregauge in $root"
	;;
--remove)
	each_file remove
	if [ -d "$root/share/wiregauge" ]; then find "$root/share/wiregauge" -type d -empty -delete; fi
	echo "removed wiregauge from $root"
	;;
*) fail "usage: [PREFIX=DIR] [DESTDIR=DIR] $0 [--remove]" ;;
esac
