package mounts

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func TestCheckLocks(t *testing.T) {
	const nfs4 = "nfs4 server:/export rw,vers=4.1,local_lock=none,addr=10.0.0.1"
	const second = nfs4 + "\n2 1 0:51 / /other\\040mount "
	files := fstest.MapFS{
		"etc/on.conf":             {Data: []byte("# tuneUseGlobalFileLocks = false\ntuneUseGlobalFileLocks   = true\n")},
		"etc/off.conf":            {Data: []byte("# tuneUseGlobalFileLocks = true\ntuneUseGlobalFileLocks = false\n")},
		"etc/edited.conf":         {Data: []byte("tuneUseGlobalFileLocks = true\n")},
		"proc/fs/beegfs/a/config": {Data: []byte("cfgFile = /etc/edited.conf\ntuneUseGlobalFileLocks = 0\n")},
		"proc/fs/beegfs/b/config": {Data: []byte("cfgFile = /etc/live.conf\ntuneUseGlobalFileLocks = 1\n")},
	}
	devices := map[string]string{"/mnt/store": "0:50", "/other mount/store": "0:51", "/other mount": "0:51", "/other mount/export/store": "0:50"}
	for _, c := range []struct{ mount, want string }{
		{"ext4 /dev/sda1 rw", ""},
		{nfs4, ""},
		{"nfs server:/export rw,vers=3,nolock", "mounted with nolock"},
		{"nfs server:/export rw,vers=3,local_lock=posix", "local_lock=posix"},
		{"nfs server:/export rw,vers=3,local_lock=flock", ""},
		{"cifs //server/share rw,nobrl", "nobrl"},
		{"cifs //server/share rw", ""},
		{"gfs2 /dev/sdb rw,localflocks", "localflocks"},
		{"fuse.sshfs me@server: rw", "sshfs passes no locks"},
		{"lustre 10.0.0.1@o2ib:/lfs rw,flock", ""},
		{"lustre 10.0.0.1@o2ib:/lfs rw,localflock", "mounted with localflock"},
		{"lustre 10.0.0.1@o2ib:/lfs rw,noflock", "without flock"},
		{"beegfs beegfs_nodev rw,cfgFile=/etc/on.conf", ""},
		{"beegfs beegfs_nodev rw,cfgFile=/etc/live.conf", ""},
		{"beegfs beegfs_nodev rw,cfgFile=/etc/off.conf", "tuneUseGlobalFileLocks"},
		{"beegfs beegfs_nodev rw,cfgFile=/etc/edited.conf", "tuneUseGlobalFileLocks"},
		{"beegfs beegfs_nodev rw,cfgFile=/etc/unreadable.conf", "tuneUseGlobalFileLocks"},
		{second + "rw - " + nfs4, "under /other mount"},
		{second + "rw - nfs4 alias:/export/store rw,vers=4.1,addr=10.0.0.1", "under /other mount"},
		{second + "ro - " + nfs4, ""},
		{second + "rw - nfs4 server:/export rw,vers=4.2,addr=10.0.0.1", ""},
		{second + "rw - nfs4 backup:/export rw,vers=4.1,addr=10.0.0.2", ""},
		{second + "rw - nfs4 server:/homes rw,vers=4.1,addr=10.0.0.1", ""},
		{second + "rw - nfs4 server:/ rw,vers=4.1,addr=10.0.0.1", ""},
	} {
		files["proc/self/mountinfo"] = &fstest.MapFile{Data: []byte("1 1 0:50 / /mnt rw shared:1 - " + c.mount + "\n")}
		err := host{files, func(path string) string { return devices[path] }}.checkLocks("/mnt/store", Posix)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.mount, err, c.want)
		}
	}
}
