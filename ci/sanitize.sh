#!/bin/sh
# Runs the engine's C under AddressSanitizer and UBSan, through every driver that
# this machine has, and then fuzzes what a listener reads from strangers.
set -eu
cd "$(dirname "$0")/.."

out=$PWD/build/sanitize
engine=$out/wiregauge-engine
rm -rf "$out"
mkdir -p "$out"

# Not Go's -asan, which would instrument and rebuild all the Go too.
flags='-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -fno-inline'
CGO_ENABLED=1 CGO_CFLAGS="-g1 $flags" CGO_LDFLAGS=$flags \
	${GO:-go} build -buildvcs=false -o "$engine" ./engine/cmd/wiregauge-engine
# Reports go to files, so that one from the second process is seen too.
export ASAN_OPTIONS="log_path='$out/report':detect_leaks=0" UBSAN_OPTIONS="log_path='$out/report':print_stacktrace=1"

# run STATUS FLAGS... runs a loopback, and expects an exit status and no report.
run() {
	want=$1
	shift
	status=0
	"$engine" -l -q --duration 5ms --json "$@" >"$out/records" || status=$?
	for report in "$out"/report.*; do
		if [ -e "$report" ]; then
			cat "$report" >&2
			status=report
		fi
	done
	if [ "$status" != "$want" ]; then
		echo "sanitize: wiregauge-engine -l $*: got $status, not exit $want" >&2
		exit 1
	fi
	echo "ok  $(grep '"primary":true' "$out/records" | grep -vc '"status":"skipped"') cases: $*"
}

# batch NAME LINE... writes a batch file whose lines are numbered flags.
batch() {
	file=$out/$1
	shift
	printf '%s\n' "$@" | awk '{ print NR, $0 }' >"$file"
}

cd "$out"
batch uct '-t put_lat' '-t am_lat' '-t add_lat' '-t get' '-t fadd' '-t swap' '-t cswap' '-t add_mr' \
	'-t put_bw' '-t am_bw' '-t get_bw'
batch ucp '-t tag_lat' '-t tag_bw -U' '-t tag_sync_bw' '-t tag_bw -D iov,iov -s 16,48 -i 64' '-t stream_lat' \
	'-t stream_bw -r recv_data' '-t ucp_am_lat -H 16' '-t ucp_am_bw' '-t ucp_put_lat' '-t ucp_put_bw' '-t ucp_get' \
	'-t ucp_add' '-t ucp_fadd' '-t ucp_cswap'
batch built-in '-x shm' '-x cma' '-x tcp' '-x null'
batch layouts '-D short' '-D shortiov' '-D bcopy'
batch modes '--probe' '--verify' '--verify --bidirectional -T 2 -W 3'

run 0 -b built-in -b uct -b modes --sizes 1,4,8,4097,300001
[ "$(uname -m)" != x86_64 ] || run 0 --count -b built-in --case ping -t am_lat --case stream -t am_bw
run 0 -t am_bw -x tcp -6 -E sleep
run 0 -t alltoall --ranks 3
run 0 -t am_bw --rails lo,127.0.0.2 --policy random --verify --bidirectional --sizes 1,4097,300001
run 3 -t put_lat --prefix "$out" --driver verbs
"$engine" --list >list
if sed -n '/^ucx:/,/^[a-z]/p' list | grep -q 'device:'; then
	run 0 -x posix -d memory -b uct -b layouts --verify --sizes 8,61
	run 0 -b ucp --verify --sizes 8,70000
else
	echo "sanitize: there is no UCX here, so its driver is not run" >&2
	[ "${CI:-}" != true ] || exit 1
fi
cd "$OLDPWD"

${GO:-go} test -run '^$' -fuzz '^FuzzDecoder$' -fuzztime 8s ./engine/internal/group
${GO:-go} test -run '^$' -fuzz '^FuzzRequest$' -fuzztime 4s ./engine/perf
