#!/usr/bin/env bash
# Boots an emulated two-socket SandyBridge machine with a Soft-RoCE adapter on
# each socket, and runs the lab's checks in it, or a command.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
src=$(cd "$here/../.." && pwd)

usage() {
	cat <<EOF
Usage: ci/lab/run.sh [--bin DIR] [--short] [--run REGEX] [--timeout SECONDS]
       ci/lab/run.sh [--bin DIR] [--out DIR] [--timeout SECONDS] -- COMMAND [ARG...]

  --bin DIR          where wiregauge and wiregauge-engine are (default: bin)
  --short            the pass that CI runs
  --run REGEX        only the checks whose names match
  --out DIR          copy there what the guest leaves in \$LAB_OUT
  --timeout SECONDS  stop the guest after this long (default: 1800)

The guest has CPUs 0,1 and the adapter rxe1 (10.77.1.1) on socket 0, and CPUs 2,3
and rxe0 (10.77.0.1) on socket 1. Each adapter reaches only itself. The command
runs as root in the current folder, on a copy of the host's files that is lost at
the end. One that makes the kernel patch itself, as tracing does, can hang QEMU.

The kernel is Debian's, and is kept in \$WIREGAUGE_LAB_CACHE or ~/.cache/wiregauge/lab.
Where apt does not offer it, set \$WIREGAUGE_LAB_KERNEL to a linux-image .deb file.

Exits with the status of the checks or the command; 2 for bad usage; 3 if the
lab could not run.
EOF
}

fail() {
	echo "lab: $2" >&2
	exit "$1"
}

