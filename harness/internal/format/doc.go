// Package format turns the output of other benchmarks into records.
//
// A log is a sequence of runs. Its lines are first cleaned of what consoles and
// launchers add to them, and split into runs. Each run is then read on its own,
// so its records never depend on what else is in the log. Last, the log is
// checked for signs that a run failed: figures from a log with a failed run are
// never handed on.
//
// # Which figure becomes which metric
//
// A message rate, where there is one, is the metric rate. Further columns add a
// suffix, as in latency_p99, latency_cpu, bandwidth_bus and latency_inplace.
//
//	format        latency                        bandwidth            bytes in a MB
//	ucx_perftest  the final overall              the final overall    2^20
//	perftest      t_typical, else t_avg          BW average           2^20
//	osu           Latency, Avg Latency, Overall  Bandwidth, MB/s      10^6
//	imb           t, t_avg, t_ovrl               Mbytes/sec           10^6; 2^20 up to version 4
//	nccl          out-of-place time              out-of-place algbw   10^6
//	ucc_perftest  avg                                                 10^6
//	libfabric     usec/xfer                      MB/sec               10^6
//	nixlbench     Avg Lat.                       B/W                  10^6
//	nvbandwidth   a matrix in ns                 a matrix in GB/s     10^6
//	iperf3                                       what arrived, both ways added
//	qperf         latency                        bw, else recv_bw     10^6
//	sockperf      the summary                    the summary          2^20
//	gobench       ns/op                          MB/s                 10^6
//	googlebench   real time                      bytes_per_second     2^20
//	hyperfine     each run's time
//
// A test or a size is never worked out from the figures. A zero is invalid in the
// primary metric, and is left out of any other column that cannot be zero, such as
// the peak of "ib_write_bw -D".
//
// # What a log cannot show
//
// A row that other text has run into is recovered, named in a warning, or an error.
// But digits that run into a row's first number cannot be seen, nor can text before
// a name that the user chose, such as that of a batch line.
package format
