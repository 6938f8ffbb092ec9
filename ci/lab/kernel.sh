#!/usr/bin/env bash
# Usage: kernel.sh DIR
#
# Leaves in DIR the lab's kernel (vmlinuz) and the modules that it loads
# (modules/, named in load order). They come from Debian's package, which is
# unpacked and never installed. Does nothing if DIR is there already.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

dir=$1
modules=(virtio_pci virtio_net 9pnet_virtio 9p overlay macvlan crc32_generic ib_uverbs rdma_ucm rdma_rxe nfsd nfsv3 nfsv4)

fail() {
	echo "lab: $*" >&2
	exit 3
}

# fetch prints the path of the kernel package, which it puts in the given folder.
fetch() {
	local package
	command -v apt-get >/dev/null ||
		fail "no apt-get to fetch Debian's kernel; set WIREGAUGE_LAB_KERNEL to a linux-image-*-amd64 .deb file"
	package=$(apt-cache depends linux-image-amd64 2>/dev/null | awk '/Depends: linux-image-/ { print $2; exit }') || true
	[[ $package ]] ||
		fail "apt does not know Debian's linux-image-amd64; run 'apt-get update', or set WIREGAUGE_LAB_KERNEL to its .deb file"
	echo "lab: fetching $package" >&2
	(cd "$1" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package" >&2) ||
		fail "could not fetch $package; run 'apt-get update' and try again"
	echo "$1"/*.deb
}

[[ -e $dir/vmlinuz ]] && exit 0
command -v dpkg-deb >/dev/null || fail "needs dpkg-deb: install dpkg"
command -v depmod >/dev/null || fail "needs depmod: install kmod"

mkdir -p "$(dirname "$dir")"
work=$(mktemp -d "$dir.XXXXXX")
trap 'rm -rf "$work"' EXIT

deb=${WIREGAUGE_LAB_KERNEL:-$(fetch "$work")}
dpkg-deb --extract "$deb" "$work/root" || fail "could not unpack $deb"
[[ -d $work/root/lib ]] || ln -s usr/lib "$work/root/lib"
images=("$work"/root/boot/vmlinuz-*)
[[ -f ${images[0]} ]] || fail "$deb holds no kernel"
release=${images[0]##*/vmlinuz-}

mkdir -p "$work/done/modules"
cp "${images[0]}" "$work/done/vmlinuz"
depmod --basedir "$work/root" "$release"
modprobe --dirname "$work/root" --set-version "$release" --config /dev/null --show-depends --all "${modules[@]}" >"$work/order" ||
	fail "kernel $release lacks one of the modules ${modules[*]}"
n=100
while read -r module; do
	cp "$module" "$work/done/modules/$((n++))-${module##*/}"
done < <(awk '$1 == "insmod" { sub(/^insmod /, ""); sub(/ +$/, ""); if (!seen[$0]++) print }' "$work/order")

# Another run may have got there first.
mv -T "$work/done" "$dir" 2>/dev/null || [[ -e $dir/vmlinuz ]]
