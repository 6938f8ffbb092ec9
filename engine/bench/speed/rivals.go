package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// build is an installed UCX or libfabric.
type build struct {
	name, prefix string
}

// findBuilds keeps the prefixes for which a command prints a version.
func findBuilds(library string, prefixes []string, version *regexp.Regexp, command func(prefix string) []string) (builds []build) {
	for _, prefix := range prefixes {
		info, _ := launch(command(prefix)...)
		if m := version.FindStringSubmatch(info); m != nil {
			builds = append(builds, build{library + " " + m[1], prefix})
		} else {
			fmt.Printf("There is no %s in %s, so it is left out.\n", library, prefix)
		}
	}
	return builds
}

func (b *bench) findRivals(ucx, libfabric []string) {
	b.builds = findBuilds("UCX", ucx, regexp.MustCompile(`(\d+\.\d+)`), func(prefix string) []string {
		return []string{filepath.Join(prefix, "bin", "ucx_info"), "-v"}
	})
	if _, err := exec.LookPath("fi_pingpong"); err != nil {
		fmt.Println("There is no fi_pingpong (libfabric-bin), so libfabric is left out.")
		return
	}
	b.libfabrics = findBuilds("libfabric", libfabric, regexp.MustCompile(`libfabric (\d+\.\d+)`), func(prefix string) []string {
		return []string{b.engine, "--list", "--driver", "ofi", "--prefix", prefix}
	})
}

// quickStart spares UCX the 50 ms that it waits before each of its patches to
// libc, as the ucx driver does. That is not timed, and allows many more pairs.
var quickStart = []string{"UCX_MEM_BISTRO_GRACE_DURATION=20us", "UCX_WARN_UNUSED_ENV_VARS=n"}

// perftestRate runs a server and a client: ucx_perftest's -l is one process that
// talks to itself, which is other work.
func (b *bench) perftestRate(u build, env, flags []string) (float64, error) {
	out, err := serverAndClient(func(port string) (server, client []string) {
		both := slices.Concat([]string{"env"}, env, []string{filepath.Join(u.prefix, "bin", "ucx_perftest"), "-v", "-f", "-p", port}, flags)
		return slices.Concat(both, []string{"-c", b.cpu(1)}), slices.Concat(both, []string{"-c", b.cpu(0), "127.0.0.1"})
	})
	if err != nil {
		return 0, err
	}
	return readRate(out, overallRate)
}

// pingpongRate runs fi_pingpong on a build's library, with messages of 8 bytes.
// Not every build has the program, so it is always the one on PATH.
func (b *bench) pingpongRate(f build, flags []string) (float64, error) {
	const size = 8
	out, err := serverAndClient(func(port string) (server, client []string) {
		on := func(cpu string, more ...string) []string {
			return slices.Concat([]string{
				"env", "FI_TCP_IFACE=lo", "LD_LIBRARY_PATH=" + filepath.Join(f.prefix, "lib") + ":" + filepath.Join(f.prefix, "lib64"),
				"taskset", "-c", cpu, "fi_pingpong", "-S", strconv.Itoa(size),
			}, flags, more)
		}
		return on(b.cpu(1), "-B", port), on(b.cpu(0), "-P", port, "127.0.0.1")
	})
	if err != nil {
		return 0, err
	}
	// The row ends with MB/sec, usec/xfer and Mxfers/sec, each to two places, so the largest is the most exact.
	var megabytes, microseconds float64
	fields := strings.Fields(out)
	if _, err := fmt.Sscan(strings.Join(fields[max(len(fields)-3, 0):], " "), &megabytes, &microseconds); err != nil {
		return 0, fmt.Errorf("no result in %q", out)
	}
	if megabytes > microseconds {
		return megabytes * 1e6 / size, nil
	}
	return 1e6 / microseconds, nil
}

// serverAndClient runs two commands that meet at a free port, and gives what the client printed.
func serverAndClient(commands func(port string) (server, client []string)) (string, error) {
	port, err := freePort()
	if err != nil {
		return "", err
	}
	serverArgv, clientArgv := commands(strconv.Itoa(port))
	ctx, cancel := context.WithTimeout(context.Background(), launchLimit)
	defer cancel()
	server := exec.CommandContext(ctx, serverArgv[0], serverArgv[1:]...)
	if err := server.Start(); err != nil {
		return "", err
	}
	for ctx.Err() == nil && !listening(port) {
		time.Sleep(time.Millisecond)
	}
	out, err := launch(clientArgv...)
	if err != nil {
		cancel()
	}
	return out, errors.Join(err, server.Wait())
}

func freePort() (int, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port, nil
}

// listening asks the kernel, since the server would take a knock for its client.
func listening(port int) bool {
	table, _ := os.ReadFile("/proc/net/tcp")
	return bytes.Contains(table, fmt.Appendf(nil, ":%04X 00000000:0000 0A", port))
}
