#!/bin/sh
# Says which of Go, a C compiler and make is missing. It runs no other program,
# so that it works however bare the machine is.
set -eu

status=0

# need COMMAND WHAT REMEDY. COMMAND may have arguments, as CC='ccache gcc' does.
need() {
	if ! command -v "$1" >/dev/null && ! command -v "${1%% *}" >/dev/null; then
		echo "wiregauge needs $2, and '$1' is not on PATH: $3" >&2
		status=1
	fi
}

# Where CC is not set, Go uses gcc, or else clang.
compiler=gcc
if ! command -v gcc >/dev/null && command -v clang >/dev/null; then
	compiler=clang
fi

need "${GO:-go}" Go "install Go 1.26 or later, or add its bin folder to PATH"
need "${CC:-$compiler}" "a C compiler" "install gcc or clang, or set CC"
need "${MAKE:-make}" make "install GNU make"
exit "$status"
