package mounts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Lock is a kind of file lock, by the name that NFS gives it.
type Lock string

// The kinds of lock.
const (
	Posix Lock = "posix" // fcntl, which SQLite uses
	Flock Lock = "flock"
)

// CheckLocks reports why a lock in dir would not protect a writer.
func CheckLocks(dir string, lock Lock) error {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return host{os.DirFS("/"), deviceOf}.checkLocks(dir, lock)
}

// host is what the checks look at, so that a test can make one up.
type host struct {
	files    fs.FS
	deviceOf func(path string) string
}

func (h host) read(path string) string {
	text, _ := fs.ReadFile(h.files, strings.TrimPrefix(filepath.Clean(path), "/"))
	return string(text)
}

func (h host) checkLocks(dir string, lock Lock) error {
	all, device := parse(h.read("/proc/self/mountinfo")), h.deviceOf(dir)
	for _, m := range all {
		if m.device != device {
			continue
		}
		if err := h.localLocks(m, lock); err != nil {
			return fmt.Errorf("%w, so other hosts would not see them", err)
		}
		if twin := h.twin(dir, m, all); twin != "" {
			return fmt.Errorf("this host also has that folder under %s, with a cache of its own, as nosharecache or differing options give, "+
				"and writers on the two mounts would not see each other's changes", twin)
		}
	}
	return nil
}

// localLocks says what keeps a mount's locks on this host, if anything does.
func (h host) localLocks(m mount, lock Lock) error {
	var local []string
	switch m.kind {
	case "nfs", "nfs4":
		local = []string{"nolock", "local_lock=all", "local_lock=" + string(lock)}
	case "cifs", "smb3":
		local = []string{"nobrl"}
	case "gfs2":
		local = []string{"localflocks"}
	case "lustre":
		// Before 2.13, a mount without any locks names none of the three options.
		if !m.has("flock") && !m.has("localflock") {
			return errors.New("it is Lustre mounted without flock")
		}
		local = []string{"localflock"}
	case "beegfs":
		if !h.beegfsLocksGlobally(m) {
			return errors.New("it is BeeGFS without tuneUseGlobalFileLocks = true")
		}
	case "fuse.sshfs", "fuse.s3fs", "fuse.gcsfuse", "fuse.rclone":
		return fmt.Errorf("%s passes no locks to its server", strings.TrimPrefix(m.kind, "fuse."))
	}
	for _, option := range local {
		if m.has(option) {
			return fmt.Errorf("it is mounted with %s", option)
		}
	}
	return nil
}

var (
	globalLocks = regexp.MustCompile(`(?m)^[ \t]*tuneUseGlobalFileLocks[ \t]*=[ \t]*(\S*)`)
	beegfsTrue  = regexp.MustCompile(`(?i)^(|1|y|on|yes|true)$`)
)

// beegfsLocksGlobally reads a setting that is off by default, and is no mount
// option. Each client shows in /proc the file that it was mounted with and the
// settings in force. The file itself may have been edited since, so it is read
// only where /proc says nothing.
func (h host) beegfsLocksGlobally(m mount) bool {
	file := m.value("cfgFile")
	var settings []string
	clients, _ := fs.Glob(h.files, "proc/fs/beegfs/*/config")
	for _, client := range clients {
		if text := h.read(client); file == "" || strings.Contains(text, "cfgFile = "+file+"\n") {
			settings = append(settings, text)
		}
	}
	if settings == nil {
		settings = []string{h.read(file)}
	}
	for _, text := range settings {
		found := globalLocks.FindAllStringSubmatch(text, -1)
		if found == nil || !beegfsTrue.MatchString(found[len(found)-1][1]) {
			return false
		}
	}
	return true
}

// twin names another writable NFS 4 mount that shows dir under another device
// number, and so with another cache. The server takes two mounts of one minor
// version for one client, and does not tell either when the other writes.
// A container sees only its own mounts, so a twin outside it is not found.
func (h host) twin(dir string, m mount, all []mount) string {
	below, _ := filepath.Rel(m.point, dir)
	if m.kind != "nfs4" || !filepath.IsLocal(below) {
		return ""
	}
	for _, other := range all {
		if other.kind != m.kind || other.readOnly || other.value("addr") != m.value("addr") || other.value("vers") != m.value("vers") {
			continue
		}
		rest, _ := filepath.Rel(other.export(), filepath.Join(m.export(), below))
		// A mount of the server's root may lead on to this very mount.
		if filepath.IsLocal(rest) && other.device != m.device && h.deviceOf(filepath.Join(other.point, rest)) == other.device {
			return other.point
		}
	}
	return ""
}

// export gives the server's path of an NFS mount.
func (m mount) export() string {
	_, path, _ := strings.Cut(m.source, ":/")
	return "/" + path
}
