//go:build lab

package lab

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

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

// silenceScript freezes rpc.statd, and loses what is sent to lockd at one address,
// as a firewall might. Ending rpc.statd would not do: Linux 6.1 waits a minute
// for it, and then locks without it.
const silenceScript = `
kill -s STOP $(pidof rpc.statd)
port=$(rpcinfo -p | awk '$3 == "tcp" && $5 == "nlockmgr" { print $4; exit }')
ip neighbour add 10.78.0.1 lladdr 02:00:00:00:00:01 dev net0
ip route add 10.78.0.1 dev net0 table 9
ip rule add priority 1 to 10.78.0.1 dport "$port" table 9
ip rule add priority 2 table local
ip rule delete priority 0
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

	// The client asks its rpc.statd when it first locks at a server's address,
	// so each fault has an address of its own.
	expect(t, 0, nil, "sh -ec", `
		attach() {
			ip address add "$2" dev lo
			exportfs -o rw,no_root_squash,no_subtree_check,fsid=0 "$2:/srv/nfs"
			mkdir "/mnt/$1" && mount -t nfs -o vers=3 "$2:/srv/nfs" "/mnt/$1"
		}
		attach lockd 10.78.0.1; attach statd 10.78.0.2; attach down 10.78.0.3`)

	t.Run("LockServiceSilent", func(t *testing.T) {
		fullPassOnly(t)
		const silent = "has not answered"
		var commands sync.WaitGroup
		defer commands.Wait()
		givesUp := func(want string, env []string, command string) {
			commands.Go(func() {
				began := time.Now()
				out := testenv.Run(t, "", env, strings.Fields(command)...)
				if says(t, out, want); out.Code != 2 || time.Since(began) > 190*time.Second {
					t.Errorf("%s: want exit 2 after one wait of at most 100 s, got after %v: %s", command, time.Since(began), out)
				}
			})
		}
		// This check opens the store before the silence, and reads its baseline during it.
		write(t, "late.yaml", `{version: 1, tests: [{name: t, command: [sh, -c, "touch begun; until [ -e silent ]; do sleep 1; done; echo BenchmarkA 1 5 ns/op"]}]}`)
		expect(t, 0, nil, "sh -ec", `touch silent
			wiregauge baseline refresh --suite late.yaml --keep-build=false --reason lab --db /srv/nfs/late.db
			rm begun silent`)
		givesUp(silent, nil, "wiregauge check --suite late.yaml --db /mnt/lockd/late.db")
		expect(t, 0, nil, "timeout 60 sh -c", "until [ -e begun ]; do sleep 0.2; done")
		expect(t, 0, nil, "sh -ec", silenceScript)
		write(t, "silent", "")
		givesUp(silent, nil, refresh+" /mnt/lockd/old.db")
		givesUp(silent, nil, "wiregauge baseline list --db /mnt/lockd/old.db")
		givesUp(silent, []string{"WIREGAUGE_LOCK_DIR=/mnt/lockd"}, check)
		// For rpc.statd, the kernel's own patience ends first.
		givesUp("file locks do not work", nil, refresh+" /mnt/statd/old.db")
	})

	t.Run("LockServiceDown", func(t *testing.T) {
		stopDaemon(t, "rpc.statd")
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
	expect(t, 0, nil, "sh -ec", `kill -s KILL $(pidof "$0"); while pidof "$0"; do sleep 0.2; done`, name)
}

func says(t *testing.T, out testenv.Outcome, want string) {
	t.Helper()
	if !strings.Contains(out.Stdout+out.Stderr, want) {
		t.Errorf("want %q in %s", want, out)
	}
}
