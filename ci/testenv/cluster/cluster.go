// Package cluster makes a small cluster on one Linux machine, for tests and
// benchmarks. It needs root.
//
// Each host is a set of namespaces with its own name, processes, /run,
// /dev/shm and network interfaces; the rest of the file system is shared, as
// over NFS. The hosts are node0, node1 and so on. Their interface ethR is
// plugged into a bridge on a further host, head, from which plain ssh, mpirun
// and srun reach them with no extra flag.
//
// Nothing is added to the machine's own network or /etc. The namespaces have
// no names, so any number of clusters can exist at once, and they are held
// open by a pipe from this process, so they vanish however it ends.
package cluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

const (
	maxHosts = 250 // one /24 for each rail
	maxRails = 16
	// patience bounds every wait for a daemon, on a machine that may be busy.
	patience = time.Minute
)

// Options says what a cluster has.
type Options struct {
	Hosts int      // not counting the head
	Rails int      // interfaces on each host, each on its own bridge and subnet; 0 means 1
	SSH   bool     // run sshd on each host, which ssh and mpirun need
	Slurm bool     // run munged, slurmctld and a slurmd on each host, which srun needs
	Path  []string // folders to put first in PATH on every host
}

// Cluster is a running cluster.
type Cluster struct {
	Head  *Host   // where launchers are run
	Hosts []*Host // node0, node1, ...

	options Options
	dir     string
	all     []*Host // Head, Hosts and Slurm's controller
}

// Start makes a cluster that lasts until the end of the test.
func Start(tb testing.TB, o Options) *Cluster {
	tb.Helper()
	if err := Available(o); err != nil {
		testenv.Missing(tb, err.Error())
	}
	c, err := New(o)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := c.Close(); err != nil {
			tb.Error(err)
		}
	})
	return c
}

// Available says what this machine lacks for such a cluster, or returns nil.
func Available(o Options) error {
	if os.Geteuid() != 0 {
		return errors.New("needs root, to make namespaces")
	}
	needs := [][2]string{{"unshare", "util-linux"}, {"nsenter", "util-linux"}, {"ip", "iproute2"}, {"tc", "iproute2"}}
	if o.SSH {
		needs = append(needs, [2]string{"sshd", "openssh-server"}, [2]string{"ssh", "openssh-client"})
	}
	if o.Slurm {
		needs = append(needs, [2]string{"munged", "munge"}, [2]string{"slurmctld", "slurm-wlm"}, [2]string{"slurmd", "slurm-wlm"})
	}
	for _, need := range needs {
		if _, err := exec.LookPath(need[0]); err != nil {
			return fmt.Errorf("needs %s: install %s", need[0], need[1])
		}
	}
	if err := run(exec.Command("unshare", "--net", "--mount", "true")); err != nil {
		return fmt.Errorf("needs permission to make namespaces: %w", err)
	}
	return nil
}

// New makes a cluster, which the caller must close.
func New(o Options) (*Cluster, error) {
	o.Rails = max(o.Rails, 1)
	if o.Hosts < 1 || o.Hosts > maxHosts || o.Rails > maxRails {
		return nil, fmt.Errorf("a cluster has 1 to %d hosts and at most %d rails", maxHosts, maxRails)
	}
	// Not under $TMPDIR: a socket's path must be short, and munged's free of spaces.
	dir, err := os.MkdirTemp("/tmp", "wiregauge-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: o, dir: dir}
	c.Head = c.add("head", 254)
	for i := range o.Hosts {
		c.Hosts = append(c.Hosts, c.add(fmt.Sprintf("node%d", i), i+1))
	}
	steps := []func() error{c.writeNames, c.boot}
	if o.SSH {
		steps = append(steps, c.startSSH)
	}
	if o.Slurm {
		controller := c.add(slurmController, 253)
		steps = append(steps, func() error { return c.startSlurm(controller) })
	}
	for _, step := range append(steps, c.noteResidents) {
		if err := step(); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

func (c *Cluster) add(name string, number int) *Host {
	h := &Host{Name: name, cluster: c, number: number}
	c.all = append(c.all, h)
	return h
}

// Names gives the names of the hosts, without the head.
func (c *Cluster) Names() []string {
	names := make([]string, len(c.Hosts))
	for i, h := range c.Hosts {
		names[i] = h.Name
	}
	return names
}

// Hostfile gives the path of a file that lists Names, one a line.
func (c *Cluster) Hostfile() string { return c.path("hostfile") }

// Close ends every process on every host and removes the cluster.
func (c *Cluster) Close() error {
	var halting sync.WaitGroup
	for _, h := range c.all {
		halting.Go(h.halt)
	}
	halting.Wait()
	return os.RemoveAll(c.dir)
}

func (c *Cluster) writeNames() error {
	var hosts strings.Builder
	hosts.WriteString("127.0.0.1 localhost\n::1 localhost\n")
	for _, h := range c.all {
		fmt.Fprintf(&hosts, "%s %s\n", h.Addr(0), h.Name)
	}
	return c.write(map[string]string{
		"hostfile":      strings.Join(c.Names(), "\n") + "\n",
		"hosts":         hosts.String(),
		"nsswitch.conf": "passwd: files\ngroup: files\nshadow: files\nhosts: files\n",
	})
}

func (c *Cluster) boot() error {
	if err := each(c.all, (*Host).boot); err != nil {
		return err
	}
	if err := c.makeBridges(); err != nil {
		return err
	}
	return each(c.all[1:], (*Host).plugIn)
}

// env is what every process in the cluster has in its environment.
func (c *Cluster) env() []string {
	return []string{
		"PATH=" + strings.Join(append(slices.Clone(c.options.Path), os.Getenv("PATH")), ":"),
		"OMPI_ALLOW_RUN_AS_ROOT=1",
		"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		// Open MPI names its folders after the host, and every cluster has a node0.
		"OMPI_MCA_orte_tmpdir_base=/run",
	}
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) write(files map[string]string) error {
	for name, text := range files {
		if err := os.WriteFile(c.path(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func each(hosts []*Host, do func(*Host) error) error {
	var group errgroup.Group
	for _, h := range hosts {
		group.Go(func() error {
			if err := do(h); err != nil {
				return fmt.Errorf("%s: %w", h.Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, out)
	}
	return nil
}

// await polls until ready holds, and reports whether it did in time.
func await(limit time.Duration, ready func() bool) bool {
	for deadline := time.Now().Add(limit); !ready(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
