#!/bin/sh
# Builds wiregauge, measures, and makes the result the baseline.
set -eu

usage() {
	cat <<'END'
Usage: scripts/refresh_baselines.sh --reason TEXT [FLAGS OF 'wiregauge baseline refresh']

Builds wiregauge in wiregauge-build/, measures, and adds the result to the store
as the new baseline of this machine class, with the build that gave it. The store is
$WIREGAUGE_DB, or else .wiregauge/baselines.db. Needs Go, a C compiler and make. An
installed copy of this script builds nothing, and uses the installed wiregauge.

  scripts/refresh_baselines.sh --reason 'first baseline'
  scripts/refresh_baselines.sh --reason 'new kernel' --filter '^tcp/' --dry-run

A pull-request build is refused.
END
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

if [ "$(build_kind)" = pull-request ]; then
	say "a pull-request build never writes a baseline; refresh from its target branch, once it is merged"
	exit 2
fi
WIREGAUGE_DB=${WIREGAUGE_DB:-$default_store}
choose_store "$@"

if ! build_programs; then
	say "wiregauge was not built, and the store is as it was"
	exit 3
fi
supervise "$wiregauge" baseline refresh "$@"
