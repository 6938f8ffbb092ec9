package topo

import (
	"fmt"
	"strings"
	"testing"
)

// fourGPUs has one maker's GPUs at 0000:0N:00.0. The last is of another model.
func fourGPUs(vendor string) *Machine {
	f := twoSockets()
	for n := range 4 {
		address := fmt.Sprintf("0000:0%d:00.0", n)
		f.function("pci0000:00/"+address, "class=0x030200", "vendor=0x"+vendor, fmt.Sprint("device=0x233", n/3), fmt.Sprintf("unique_id=ab%dcd", n))
		if vendor == nvidia {
			f.file(nvidiaDir+"/"+address+"/information", fmt.Sprintf("GPU UUID: \t GPU-ab%dcd-ef", n))
		}
	}
	return f.machine()
}

func TestOnlyTheListedGPUsCount(t *testing.T) {
	const cuda, hip, rocr, ze = "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"
	type lists = map[string]string
	for _, c := range []struct {
		vendor string
		share  gpuShare
		as     string
		want   string // each GPU's place on the bus, and its entry in the list as
	}{
		{nvidia, gpuShare{}, cuda, "0=0 1=1 2=2 3=3"},
		{nvidia, gpuShare{lists: lists{cuda: "3, 1", rocr: ""}}, cuda, "3=3 1=1"},
		{nvidia, gpuShare{lists: lists{cuda: "GPU-ab2cd-ef,GPU-ab1"}}, cuda, "2=GPU-ab2cd-ef 1=GPU-ab1"},
		{nvidia, gpuShare{lists: lists{cuda: "2,-1,1"}}, cuda, "2=2"},
		{nvidia, gpuShare{lists: lists{cuda: "2,2,1"}}, cuda, "2=2"},
		{nvidia, gpuShare{lists: lists{cuda: ""}}, cuda, ""},
		{nvidia, gpuShare{lists: lists{cuda: "4"}}, cuda, ""},
		{nvidia, gpuShare{lists: lists{cuda: "GPU-ab"}}, cuda, ""},
		{nvidia, gpuShare{lists: lists{cuda: "NoDevFiles"}}, cuda, ""},
		{nvidia, gpuShare{lists: lists{cuda: "MIG-ab2cd-ef,1"}}, cuda, ""},
		{nvidia, gpuShare{lists: lists{cuda: "GPU-ab2,0"}, bySpeed: true}, cuda, "2=GPU-ab2"},
		{amd, gpuShare{lists: lists{rocr: "2,GPU-AB3CD"}}, rocr, "2=2 3=GPU-AB3CD"},
		{amd, gpuShare{lists: lists{rocr: "2,3"}}, hip, "2=0 3=1"},
		{amd, gpuShare{lists: lists{rocr: "2,3", hip: "1", cuda: "0"}}, rocr, "3=3"},
		{amd, gpuShare{lists: lists{cuda: "2"}}, hip, "2=2"},
		{intel, gpuShare{lists: lists{ze: "1,2", cuda: ""}}, ze, "1=1 2=2"},
	} {
		m := fourGPUs(c.vendor)
		m.gpuShare = c.share
		var got []string
		for i, gpu := range m.GPUs() {
			if got = append(got, gpu.Address[6:7]+"="+gpu.ListedAs[c.as]); gpu.Index != i {
				t.Errorf("%+v: GPU %d has the index %d", c, i, gpu.Index)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
