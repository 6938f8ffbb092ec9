#!/bin/bash
# Builds the packages against the C library in a sysroot, checks that they ask
# for nothing newer than glibc 2.28, and runs a gate with that library alone.
#
#   ci/packaging/old_glibc.sh SYSROOT
set -euo pipefail
oldest=2.28
sysroot=$(realpath -e -- "${1:?give the sysroot of glibc $oldest; docs/install.md says how to get one}")
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

at_most() { printf '%s\n' "$1" "$2" | sort --check=quiet --version-sort; }

make dist GLIBC_SYSROOT="$sysroot" BIN="$work/bin" DIST="$work/dist" >/dev/null
root=$work/root
mkdir -p "$root"/{opt,proc,sys,dev,tmp}
tar -xzf "$work"/dist/*.tar.gz -C "$root/opt" --strip-components 1

for program in "$root"/opt/bin/*; do
	needs=$(objdump -p "$program" | sed -n 's/.* GLIBC_\([0-9.]*\)$/\1/p' | sort --version-sort | tail -n 1)
	at_most "${needs:?no glibc symbols were found}" "$oldest" || fail "${program##*/} needs glibc $needs, which is newer than $oldest"
	echo "${program##*/} needs glibc $needs"
done
for package in "$work"/dist/*.deb; do
	[[ -e $package ]] || continue
	needs=$(dpkg-deb --field "$package" Depends | sed -n 's/.*libc6 (>= \([0-9.]*\)).*/\1/p')
	at_most "${needs:?the .deb does not depend on libc6}" "$oldest" || fail "the .deb asks for libc6 $needs, which is newer than $oldest"
done

# The root holds no library but the sysroot's, so none of this host's can stand in.
mkdir "$root/lib64"
cp -a "$sysroot"/lib64/*.so* "$root/lib64/"
ln -s lib64 "$root/lib"
cat >"$root/tmp/suite.yaml" <<'SUITE'
tests:
  - name: tcp
    engine: {test: am_lat, transport: tcp, sizes: [8]}
    limits: {latency: {max: 1s}}
SUITE
# shellcheck disable=SC2016 # the inner shell expands these
unshare --map-root-user --mount sh -ec '
	for dir in proc sys dev; do mount --rbind "/$dir" "$1/$dir"; done
	inside() { env TMPDIR=/tmp unshare --root "$root" --wd /tmp /opt/bin/wiregauge "$@"; }
	root=$1
	inside check --suite suite.yaml --budget 2s
	inside baseline refresh --suite suite.yaml --budget 2s --reason "old C library"
' sh "$root" || fail "the programs did not work with the C library of $sysroot"
