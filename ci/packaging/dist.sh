#!/bin/sh
# Packs the programs that make has built in $BIN as a tarball and, where
# Debian's tools are installed, as a .deb. They go to $DIST.
set -eu
umask 022
cd "$(dirname "$0")/../.."

go=${GO:-go}
mkdir -p -- "${DIST:-dist}"
dist=$(CDPATH='' cd -- "${DIST:-dist}" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM HUP

version=$("${BIN:-bin}/wiregauge" --version)
version=${version##* }
release=${version%%+*}
name=wiregauge-$release-linux-$("$go" env GOARCH)
# The commit's time dates every file, so that packing twice gives the same bytes.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

# notices prints the licence of everything that is linked into the programs.
notices() {
	modules=$("$go" list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./harness/cmd/... ./engine/cmd/...)
	printf 'Go %s\n%s\n' "$("$go" env GOROOT)" "$modules" | LC_ALL=C sort -u | while read -r module dir; do
		for licence in "$dir"/LICENSE* "$dir"/COPYING* "$dir"/NOTICE*; do
			if [ -f "$licence" ]; then printf '==== %s\n\n%s\n\n' "$module" "$(cat "$licence")"; fi
		done
	done
}

stage() {
	PREFIX=$work/$name DESTDIR='' ci/packaging/install.sh >/dev/null
	strip "$work/$name"/bin/*
	notices >"$work/$name/share/wiregauge/THIRD-PARTY-LICENSES"
}

pack_tarball() {
	tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -czf "$work/$name.tar.gz" "$name"
}

# debian_tree lays the staged files out where Debian looks for them.
debian_tree() {
	mkdir -p "$1/DEBIAN"
	mv "$work/$name" "$1/usr"
	mv "$1/usr/share/zsh/site-functions" "$1/usr/share/zsh/vendor-completions"
	mkdir -p "$1/usr/share/doc/wiregauge"
	cat LICENSE "$1/usr/share/wiregauge/THIRD-PARTY-LICENSES" >"$1/usr/share/doc/wiregauge/copyright"
	ln -s ../../wiregauge/README.md ../../wiregauge/CHANGELOG.md ../../wiregauge/docs "$1/usr/share/doc/wiregauge/"
	(cd "$1" && find usr -type f -exec md5sum {} + | LC_ALL=C sort -k 2 >DEBIAN/md5sums)
}

pack_deb() {
	tree=$work/debian/wiregauge
	debian_tree "$tree"
	# A commit's name does not sort, so its time goes first and apt can upgrade.
	case $version in
	*+*) version=$release+git$(date -u -d "@$SOURCE_DATE_EPOCH" +%Y%m%d%H%M%S).${version#*+} ;;
	esac
	: >"$work/debian/control" # dpkg-shlibdeps will not start without one
	depends=$(cd "$work" && dpkg-shlibdeps -O "$tree"/usr/bin/*)
	# That answers for this host's C library. Programs built against an older one name what they need.
	if [ -n "${GLIBC_SYSROOT-}" ]; then
		depends="libc6 (>= $(objdump -p "$tree"/usr/bin/* | sed -n 's/.* GLIBC_\([0-9.]*\)$/\1/p' | sort --version-sort | tail -n 1))"
	fi
	{
		echo "Package: wiregauge"
		echo "Version: $version"
		echo "Architecture: $(dpkg --print-architecture)"
		echo "Maintainer: ${DEBFULLNAME:-The wiregauge authors} <${DEBEMAIL:-wiregauge@localhost}>"
		echo "Installed-Size: $(du -sk --apparent-size "$tree/usr" | cut -f 1)"
		echo "Depends: ${depends#shlibs:Depends=}"
		cat ci/packaging/control
	} >"$tree/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$tree" "$work" >/dev/null
}

stage
pack_tarball
if command -v dpkg-shlibdeps >/dev/null; then
	pack_deb
else
	echo "${0##*/}: made no .deb, which needs dpkg-shlibdeps: install dpkg-dev" >&2
fi

cd "$work"
rm -rf "$name" debian
sha256sum wiregauge* >SHA256SUMS
rm -f "$dist"/wiregauge-*-linux-*.tar.gz "$dist"/wiregauge_*.deb
for file in wiregauge* SHA256SUMS; do
	mv -f "$file" "$dist/"
	echo "$dist/$file"
done
