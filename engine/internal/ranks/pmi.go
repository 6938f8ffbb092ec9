package ranks

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// pmi speaks version 1 of the PMI wire protocol, which PMI-2 servers know too.
// A request and its reply are each a line of key=value words.
type pmi struct {
	conn    io.ReadWriteCloser
	replies *bufio.Scanner
	space   string // the name of the job's store
}

func openPMI(descriptor string) (*pmi, error) {
	fd, err := strconv.Atoi(descriptor)
	if err == nil {
		_, err = unix.Getpeername(fd)
	}
	if err != nil {
		return nil, fmt.Errorf("PMI_FD=%s is not the launcher's socket (%w); a wrapper script must leave it open", descriptor, err)
	}
	return startPMI(os.NewFile(uintptr(fd), "the launcher's socket"))
}

func startPMI(conn io.ReadWriteCloser) (*pmi, error) {
	p := &pmi{conn: conn, replies: bufio.NewScanner(conn)}
	if _, err := p.ask("init pmi_version=1 pmi_subversion=1", "response_to_init"); err != nil {
		return nil, err
	}
	reply, err := p.ask("get_my_kvsname", "my_kvsname")
	p.space = reply["kvsname"]
	return p, err
}

func (p *pmi) ask(request, answer string) (map[string]string, error) {
	command, _, _ := strings.Cut(request, " ")
	if _, err := io.WriteString(p.conn, "cmd="+request+"\n"); err != nil {
		return nil, fmt.Errorf("PMI %s: %w", command, err)
	}
	if !p.replies.Scan() {
		return nil, errors.Join(fmt.Errorf("PMI %s: the launcher did not answer", command), p.replies.Err())
	}
	reply := map[string]string{"rc": "0"}
	for word := range strings.FieldsSeq(p.replies.Text()) {
		key, value, _ := strings.Cut(word, "=")
		reply[key] = value
	}
	if reply["cmd"] != answer || reply["rc"] != "0" {
		return nil, fmt.Errorf("PMI %s: the launcher answered %q", command, p.replies.Text())
	}
	return reply, nil
}

func (p *pmi) Put(key, value string) error {
	_, err := p.ask(fmt.Sprintf("put kvsname=%s key=%s value=%s", p.space, key, value), "put_result")
	return err
}

func (p *pmi) Fence() error {
	_, err := p.ask("barrier_in", "barrier_out")
	return err
}

func (p *pmi) Get(key string) (string, error) {
	reply, err := p.ask(fmt.Sprintf("get kvsname=%s key=%s", p.space, key), "get_result")
	return reply["value"], err
}

func (p *pmi) Close() error {
	_, err := p.ask("finalize", "finalize_ack")
	return errors.Join(err, p.conn.Close())
}
