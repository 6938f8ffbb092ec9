// Package ranks lets the processes of an MPI or Slurm job find each other,
// with no MPI library.
//
// Rank 0 listens, and the others call it. They learn where through the
// launcher's key-value store: PMIx under Open MPI and `srun --mpi=pmix`, the
// PMI wire protocol under MPICH and `srun --mpi=pmi2`. Where there is no store,
// every rank works out the same place from the job's environment: the step's first
// node, which has rank 0 in every distribution of Slurm's but arbitrary.
//
// Through a store, rank 0 also hands out a random token, and drops a caller that
// lacks it. Without one, the token follows from the job's ids, which other users can
// see, so only the user's own secret keeps them out.
package ranks

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// Job is this process's place among those that a launcher started.
type Job struct {
	Rank, Size int

	// Local says that every rank is on this host, so that no other host need reach rank 0.
	Local bool

	store store // nil where the launcher has none
	// Without a store: the host of rank 0, and a name that only this job has.
	leader, name string
}

// store is a launcher's key-value store. What rank 0 puts, all can get after a fence.
type store interface {
	Put(key, value string) error
	Fence() error
	Get(key string) (string, error)
	Close() error
}

// Detect gives the job that this process is a rank of, or nil. The caller must
// go on to Meet or Leave.
//
// Launchers nest, as when mpirun starts its daemons through srun, and the
// inner one inherits the outer one's variables. So the inner kinds come first.
func Detect() (*Job, error) {
	switch {
	case isSet("OMPI_COMM_WORLD_SIZE"):
		return withPMIx(openMPIOnOneHost)
	case isSet("PMI_FD"):
		return withPMI()
	case isSet("PMIX_RANK"):
		return withPMIx(slurmStep)
	case isSet("PMI_PORT") && isSet("PMI_ID"):
		return nil, errors.New("this launcher offers PMI on a port, which is not supported; run it without -pmi-port")
	}
	return slurmStep()
}

// Launched reports whether a launcher started this process, without speaking to it.
func Launched() bool {
	return slices.ContainsFunc([]string{"OMPI_COMM_WORLD_SIZE", "PMI_FD", "PMI_PORT", "PMI_RANK", "PMIX_RANK", "SLURM_STEP_NUM_TASKS"}, isSet)
}

// Leave tells the launcher that this rank has no more use for it. Launchers
// report a rank that exits without doing so as a crash.
func (j *Job) Leave() error {
	if j.store == nil {
		return nil
	}
	defer func() { j.store = nil }()
	return j.store.Close()
}

func withPMIx(otherwise func() (*Job, error)) (*Job, error) {
	pmix, missing := native.LoadPMIx(cmp.Or(os.Getenv("WIREGAUGE_PMIX"), "libpmix.so.2"))
	if missing != nil {
		if job, err := otherwise(); job != nil || err != nil {
			return job, err
		}
		return nil, fmt.Errorf("this launcher's ranks find each other through PMIx: %w; "+
			"install libpmix2 (pmix on RHEL), or name the library in WIREGAUGE_PMIX", missing)
	}
	rank, size, err := pmix.Init()
	if err != nil {
		return nil, fmt.Errorf("%w; if the launcher has a PMIx library of its own, name it in WIREGAUGE_PMIX", err)
	}
	return &Job{Rank: rank, Size: size, store: pmix}, nil
}

func withPMI() (*Job, error) {
	job, err := numbered("PMI_RANK", "PMI_SIZE")
	if err != nil {
		return nil, err
	}
	if job.store, err = openPMI(os.Getenv("PMI_FD")); err != nil {
		return nil, err
	}
	return job, nil
}

// openMPIOnOneHost serves an Open MPI whose PMIx is built into it.
func openMPIOnOneHost() (*Job, error) {
	if os.Getenv("OMPI_COMM_WORLD_LOCAL_SIZE") != os.Getenv("OMPI_COMM_WORLD_SIZE") {
		return nil, nil
	}
	job, err := numbered("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
	if err != nil {
		return nil, err
	}
	job.leader, job.name = loopback, joinEnv("PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports")
	return job, nil
}

// slurmStep recognises a task of srun. A batch script and salloc's shell are
// none, though they have SLURM_PROCID or SLURM_NTASKS.
func slurmStep() (*Job, error) {
	// Slurm numbers its own special steps from the top of 32 bits.
	step, err := strconv.ParseUint(os.Getenv("SLURM_STEP_ID"), 10, 31)
	if err != nil || !isSet("SLURM_STEP_NUM_TASKS") {
		return nil, nil
	}
	job, err := numbered("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
	if err != nil {
		return nil, err
	}
	job.leader = firstNode(os.Getenv("SLURM_STEP_NODELIST"))
	if os.Getenv("SLURM_STEP_NUM_NODES") == "1" {
		job.leader = loopback
	}
	job.name = fmt.Sprint(joinEnv("SLURM_JOB_ID", "SLURM_SRUN_COMM_PORT"), "/", step)
	return job, nil
}

// firstNode gives the first name in a Slurm host list: "r2n07" for "r[2-3]n[07,09],gpu1".
func firstNode(list string) string {
	var name strings.Builder
	for {
		end := strings.IndexAny(list, "[,")
		if end < 0 {
			return name.String() + list
		}
		name.WriteString(list[:end])
		if list[end] == ',' {
			return name.String()
		}
		var numbers string
		numbers, list, _ = strings.Cut(list[end+1:], "]")
		name.WriteString(numbers[:strings.IndexAny(numbers+",", ",-")])
	}
}

func numbered(rankVariable, sizeVariable string) (*Job, error) {
	rank, badRank := strconv.Atoi(os.Getenv(rankVariable))
	size, badSize := strconv.Atoi(os.Getenv(sizeVariable))
	if badRank != nil || badSize != nil || rank < 0 || rank >= size {
		return nil, fmt.Errorf("%s=%q and %s=%q do not name a rank of a job",
			rankVariable, os.Getenv(rankVariable), sizeVariable, os.Getenv(sizeVariable))
	}
	return &Job{Rank: rank, Size: size}, nil
}

func isSet(variable string) bool { return os.Getenv(variable) != "" }

func joinEnv(a, b string) string { return os.Getenv(a) + "/" + os.Getenv(b) }
