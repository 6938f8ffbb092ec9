package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// One key pair, made for this cluster alone, is every host's key and root's.
const (
	sshdConfig = `HostKey %[1]s/key
AuthorizedKeysFile %[1]s/key.pub
PermitRootLogin prohibit-password
PasswordAuthentication no
StrictModes no
UsePAM no
UseDNS no
PidFile none
SetEnv "HOME=%[1]s" "%[2]s"
`
	// The default key exchange takes a tenth of a second of CPU.
	sshConfig = `IdentityFile %[1]s/key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile %[1]s/known_hosts
BatchMode yes
KexAlgorithms curve25519-sha256
LogLevel ERROR
`
	// The user's own ssh settings would outrank the cluster's.
	sshScript = `mount --bind "$1/ssh_config" /etc/ssh/ssh_config
[ ! -d ~root/.ssh ] || mount -t tmpfs tmpfs ~root/.ssh
mkdir /run/sshd
[ -z "$2" ] || "$2" -f "$1/sshd_config" -E /run/sshd.log`
)

func (c *Cluster) startSSH() error {
	sshd, err := exec.LookPath("sshd")
	if err != nil {
		return err
	}
	if err := run(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", c.path("key"))); err != nil {
		return err
	}
	public, err := os.ReadFile(c.path("key.pub"))
	if err != nil {
		return err
	}
	err = c.write(map[string]string{
		"sshd_config": fmt.Sprintf(sshdConfig, c.dir, strings.Join(c.env(), `" "`)),
		"ssh_config":  fmt.Sprintf(sshConfig, c.dir),
		"known_hosts": "* " + string(public),
	})
	if err != nil {
		return err
	}
	if err := c.Head.script(sshScript, c.dir, ""); err != nil {
		return err
	}
	return each(c.Hosts, func(h *Host) error {
		if err := h.script(sshScript, c.dir, sshd); err != nil {
			return err
		}
		return h.awaitListener(22, "/run/sshd.log")
	})
}

// awaitListener waits for a daemon to open its port, and quotes its log if it does not.
func (h *Host) awaitListener(port int, log string) error {
	listening := fmt.Sprintf(":%04X 00000000:0000 0A", port)
	if await(patience, func() bool {
		table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", h.pid))
		return strings.Contains(string(table), listening)
	}) {
		return nil
	}
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/root%s", h.pid, log))
	return fmt.Errorf("nothing listens on port %d; %s says:\n%s", port, log, text)
}
