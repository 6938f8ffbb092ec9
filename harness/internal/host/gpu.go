package host

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/topo"
)

// WithGPU gives the job with a GPU in place of a placeholder. That is the index
// by which the program will know it, except where the job narrows the list of
// its GPUs, as in CUDA_VISIBLE_DEVICES={gpu}. There it is the GPU's entry in the
// list that is replaced, and the GPU becomes the program's first.
func (j Job) WithGPU(placeholder string, gpu topo.GPU) Job {
	index := gpu.Index
	for variable, entry := range gpu.ListedAs {
		for _, quote := range []string{"", `"`, "'"} {
			if setting := variable + "=" + quote; j.Mentions(setting + placeholder) {
				j, index = j.Fill(setting+placeholder, setting+entry), 0
			}
		}
	}
	j = j.Fill(placeholder, strconv.Itoa(index))
	// CUDA then counts as topo and Slurm do.
	j.Env = append(j.Env, "CUDA_DEVICE_ORDER=PCI_BUS_ID")
	return j
}

// keepToOwnGPUs refuses a job that replaces an inherited list of GPUs with one
// that reaches outside it.
func (j Job) keepToOwnGPUs() error {
	lists := topo.GPULists()
	for _, variable := range slices.Sorted(maps.Keys(lists)) {
		inherited := lists[variable]
		// An empty list, or one that starts with -1, hides every GPU.
		setting := regexp.MustCompile(`\b` + variable + `=["']?(\w[\w./,-]*)`)
		own := strings.FieldsFunc(inherited, func(r rune) bool { return r == ',' || r == ' ' })
		for _, match := range setting.FindAllStringSubmatch(strings.Join(slices.Concat(j.Env, j.Argv), " "), -1) {
			for entry := range strings.SplitSeq(strings.TrimSuffix(match[1], ","), ",") {
				if !slices.Contains(own, entry) {
					return fmt.Errorf("%s=%s may name another job's GPU, since this job was given %q; use %[1]s={gpu}, or one of those",
						variable, match[1], inherited)
				}
			}
		}
	}
	return nil
}

// WhyNoGPU says why a job cannot have the GPU that the host chose, in words that
// follow the host's name, or gives "".
func (h *Host) WhyNoGPU(gpu *topo.GPU) string {
	if gpu == nil {
		return "has no GPU that wiregauge can find and this job may use (see CUDA_VISIBLE_DEVICES and its like)"
	}
	return h.gpuDoubt
}

// gpuDoubt is set if this run has a share of some GPUs, and the launcher's hosts
// cannot know theirs. Under ssh they see every GPU, and under mpirun they may get
// the list that is meant for this machine.
func (l *Remote) gpuDoubt() string {
	signs := slices.Sorted(maps.Keys(topo.GPULists()))
	if os.Getenv("SLURM_JOB_ID") != "" {
		signs = append(signs, "SLURM_JOB_ID")
	}
	if l.Local() || l.kind == "srun" || len(signs) == 0 {
		return ""
	}
	return fmt.Sprintf("is not told by %s which of its GPUs are this job's; use the launcher srun, or if they all are, run 'unset %s'",
		l.kind, strings.Join(signs, " "))
}
