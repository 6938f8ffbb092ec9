package cluster

import (
	"crypto/rand"
	"fmt"
	"os"
	"runtime"
	"strings"
)

// slurmController is a host of its own, so that the daemons end with its PID
// namespace and outlive any host that a test kills.
const slurmController = "slurm"

// No plugin touches cgroups, which belong to the real machine. Jobs may share
// CPUs, since all the hosts do so anyway.
const slurmConfig = `ClusterName=test
SlurmctldHost=%[2]s
AuthInfo=socket=%[1]s/munge.socket
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
SlurmctldLogFile=/run/slurmctld.log
SlurmdLogFile=/run/slurmd.log
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
TmpFS=/run
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MpiDefault=none
KillWait=2
ReturnToService=2
NodeName=%[3]s CPUs=%[4]d
PartitionName=all Nodes=ALL Default=YES OverSubscribe=FORCE:32
`

func (c *Cluster) startSlurm(controller *Host) error {
	if err := os.Mkdir(c.path("slurm"), 0o755); err != nil {
		return err
	}
	err := c.write(map[string]string{
		"munge.key":         rand.Text() + rand.Text(),
		"slurm/slurm.conf":  fmt.Sprintf(slurmConfig, c.dir, controller.Name, strings.Join(c.Names(), ","), runtime.NumCPU()),
		"slurm/cgroup.conf": "CgroupPlugin=cgroup/v1\n",
	})
	if err != nil {
		return err
	}
	// munged wants every user to be able to reach its socket.
	if err := os.Chmod(c.dir, 0o711); err != nil {
		return err
	}
	if err := each(c.all, func(h *Host) error { return h.script(`mount --bind "$1" /etc/slurm`, c.path("slurm")) }); err != nil {
		return err
	}
	err = controller.script(`munged --key-file "$1/munge.key" --socket "$1/munge.socket" \
	--pid-file /run/munged.pid --log-file /run/munged.log --seed-file /run/munged.seed
mkdir /run/slurmctld
slurmctld`, c.dir)
	if err != nil {
		return err
	}
	if err := controller.awaitListener(6817, "/run/slurmctld.log"); err != nil {
		return err
	}
	err = each(c.Hosts, func(h *Host) error {
		if err := h.script("mkdir /run/slurmd; slurmd"); err != nil {
			return err
		}
		return h.awaitListener(6818, "/run/slurmd.log")
	})
	if err != nil {
		return err
	}
	return c.awaitIdleNodes()
}

func (c *Cluster) awaitIdleNodes() error {
	var states []byte
	if !await(patience, func() bool {
		states, _ = c.Head.Command("/", "sinfo", "--noheader", "--format=%D %T").CombinedOutput()
		return string(states) == fmt.Sprintf("%d idle\n", len(c.Hosts))
	}) {
		return fmt.Errorf("the Slurm nodes did not come up; sinfo says: %s", states)
	}
	return nil
}
