// Package mpirun finds the MPI of a prefix, and starts a job with its own launcher.
package mpirun

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// LauncherVariable names the launcher, where a prefix has more than one MPI, as Debian's /usr may.
const LauncherVariable = "WIREGAUGE_MPIRUN"

// ErrNone says that the system has no MPI. A prefix that has none is another error.
var ErrNone = errors.New("there is no mpirun on PATH; install Open MPI or MPICH, or name a build with --prefix")

// Build is an installed MPI.
type Build struct {
	Launcher, Library string

	prefix string
	hydra  bool // the launcher is MPICH's, and not Open MPI's
}

// Find gives the MPI in a prefix, or with none, that of the mpirun on PATH.
func Find(prefix string) (b Build, err error) {
	if b.Launcher, err = findLauncher(prefix); err != nil {
		return b, err
	}
	b.prefix = cmp.Or(prefix, filepath.Dir(filepath.Dir(b.Launcher)))
	if b.prefix == "/" { // where /bin is a link into /usr
		b.prefix = "/usr"
	}
	program, _ := filepath.EvalSymlinks(b.Launcher) // LookPath has just found it
	switch name := filepath.Base(program); {
	case strings.Contains(name, "hydra"), strings.Contains(name, "mpich"):
		b.hydra = true
	case name == "mpirun", name == "mpiexec": // Open MPI 5's is a program, and others' are scripts
		b.hydra = b.has("bin/mpiexec.hydra") || b.findLibrary("libmpi.so.40") == "" && b.findLibrary("libmpich.so.12", "libmpi.so.12") != ""
	}
	// The numbered names come first, since on Debian libmpi.so may be the other MPI's. A build from git has number 0.
	names := []string{"libmpi.so.40", "libmpi.so", "libmpi.so.0"}
	if b.hydra {
		names = []string{"libmpich.so.12", "libmpi.so", "libmpi.so.12", "libmpi.so.0"}
	}
	if b.Library = b.findLibrary(names...); b.Library == "" {
		return b, fmt.Errorf("%s has %s, but no %s in its lib folders; the engine needs MPI as a shared library",
			b.prefix, filepath.Base(b.Launcher), strings.Join(names[:2], " or "))
	}
	return b, nil
}

func findLauncher(prefix string) (string, error) {
	names := []string{"mpirun", "mpiexec"}
	if name := os.Getenv(LauncherVariable); strings.Contains(name, "/") {
		return "", fmt.Errorf("$%s is the name of a program in the build's bin folder, such as mpirun.mpich, and not a path", LauncherVariable)
	} else if name != "" {
		names = []string{name}
	}
	for _, name := range names {
		if prefix != "" {
			name = filepath.Join(prefix, "bin", name)
		}
		if path, err := exec.LookPath(name); err == nil {
			return filepath.Abs(path)
		}
	}
	switch {
	case os.Getenv(LauncherVariable) != "":
		return "", fmt.Errorf("$%s names %s, which is not in %s", LauncherVariable, names[0], cmp.Or(prefix, "PATH"))
	case prefix == "":
		return "", ErrNone
	}
	return "", fmt.Errorf("%s has no bin/%s; --prefix names an installed build of Open MPI or MPICH", prefix, names[0])
}

func (b Build) has(path string) bool {
	_, err := os.Stat(filepath.Join(b.prefix, path))
	return err == nil
}

func (b Build) libraryFolders() (folders []string) {
	for _, folder := range []string{"lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"} {
		if b.has(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func (b Build) findLibrary(names ...string) string {
	for _, name := range names {
		for _, folder := range b.libraryFolders() {
			if b.has(filepath.Join(folder, name)) {
				return filepath.Join(b.prefix, folder, name)
			}
		}
	}
	return ""
}

// ownEnvironment has the launcher and its ranks use this build, even if it has been
// moved since it was installed, or a loaded module points at another. The system's
// folders are not put first, or no other UCX could be tried under the system's MPI.
func (b Build) ownEnvironment(env []string) []string {
	homes := [][2]string{{"OPAL_PREFIX", "share/openmpi"}, {"PMIX_PREFIX", "share/pmix"}, {"PRTE_PREFIX", "share/prte"}}
	env = without(env, "OPAL_PREFIX=")
	if b.prefix == "/usr" {
		return env
	}
	for _, home := range homes {
		if !b.hydra && b.has(home[1]) {
			env = append(env, home[0]+"="+b.prefix)
		}
	}
	var folders []string
	for _, folder := range b.libraryFolders() {
		folders = append(folders, filepath.Join(b.prefix, folder))
	}
	return append(env, prepended("PATH", filepath.Join(b.prefix, "bin")), prepended("LD_LIBRARY_PATH", folders...))
}

func prepended(variable string, folders ...string) string {
	return variable + "=" + strings.Join(append(folders, filepath.SplitList(os.Getenv(variable))...), ":")
}

// without drops the variables that start with one of some texts.
func without(env []string, starts ...string) []string {
	return slices.DeleteFunc(env, func(setting string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(setting, start) })
	})
}
