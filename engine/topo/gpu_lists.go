package topo

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// gpuFilters gives the variables that list the GPUs of a job, as Slurm and other
// schedulers set them. A maker's runtime applies its filters in turn, and counts
// what is left from zero. Of one filter's variables it reads the first that is set.
var gpuFilters = map[string][][]string{
	nvidia: {{"CUDA_VISIBLE_DEVICES"}},
	amd:    {{"ROCR_VISIBLE_DEVICES"}, {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}},
	intel:  {{"ZE_AFFINITY_MASK"}},
}

// GPULists gives the lists of GPUs that this process has inherited, by their variable.
func GPULists() map[string]string {
	lists := map[string]string{}
	for _, filters := range gpuFilters {
		for _, variable := range slices.Concat(filters...) {
			if list, set := os.LookupEnv(variable); set {
				lists[variable] = list
			}
		}
	}
	return lists
}

// gpuShare is what the environment says of a job's GPUs.
type gpuShare struct {
	lists map[string]string
	// bySpeed says that CUDA's list counts the fastest GPU first. That is CUDA's
	// default too, but schedulers count by address whatever CUDA does.
	bySpeed bool
}

func inheritedShare() gpuShare {
	return gpuShare{GPULists(), os.Getenv("CUDA_DEVICE_ORDER") == "FASTEST_FIRST"}
}

// of keeps those of one maker's GPUs that the lists leave, and numbers them.
func (s gpuShare) of(gpus []GPU, vendor string) []GPU {
	mixed := slices.ContainsFunc(gpus, func(g GPU) bool { return g.Model != gpus[0].Model })
	orderUnknown := vendor == nvidia && s.bySpeed && mixed
	for _, variables := range gpuFilters[vendor] {
		entries := make([]string, len(gpus))
		for i := range gpus {
			entries[i] = strconv.Itoa(i)
		}
		at := slices.IndexFunc(variables, func(v string) bool { _, set := s.lists[v]; return set })
		if at >= 0 {
			entries = strings.Split(s.lists[variables[at]], ",")
		}
		var kept []GPU
		for _, entry := range entries {
			entry = strings.TrimSpace(entry)
			gpu, found := named(gpus, entry, at < 0 || !orderUnknown)
			// CUDA stops at a bad entry. After one that only we do not know, such
			// as a MIG slice, it goes on, but to stop is safe.
			if !found || slices.ContainsFunc(kept, func(other GPU) bool { return other.Address == gpu.Address }) {
				break
			}
			for _, variable := range variables {
				gpu.ListedAs[variable] = entry
			}
			gpu.Index = len(kept)
			kept = append(kept, gpu)
		}
		gpus = kept
	}
	return gpus
}

// named finds a GPU by its index, or by enough of its UUID.
func named(gpus []GPU, entry string, byIndex bool) (GPU, bool) {
	if i, err := strconv.Atoi(entry); byIndex && err == nil && i >= 0 && i < len(gpus) {
		return gpus[i], true
	}
	start := strings.ToUpper(entry)
	matches := slices.DeleteFunc(slices.Clone(gpus), func(g GPU) bool { return !strings.HasPrefix(strings.ToUpper(g.uuid), start) })
	if len(start) <= len(uuidPrefix) || len(matches) != 1 {
		return GPU{}, false
	}
	return matches[0], true
}