# need names every missing program at once. Each argument is PROGRAM:PACKAGE.
need() {
	local pair programs=() packages=()
	for pair; do
		if ! PATH=$PATH:/usr/sbin:/sbin command -v "${pair%:*}" >/dev/null; then
			programs+=("${pair%:*}")
			packages+=("${pair#*:}")
		fi
	done
	((${#programs[@]} == 0)) || fail 3 "needs ${programs[*]}: install ${packages[*]}"
}

check_host() {
	[[ $(uname -m) == x86_64 ]] || fail 3 "needs an x86-64 host, since the guest runs the host's programs"
	need qemu-system-x86_64:qemu-system-x86 busybox:busybox-static rdma:iproute2 ib_write_bw:perftest
	if ldd "$(command -v busybox)" >/dev/null 2>&1; then
		fail 3 "needs a static busybox: install busybox-static"
	fi
	compgen -G '/usr/lib*/*/libibverbs/librxe-*' >/dev/null || compgen -G '/usr/lib*/libibverbs/librxe-*' >/dev/null ||
		fail 3 "needs libibverbs' Soft-RoCE provider: install ibverbs-providers"
	[[ -x $bin/wiregauge && -x $bin/wiregauge-engine ]] || fail 3 "no wiregauge and wiregauge-engine in $bin: run make"
}

make_initramfs() {
	mkdir -p "$work/initramfs/bin"
	cp "$(command -v busybox)" "$work/initramfs/bin/busybox"
	install -m 755 "$here/init" "$work/initramfs/init"
	cp -r "$kernel/modules" "$work/initramfs/modules"
	(cd "$work/initramfs" && find . | busybox cpio -o -H newc >../initramfs.cpio 2>/dev/null)
}

# write_command leaves the script that the guest runs.
write_command() {
	{
		printf 'export HOME=/root LAB_OUT=/run/lab/out WIREGAUGE_SRC=%q\n' "$src"
		printf 'export PATH=%q:/usr/sbin:/usr/bin:/sbin:/bin\n' "$(cd "$bin" && pwd)"
		printf 'ulimit -l unlimited\ncd %q || exit\n' "$PWD"
		printf '%q ' exec "$@"
	} >"$work/share/command"
}

# Each interface hangs off its own socket's PCI bridge, and its hub leads
# nowhere: nothing that the guest sends reaches the host's network. See
# ci/lab/init for the reason behind maxcpus and no_ipi_broadcast.
start_guest() {
	local n node args=(
		-M q35 -accel tcg -cpu 'SandyBridge,model=45' -smp '4,sockets=2,cores=2' -m 2G
		-nodefaults -display none -no-reboot
		-kernel "$kernel/vmlinuz" -initrd "$work/initramfs.cpio"
		-append 'console=ttyS0 panic=-1 mitigations=off cryptomgr.notests no_timer_check maxcpus=1 no_ipi_broadcast=1'
		-serial "file:$work/console" -serial stdio
		-fsdev 'local,id=host,path=/,security_model=none,readonly=on,multidevs=remap'
		-device 'virtio-9p-pci,fsdev=host,mount_tag=host,bus=pcie.0'
		-fsdev "local,id=share,path=${work//,/,,}/share,security_model=none"
		-device 'virtio-9p-pci,fsdev=share,mount_tag=share,bus=pcie.0'
	)
	for n in 0 1; do
		args+=(-object "memory-backend-ram,id=ram$n,size=1G" -numa "node,nodeid=$n,memdev=ram$n,cpus=$((2 * n))-$((2 * n + 1))")
	done
	for n in 0 1; do
		node=$((1 - n))
		args+=(
			-device "pxb-pcie,id=bridge$n,bus=pcie.0,bus_nr=$((64 + 64 * n)),numa_node=$node"
			-device "pcie-root-port,id=port$n,bus=bridge$n,chassis=$((n + 1))"
			-netdev "hubport,id=net$n,hubid=$n"
			-device "virtio-net-pci,netdev=net$n,mac=52:54:00:77:00:0$n,bus=port$n,romfile="
		)
	done
	# In the background, so that a signal to this script is handled at once.
	timeout --foreground --kill-after 5 "$limit" qemu-system-x86_64 "${args[@]}" </dev/null 2>"$work/qemu" &
	guest=$!
}

stop_guest() {
	[[ $guest ]] || return 0
	kill "$guest" 2>/dev/null || true
	wait "$guest" || true
}

# await_boot fails if the guest has neither booted nor ended in the given seconds.
await_boot() {
	local deadline=$((SECONDS + $1))
	while [[ ! -e $work/share/booted ]] && kill -0 "$guest" 2>/dev/null; do
		((SECONDS < deadline)) || return 1
		sleep 0.2
	done
}

last_words() {
	grep -v 'warning:' "$work/qemu" || true
	tail -n 30 "$work/console" || true
}

# A boot that hangs is the emulator's fault, and no check has run yet, so it gets
# a second try. That one has the whole time limit, in case the host is only slow.
run_guest() {
	local boot_limit=120
	start_guest
	if ! await_boot "$boot_limit"; then
		stop_guest
		last_words >&2
		echo "lab: the guest did not boot in $boot_limit s; trying once more" >&2
		rm -f "$work/share/booted" "$work/share/status"
		start_guest
	fi
	wait "$guest" || ended=$?
	guest=
}

bin=$src/bin out='' limit=1800 names=. short=false command=()
while (($#)); do
	case $1 in
	--bin | --out | --run | --timeout)
		(($# > 1)) || fail 2 "$1 needs a value; see --help"
		case $1 in
		--bin) bin=$2 ;;
		--out) out=$2 ;;
		--run) names=$2 ;;
		--timeout) limit=$2 ;;
		esac
		shift
		;;
	--short) short=true ;;
	-h | --help)
		usage
		exit 0
		;;
	--)
		(($# > 1)) || fail 2 "no command after --"
		command=("${@:2}")
		break
		;;
	*) fail 2 "unknown argument $1; see --help" ;;
	esac
	shift
done
[[ $limit =~ ^[1-9][0-9]*$ ]] || fail 2 "--timeout takes whole seconds, not '$limit'"
[[ ${#command[@]} == 0 || $names == . && $short == false ]] || fail 2 "--short and --run choose checks, and cannot go with a command"
grep -qP -- "${names%%/*}" < <(sed -n 's/^func \(Test\w*\)(t .*/\1/p' "$here"/*_test.go) ||
	fail 2 "no check matches '$names'; they are the Test functions in ci/lab"
[[ -z $out ]] || mkdir -p "$out" || fail 2 "cannot make the folder '$out' for --out"

check_host
# The script's checksum is in the name, so that a new list of modules is fetched.
kernel=${WIREGAUGE_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wiregauge/lab}/$(basename "${WIREGAUGE_LAB_KERNEL:-debian}" .deb)-$(cksum <"$here/kernel.sh" | cut -d' ' -f1)
"$here/kernel.sh" "$kernel"

work=$(mktemp -d) guest='' ended=0
trap 'stop_guest; rm -rf "$work"' EXIT
trap 'fail 3 "stopped by a signal"' INT TERM HUP
mkdir -p "$work/share/out"
if ((${#command[@]} == 0)); then
	need go:golang cc:gcc
	(cd "$src" && go test -c -buildvcs=false -tags lab -o "$work/checks" ./ci/lab) || fail 3 "could not build the checks"
	command=("$work/checks" -test.v -test.run "$names" "-test.short=$short")
fi
make_initramfs
write_command "${command[@]}"
run_guest

[[ -z $out ]] || cp -r "$work/share/out/." "$out" || fail 3 "could not copy the guest's files to '$out'"
if [[ ! -s $work/share/status ]]; then
	last_words >&2
	when='during its boot'
	[[ ! -e $work/share/booted ]] || when='after it had booted'
	((ended != 124)) || fail 3 "the guest reached the limit of $limit s $when; raise --timeout if it was only slow"
	fail 3 "the guest ended $when, without a result; its last words are above"
fi
exit "$(<"$work/share/status")"
