package measure

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// BenchmarkLaunch alternates a launch with a bare run of the same program, to
// show what the harness adds.
func BenchmarkLaunch(b *testing.B) {
	b.Setenv("PATH", filepath.Dir(testenv.Bin(b, "wiregauge"))+":"+os.Getenv("PATH"))
	for name, test := range map[string]string{
		"engine":  "engine: {test: put_lat, transport: shm, sizes: [8]}",
		"command": "command: [echo, BenchmarkA 1 5 ns/op]",
	} {
		b.Run(name, func(b *testing.B) {
			target := targetsOn(b, "", test)[0]
			launch := func() {
				if err := target.runner.Launch(b.Context(), []*Target{target}, Build{})[0][0].Failure; err != nil {
					b.Fatal(err)
				}
			}
			launch() // the first is also traced
			argv := options{probe: true}.spec([]*Target{target}, Build{}).Client.Job.Argv
			var bare time.Duration
			for b.Loop() {
				launch()
				b.StopTimer()
				began := time.Now()
				if _, err := exec.Command(argv[0], argv[1:]...).Output(); err != nil {
					b.Fatal(err)
				}
				bare += time.Since(began)
				b.StartTimer()
			}
			b.ReportMetric(float64(bare)/float64(b.N), "bare-ns/op")
		})
	}
}
