//go:build lab

package lab

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// nfsScript starts the kernel's NFS server, and mounts one export several times.
// No two mounts share a cache, so each sees the others' writes only through the
// server, as another host would. The two of version 4 differ in their minor
// version: otherwise the server would take them for one client, and would not
// tell one of them when the other writes.
const nfsScript = `
mkdir -p /srv/nfs /run/rpcbind /var/lib/nfs/sm /var/lib/nfs/sm.bak
mount -t tmpfs -o mode=1777 export /srv/nfs
mount -t nfsd nfsd /proc/fs/nfsd
echo "hosts: files" >/etc/nsswitch.conf
rpcbind
rpc.statd --no-notify
exportfs -o rw,no_root_squash,no_subtree_check,fsid=0 127.0.0.1:/srv/nfs
rpc.mountd
rpc.nfsd --grace-time 10 --lease-time 60 4
attach() { mkdir -p "/mnt/$1" && mount -t nfs -o "nosharecache,$2" "127.0.0.1:$3" "/mnt/$1"; }
attach v3a vers=3 /srv/nfs
attach v3b vers=3 /srv/nfs
attach v4a vers=4.1 /
attach v4b vers=4.2 /
attach nolock vers=3,nolock /srv/nfs
`

func TestNFS(t *testing.T) {
	testenv.Need(t, "rpc.nfsd", "nfs-kernel-server")
	expect(t, 0, nil, "sh -ec", nfsScript)
	t.Chdir(t.TempDir())
	write(t, "run.jsonl", `{"test": "put", "metric": "latency", "value": 2e-7}`+"\n")
	const refresh = "wiregauge baseline refresh --results run.jsonl --reason lab --db"
	expect(t, 0, nil, refresh+" /srv/nfs/old.db")

	for _, version := range []string{"v3", "v4"} {
		t.Run("EightWriters/"+version, func(t *testing.T) {
			var writers sync.WaitGroup
			for i, mount := range slices.Repeat([]string{version + "a", version + "b"}, 4) {
				writers.Go(func() {
					if out := testenv.Run(t, "", nil, append(strings.Fields(refresh), "/mnt/"+mount+"/"+version+".db", "--reason", fmt.Sprint("writer ", i))...); out.Code != 0 {
						t.Errorf("%s: %s", mount, out)
					}
				})
			}
			writers.Wait()
			log := decode[[]struct{ Reason string }](t, expect(t, 0, nil, "wiregauge baseline log --json --db /srv/nfs/"+version+".db").Stdout)
			if len(log) != 8 {
				t.Errorf("the store has the versions %v", log)
			}
		})
	}

	t.Run("Group", func(t *testing.T) {
		fullPassOnly(t)
		expect(t, 0, nil, "install -d -m 2775 -g 500 /mnt/v4a/group")
		expect(t, 0, nil, "chmod 755 . ..")
		expect(t, 0, nil, "cp", testenv.Need(t, "wiregauge", "wiregauge"), ".")
		for user, mount := range map[string]string{"1001": "v3a", "1002": "v4b"} {
			expect(t, 0, nil, "setpriv --groups 500 --reuid "+user+" --regid "+user+" sh -c", "umask 002; ./"+refresh+" /mnt/"+mount+"/group/b.db")
		}
	})

	write(t, "suite.yaml", "version: 1\ntests:\n  - name: t\n    command: [echo, BenchmarkPing 1000 200 ns/op]\n    limits: {latency: {max: 1s}}\n")
	const check = "wiregauge check --suite suite.yaml --cpus 0,1"
	t.Run("CPULock", func(t *testing.T) {
		for _, mount := range []string{"v3", "v4"} {
			// The holder lets go only once the check has said that it waits.
			expect(t, 0, []string{"WIREGAUGE_LOCK_DIR=/mnt/" + mount + "b"}, "sh -ec", `
				exec 9>>"$0"; flock 9
				`+check+` >log 2>&1 9>&- &
				until grep -qi waiting log; do kill -0 $!; sleep 0.2; done
				flock -u 9; wait $!`, "/mnt/"+mount+"a/wiregauge-lab-cpu0.lock")
		}
	})

	t.Run("LocalLocks", func(t *testing.T) {
		says(t, expect(t, 2, nil, refresh+" /mnt/nolock/old.db"), "mounted with nolock")
		expect(t, 0, nil, "wiregauge check --results run.jsonl --require-baseline --db /mnt/nolock/old.db")
	})

	t.Run("TwoCaches", func(t *testing.T) {
		expect(t, 0, nil, "sh -ec", "mkdir /mnt/twin; mount -t nfs -o vers=4.1,nosharecache 127.0.0.1:/ /mnt/twin")
		says(t, expect(t, 2, nil, refresh+" /mnt/v4a/old.db"), "under /mnt/twin")
		expect(t, 0, nil, "umount /mnt/twin")
	})

	// The client asks its rpc.statd when it first locks at a server's address.
	expect(t, 0, nil, "sh -ec", `
		exportfs -o rw,no_root_squash,no_subtree_check,fsid=0 10.77.0.1:/srv/nfs
		mkdir /mnt/down && mount -t nfs -o vers=3 10.77.0.1:/srv/nfs /mnt/down`)
	stopDaemon(t, "rpc.statd")

	// While rpcbind runs, the kernel goes on waiting for rpc.statd to come back.
	t.Run("LockServiceSilent", func(t *testing.T) {
		fullPassOnly(t)
		says(t, expect(t, 2, nil, refresh+" /mnt/down/old.db"), "has not answered")
	})

	t.Run("LockServiceDown", func(t *testing.T) {
		stopDaemon(t, "rpcbind")
		says(t, expect(t, 2, nil, refresh+" /mnt/down/old.db"), "file locks do not work")
		says(t, expect(t, 2, nil, "wiregauge baseline list --db /mnt/down/old.db"), "file locks do not work")
		out := testenv.Run(t, "", []string{"WIREGAUGE_LOCK_DIR=/mnt/down"}, strings.Fields(check)...)
		if says(t, out, "WIREGAUGE_LOCK_DIR"); out.Code < 2 {
			t.Errorf("without its lock, the check gave %s", out)
		}
	})
}

// stopDaemon ends every copy of one of the guest's daemons. There may be
// two of rpc.statd, since mount.nfs starts one if the first does not answer.
func stopDaemon(t *testing.T, name string) {
	t.Helper()
	expect(t, 0, nil, "sh -ec", `kill $(pidof "$0"); while pidof "$0"; do sleep 0.2; done`, name)
}

func says(t *testing.T, out testenv.Outcome, want string) {
	t.Helper()
	if !strings.Contains(out.Stdout+out.Stderr, want) {
		t.Errorf("want %q in %s", want, out)
	}
}
