package host

import (
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

func TestAJobMayOnlyNarrowItsListOfGPUs(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "2,3")
	for list, allowed := range map[string]bool{"3": true, "3,2": true, "": true, "-1": true, "0": false, "2,4": false, "GPU-ab": false} {
		for _, spec := range []proc.Spec{
			{Argv: []string{"true"}, Env: []string{"CUDA_VISIBLE_DEVICES=" + list}},
			{Argv: []string{"sh", "-c", "CUDA_VISIBLE_DEVICES='" + list + "' true"}},
		} {
			err := Here().Run(t.Context(), Job{Spec: spec}, nil).Err()
			if (err == nil) != allowed || err != nil && !strings.Contains(err.Error(), `this job was given "2,3"`) {
				t.Errorf("%q %q: got %v", spec.Env, spec.Argv, err)
			}
		}
	}
}

func TestOnlySrunTellsAnotherHostItsGPUs(t *testing.T) {
	for _, variable := range []string{"SLURM_JOB_ID", "CUDA_VISIBLE_DEVICES"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "2")
			for kind, known := range map[string]bool{"srun": true, "local": true, "ssh": false, "mpirun": false} {
				// No launcher is started for a name that is no host's.
				h := Dialer{Launcher: &Remote{kind: kind}}.Connect(t.Context(), []string{"-"})[0]
				if why := h.WhyNoGPU(&topo.GPU{}); (why == "") != known || !known && !strings.Contains(why, variable) {
					t.Errorf("%s: got %q", kind, why)
				}
				h.Close()
			}
		})
	}
}
