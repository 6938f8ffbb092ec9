package ranks

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestFirstNode(t *testing.T) {
	for list, want := range map[string]string{
		"node7":               "node7",
		"a,b":                 "a",
		"node[08-11]":         "node08",
		"node[3,5-7],gpu1":    "node3",
		"r[2-3]n[07,09]-ib,x": "r2n07-ib",
		"node[1":              "node1",
	} {
		if got := firstNode(list); got != want {
			t.Errorf("firstNode(%q) = %q, want %q", list, got, want)
		}
	}
}

func TestDetect(t *testing.T) {
	for _, tc := range []struct {
		name, env, failure string
		size               int
	}{
		{name: "a plain shell"},
		{name: "a batch script", env: "SLURM_JOB_ID=4 SLURM_PROCID=0 SLURM_NTASKS=2"},
		{name: "salloc's shell", env: "SLURM_PROCID=0 SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=1"},
		{name: "a step", env: "SLURM_PROCID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2", size: 2},
		{name: "a rank out of range", env: "PMI_FD=0 PMI_RANK=2 PMI_SIZE=2", failure: "do not name a rank"},
		{name: "a closed descriptor", env: "PMI_FD=987 PMI_RANK=0 PMI_SIZE=2", failure: "not the launcher's socket"},
		{name: "PMI on a port", env: "PMI_PORT=localhost:1 PMI_ID=0", failure: "without -pmi-port"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for _, setting := range os.Environ() {
				if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "SLURM") || strings.Contains(name, "PMI") || strings.HasPrefix(name, "OMPI") {
					t.Setenv(name, "")
				}
			}
			for setting := range strings.FieldsSeq(tc.env) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			job, err := Detect()
			if (err != nil) != (tc.failure != "") || err != nil && !strings.Contains(err.Error(), tc.failure) ||
				(job != nil) != (tc.size > 0) || job != nil && job.Size != tc.size {
				t.Errorf("got %+v, %v", job, err)
			}
		})
	}
}

type scripted struct {
	io.Reader
	io.Writer
	io.Closer
}

func TestPMIQuotesARefusal(t *testing.T) {
	for replies, want := range map[string]string{
		"":                             "did not answer",
		"cmd=response_to_init rc=-1\n": `answered "cmd=response_to_init rc=-1"`,
		"cmd=response_to_init rc=0\ncmd=barrier_out\n": `get_my_kvsname: the launcher answered "cmd=barrier_out"`,
	} {
		if _, err := startPMI(scripted{Reader: strings.NewReader(replies), Writer: io.Discard}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("after %q: %v, want %q", replies, err, want)
		}
	}
}

func TestRanksPassOverATakenPort(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	job := Job{Size: 3, leader: loopback, name: rand.Text()}
	squatter, err := job.listen()
	if err != nil {
		t.Fatal(err)
	}
	defer squatter.Close()
	go func() {
		for conn, err := squatter.Accept(); err == nil; conn, err = squatter.Accept() {
			conn.Close()
		}
	}()
	conns := make([][]net.Conn, job.Size)
	var ranks errgroup.Group
	for rank := range job.Size {
		own := job
		own.Rank = rank
		ranks.Go(func() (err error) {
			conns[rank], err = own.Meet(ctx, "")
			return err
		})
	}
	if err := ranks.Wait(); err != nil {
		t.Fatal(err)
	}
	for rank := 1; rank < job.Size; rank++ {
		near, far := conns[0][rank-1], conns[rank][0]
		if near.RemoteAddr().String() != far.LocalAddr().String() {
			t.Errorf("rank 0 takes %v for rank %d, which is %v", near.RemoteAddr(), rank, far.LocalAddr())
		}
		near.Close()
		far.Close()
	}
}
