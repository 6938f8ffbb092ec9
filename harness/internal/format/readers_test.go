package format

import (
	"strings"
	"testing"
)

func TestUCX(t *testing.T) {
	const (
		rule    = "+--------------+--------------+\n"
		groups  = rule + "| | | overhead (usec) | bandwidth (MB/s) | message rate (msg/s) |\n" + rule
		staged  = groups + "| Stage | # iterations | 99.0%ile | average | overall | average | overall | average | overall |\n" + rule
		short   = groups + "| Test | # iterations | 50.0%ile | average | overall | average | overall | average | overall |\n" + rule
		csv     = "iterations,typical_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr\n"
		numbers = " 1000 0.000 9.000 2.000 9.00 4.00 9 500000\n"
		final   = "Final:" + numbers
		figures = " latency=2e-06 *bandwidth=4.194304e+06 rate=500000"
		latency = " *latency=2e-06 bandwidth=4.194304e+06 rate=500000"
		failure = "[17.5] [h:1:0] libperf.c:9 UCX  ERROR no cuda\n"
	)
	commas := strings.ReplaceAll(numbers[1:], " ", ",")
	checkExamples(t, "ucx_perftest", []example{
		{name: "size from the command", text: staged + final, command: "taskset -c 1 /x/ucx_perftest -lt tag_bw -s16,1024:2", want: "tag_bw/2064" + figures},
		{name: "default size", text: csv + commas, command: "ucx_perftest -t tag_lat -v", want: "tag_lat/8" + latency},
		{name: "size out of sight", text: staged + final, command: "sh -c ucx_perftest -t tag_bw $MORE", want: "tag_bw" + figures},
		{name: "another program's flags", text: staged + final, command: "wrapper -t 5 -s 9", want: "ucx_perftest" + figures},
		{name: "percentile, -N and -X", text: staged + "Final: 1,000 3.000 9.000 2.000 9.00 4.00 9 500,000  eager 8\n", want: "ucx_perftest latency_p99=3e-06" + figures},
		{name: "-f", text: short + numbers, want: "ucx_perftest" + figures},
		{name: "-f batch", text: short + "a_lat/x" + numbers + "4096" + numbers, command: "ucx_perftest -t tag_bw -s 9 -b f",
			want: "ucx_perftest/a_lat/x" + latency + "\nucx_perftest/4096" + figures},
		{name: "threads", text: staged + "[thread 1]" + numbers + "Final: 1000 2.000 4.00 500000\n", want: "ucx_perftest" + figures},
		{name: "two batch files", text: "f,g," + csv + "a,8,[thread 0]" + commas + "a,8," + commas, want: "ucx_perftest/a/8" + figures},
		{name: "unmarked progress", text: csv + "10,1.000,1.000,1.000,1.00,1.00,1,1\n" + commas, want: "ucx_perftest" + latency},
		{name: "two runs", text: csv + commas + csv + commas, want: "ucx_perftest" + latency + "\nucx_perftest" + latency},
		{name: "moved columns", text: "iterations,overall_bw,overall_mr,avg_lat,overall_lat\n5,4.00,500000,9.000,2.000\n",
			want: "ucx_perftest bandwidth=4.194304e+06 rate=500000 *latency=2e-06"},
		{name: "an error that it survived", text: staged + failure + final, want: "ucx_perftest" + figures},
		{name: "a batch line fails", text: staged + "+gpu-----+---+\n" + failure + "+host----+---+\n" + final,
			want: "ucx_perftest/gpu *bandwidth=invalid\nucx_perftest/host" + figures},
		{name: "a batch line fails in a CSV", text: "f," + csv + failure + "b," + commas, want: "ucx_perftest *latency=invalid\nucx_perftest/b" + figures},
		{name: "infinite", text: staged + "Final: 0 0.000 -nan -nan inf inf 0 0\n", want: "ucx_perftest latency=invalid *bandwidth=invalid"},
		{name: "no final row", text: staged + "[thread 0]" + numbers, failed: "before its final row"},
		{name: "no final row without OpenMP", text: staged + numbers, failed: "before its final row"},
		{name: "batch cut off", text: staged + "+a-----+---+\n" + final + "+b-----+---+\n", failed: "before its final row"},
		{name: "error", text: staged + failure, failed: "no cuda"},
		{name: "cut in the last number", text: staged + strings.TrimSuffix(final, "0\n"), failed: "cut off"},
		{name: "cut to four numbers", text: staged + "Final: 1000 0.000 9.000 2", failed: "cut off"},
		{name: "crash at exit", text: staged + final + "[h:1:0:1] Caught signal 11 (Segmentation fault)\n", failed: "signal 11"},
	})
}

func TestPerftest(t *testing.T) {
	const (
		rule     = "---------------------\n"
		bw       = " #bytes  #iterations  BW peak[MiB/sec]  BW average[MiB/sec]  MsgRate[Mpps]\n"
		lat      = " #bytes  #iterations  t_avg[usec]  tps average\n"
		ends     = " local address: LID 0 QPN 0x1 PSN 0xa\n remote address: LID 0 QPN 0x2 PSN 0xb\n"
		otherEnd = " local address: LID 0 QPN 0x2 PSN 0xb\n remote address: LID 0 QPN 0x1 PSN 0xa\n"
		row      = " 64 1000 0.00 1.00 0.500000\n"
		want     = "/64 *bandwidth=1.048576e+06 rate=500000"
	)
	run := func(title, body string) string { return rule + title + " Test\n" + rule + body + rule }
	checkExamples(t, "perftest", []example{
		{name: "MiB/s", text: "#bytes #iterations BW average[MiB/sec]\n8 1 11920.928955078125\n", want: "perftest/8 *bandwidth=1.25e+10"},
		{name: "Gb/s", text: "#bytes #iterations BW average[Gb/sec]\n8 1 100.00\n", want: "perftest/8 *bandwidth=1.25e+10"},
		{name: "latency by duration", text: run("RDMA_Read Latency", lat+" 2 9 1.50 333333.00\n"), want: "ib_read_lat/2 *latency=1.5e-06 rate=333333"},
		{name: "bidirectional with CPU use", text: run("Send Bidirectional BW", bw[:len(bw)-1]+"  CPU_Util[%]\n 64 1000 0.00 1.00 0.500000 3.25\n"),
			want: "ib_send_bw_bidirectional" + want},
		{name: "service level", text: "#bytes #sl #iterations BW average[MB/sec] MsgRate[Mpps]\n64 3 9 1.00 0.500000\n", want: "perftest" + want},
		{name: "a warning in the table", text: run("Atomic FETCH_AND_ADD BW", bw+"Conflicting CPU frequency values detected: 1200.0 != 2100.0\n"+row), want: "ib_atomic_bw" + want},
		{name: "both ends of a latency test", text: run("Send Latency", ends+lat+"2 9 1.50 1.00\n") + run("Send Latency", otherEnd+lat+"2 9 1.51 1.00\n"),
			want: "ib_send_lat/2 *latency=1.5e-06 rate=1"},
		{name: "two runs", text: run("Send BW", ends+bw+row) + run("Send BW", strings.ReplaceAll(ends, "PSN 0x", "PSN 0xf")+bw+row),
			want: "ib_send_bw" + want + "\nib_send_bw" + want},
		{name: "two tests", text: run("Send BW", bw+row) + run("RDMA_Write BW", bw+row), want: "ib_send_bw" + want + "\nib_write_bw" + want},
		{name: "a server with no table, then another run", text: run("Send BW", ends+bw+row) + run("Send BW", otherEnd) + run("RDMA_Write BW", ends+bw+row),
			want: "ib_send_bw" + want + "\nib_write_bw" + want},
		{name: "both ends under compose", text: prefixed("server-1  | ", run("Send BW", otherEnd+bw+row)) + prefixed("client-1  | ", run("Send BW", ends+bw+row)),
			want: "ib_send_bw" + want},
		{name: "two ranks with adapters of one name", text: prefixed("0: ", run("Send BW", ends+bw+row)) + prefixed("1: ", run("Send BW", ends+bw+row)),
			want: "ib_send_bw/64@0" + want[3:] + "\nib_send_bw/64@1" + want[3:]},
		{name: "clients mixed with no prefix", text: "Send BW Test\nDevice : a\n" + ends + "Send BW Test\nDevice : b\n" + strings.ReplaceAll(ends, "N 0x", "N 0xf") + bw + bw + row + row,
			want: "ib_send_bw/64@a+b#1" + want[3:] + "\nib_send_bw/64@a+b#2" + want[3:]},
		{name: "RC, then UD on a GPU", text: run("Send BW", "Connection type : RC\n"+bw+row) + "initializing CUDA\n" + run("Send BW", "Connection type : UD\n"+bw+row),
			want: "ib_send_bw/64 [connection=RC]" + want[3:] + "\nib_send_bw/64 [memory=CUDA,connection=UD]" + want[3:]},
		{name: "a run with no table, then a good one", text: run("Send BW", ends) + run("Send BW", strings.ReplaceAll(ends, "N 0x", "N 0xf")+bw+row), failed: "before its result"},
		{name: "a port is down", text: run("Send BW", bw+row) + " Port number 1 state is Down\n", failed: "state is Down"},
		{name: "--output of a sweep", text: "1.500000\n1.600000\n", command: "ib_send_lat -a -d mlx5_1 --output latency h",
			want: "ib_send_lat/2@mlx5_1 *latency=1.5e-06\nib_send_lat/4@mlx5_1 *latency=1.6e-06"},
		{name: "--output in MiB/s", text: "2.000000\n", command: "ib_read_bw --size=4K --output=bandwidth", want: "ib_read_bw/4096 *bandwidth=2.097152e+06"},
		{name: "--output cut", text: "96.00", command: "ib_read_bw --output=bandwidth", failed: "cut off"},
		{name: "JSON of no known unit", text: "{\n\"test_info\": {\n},\n\"results\": {\n\"bw_avg\": 9.000000,\n\n}\n}\n", refused: "--command"},
		{name: "the marker -1", text: bw + "64 9 0.00 -1 -nan\n", want: "perftest/64 *bandwidth=invalid rate=invalid"},
		{name: "good rows, then an error", text: run("Send BW", bw+row+" Completion with error at client\n Failed status 12\n"), failed: "Completion with error at client"},
		{name: "no row", text: run("Send BW", " Failed to modify QP 17 to RTR\n"), failed: "modify QP"},
		{name: "a sweep stops", text: rule + bw + row + strings.Replace(row, "64", "128", 1), failed: "cut off in the table"},
		{name: "cut in the last number", text: bw + row[:len(row)-3], failed: "cut off"},
		{name: "unknown unit", text: "#bytes #iterations BW average[furlongs]\n8 1 1.00\n", refused: "known unit"},
	})
}

func TestOSU(t *testing.T) {
	const (
		title  = "# OSU MPI Latency Test v7.4\n"
		header = "# Size       Avg Latency(us)\n"
	)
	checkExamples(t, "osu", []example{
		{name: "datatype before", text: title + "# Datatype: MPI_CHAR.\n" + header + "0 0.20\n", want: "osu_latency/0 [type=MPI_CHAR] *latency=2e-07"},
		{name: "datatypes after", text: title + header + "# Datatype: MPI_CHAR.\n4 0.20\n# Datatype: MPI_INT.\n4 0.30\n",
			want: "osu_latency/MPI_CHAR/4 [type=MPI_CHAR] *latency=2e-07\nosu_latency/MPI_INT/4 [type=MPI_INT] *latency=3e-07"},
		{name: "tails", text: title + "# Size  Avg Latency(us) P50 Tail Lat(us) P99 Tail Lat(us)\n1 2.00 1.00 3.00\n",
			want: "osu_latency/1 *latency=2e-06 latency_p50=1e-06 latency_p99=3e-06"},
		{name: "non-blocking", text: "# OSU MPI-CUDA Non-blocking All-to-All Latency Test v5.6\n# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait\n" +
			"# Size  Overall(us)  Compute(us)  Coll. Init(us)  Pure Comm.(us)  Overlap(%)\n1 9.00 5.00 1.00 4.00 0.00\n",
			want: "osu_ialltoall/1 [buffers=cuda] *latency=9e-06 latency_compute=5e-06 latency_coll_init=1e-06 latency_pure_comm=4e-06"},
		{name: "non-blocking barrier", text: "# OSU MPI Non-blocking Barrier Latency Test\n   Overall(us)  Overlap(%)\n 3.00 1.00\n", want: "osu_ibarrier *latency=3e-06"},
		{name: "one-sided", text: "# OSU MPI_Put Bi-directional Bandwidth Test v5.8\n# Size  Bandwidth (MB/s)\n1 2.00\n", want: "osu_put_bibw/1 *bandwidth=2e+06"},
		{name: "start-up", text: "# OSU MPI Init Test v5.7\nnprocs: 4, min: 100 ms, max: 300 ms, avg: 200 ms\n", want: "osu_init [ranks=4] *latency=0.2 latency_min=0.1 latency_max=0.3"},
		{name: "numbers in a log", text: title + "# Avg Latency(us)\n3 more processes have sent help message\n 2.00\n", want: "osu_latency *latency=2e-06"},
		{name: "an echoed status", text: title + header + "8 2.00\n0\n", want: "osu_latency/8 *latency=2e-06"},
		{name: "validation", text: title + "# Size  Avg Latency(us)  Validation\n1 2.00 Pass\n2 2.00 Fail\nMPI_ABORT was invoked on rank 0\n",
			want: "osu_latency/1 *latency=2e-06\nosu_latency/2 *latency=corrupt"},
		{name: "comments", text: "# OSU results from Tuesday\n" + title + header + "# OSU Latency Test\n8 2.00\n", want: "osu_latency/8 *latency=2e-06"},
		{name: "numbers from a job script", text: title + header + "8 2.00\n4711\n2026 10 30\n", want: "osu_latency/8 *latency=2e-06"},
		{name: "a fatal error in UCX", text: title + header + "8 2.00\n[1.5] [h:1:0] rc_verbs.c:9 UCX  ERROR send completion with error\n", failed: "stopped at 8 B"},
		{name: "a program that is not there", text: title + header + "8 2.00\n+ srun -n 2 ./osu_bw\nlaunch: cannot start\n", failed: "osu_bw never started"},
		{name: "cut in a number", text: title + header + "1 2.00\n2 2.0", failed: "out:4: the run was cut off"},
		{name: "cut after a size", text: title + header + "1 2.00\n2\nFinished: ABORTED\n", failed: "cut off"},
		{name: "a rank dies", text: title + header + "1 2.00\nmpirun noticed that process rank 1 with PID 0 exited on signal 9\n", failed: "signal 9"},
		{name: "the second run has no rows", text: title + header + "1 2.00\n" + title + header, failed: "before its result"},
	})
}

func TestIMB(t *testing.T) {
	const (
		banner = "#    Intel(R) MPI Benchmarks 2021.7, MPI-1 part\n"
		end    = "# All processes entering MPI_Finalize\n"
	)
	section := func(name, processes, table string) string {
		return "# Benchmarking " + name + " \n# #processes = " + processes + "\n" + table
	}
	const barrier = " #repetitions t_avg[usec]\n 1000 2.00\n"
	checkExamples(t, "imb", []example{
		{name: "process counts", text: banner + section("Barrier", "2", barrier) + section("Barrier", "4", barrier) + end,
			want: "imb/Barrier/np2 *latency=2e-06\nimb/Barrier/np4 *latency=2e-06"},
		{name: "bandwidth", text: section("Uniband", "2", " #bytes #repetitions Mbytes/sec Msg/sec\n0 9 0.00 7\n1 9 3.00 3000000\n"),
			want: "imb/Uniband/np2/0 *rate=7\nimb/Uniband/np2/1 *bandwidth=3e+06 rate=3e+06"},
		{name: "non-blocking, with a mode", text: section("Ibcast", "2", "#    MODE: AGGREGATE \n #bytes #repetitions t_ovrl[usec] t_pure[usec] overlap[%]\n0 9 0.00 0.00 0.00\n4 9 2.00 1.00 0.00\n"),
			want: "imb/Ibcast/np2/aggregate/4 *latency=2e-06 latency_pure=1e-06"},
		{name: "groups", text: "# Benchmarking Multi-PingPong\n# ( 2 groups of 2 processes each running simultaneous )\nGroup #bytes #repetitions t[usec]\n0 4 9 1.00\n1 4 9 2.00\n",
			want: "imb/Multi-PingPong/np2x2/4@group0 *latency=1e-06\nimb/Multi-PingPong/np2x2/4@group1 *latency=2e-06"},
		{name: "defects and a time-out", text: section("PingPong", "2", " #bytes #repetitions t[usec] defects\n1 9 1.00 0.00\n2 9 1.00 1.00\n4 time-out.; Time limit is over\n"),
			want: "imb/PingPong/1 *latency=1e-06\nimb/PingPong/2 *latency=corrupt\nimb/PingPong/4 *latency=invalid"},
		{name: "too large to start", text: banner + section("Bcast", "2", " #bytes #repetitions t[usec]\n1 9 1.00\n2 out-of-mem.; needed X= 1.001 GB\n4 int-overflow; The production\n") + end,
			want: "imb/Bcast/np2/1 *latency=1e-06"},
		{name: "an old megabyte with no banner", text: section("Sendrecv", "2", " #bytes #repetitions t_max[usec] Mbytes/sec\n1048576 9 100.00 20000.00\n"),
			want: "imb/Sendrecv/np2/1048576 *latency=0.0001 bandwidth=2.097152e+10"},
		{name: "a section with no row", text: banner + section("Bcast", "2", "") + section("Barrier", "2", barrier) + end, failed: "Bcast ended before its result"},
		{name: "cut off", text: banner + section("Barrier", "2", barrier), failed: "before MPI_Finalize"},
	})
}

func TestNCCL(t *testing.T) {
	const (
		header = "# nccl-tests version 2.17.6 nccl-headers=1\n# Collective test starting: all_reduce_perf\n" +
			"#  out-of-place  in-place\n#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n#  (B) (elements) (us) (GB/s) (GB/s) (us) (GB/s) (GB/s)\n"
		row     = "8 2 float sum -1 10.00 0.00 0.00 0 20.00 0.00 0.00 0\n"
		figures = "/8 [type=float,op=sum] *latency=1e-05 latency_inplace=2e-05"
		ok      = "# Out of bounds values : 0 OK\n"
		bad     = "# Out of bounds values : 4 FAILED\nh: Test failure common.cu:9\n"
	)
	checkExamples(t, "nccl", []example{
		{name: "large", text: header + "1048576 2 float sum -1 10.00 2.00 3.00 0 1e+02 0.00 0.00 N/A\n" + ok,
			want: "all_reduce_perf/1048576 [type=float,op=sum] latency=1e-05 *bandwidth=2e+09 bandwidth_bus=3e+09 latency_inplace=0.0001"},
		{name: "types", text: header + row + strings.Replace(row, "float", "half", 1) + ok, want: "all_reduce_perf/float/sum" + figures + "\nall_reduce_perf/half/sum" + strings.Replace(figures, "float", "half", 1)},
		{name: "a log line inside a row", text: header + strings.Replace(row, "-1 ", "-1gpu-1:7:7 [0] NCCL INFO Connected\nh:8:8 [1] NCCL INFO x\n ", 1) + ok, want: "all_reduce_perf" + figures},
		{name: "new columns", text: "# size count type redop root cputime algbw #wrong i_p99 i_cv% cputime algbw #wrong i_p99 i_cv% timestamp\n" +
			"8 2 float sum -1 1.00 0.00 0 2.00 5.0 3.00 0.00 0 4.00 5.0  2026-01-02 03:04:05\n" + ok,
			want: "nccl/8 [type=float,op=sum] *latency=1e-06 latency_p99=2e-06 latency_inplace=3e-06 latency_p99_inplace=4e-06"},
		{name: "wrong values", text: header + row + "16 4 float sum -1 10.00 0.00 0.00 0 0 0.00 0.00 4\n" + bad,
			want: "all_reduce_perf" + figures + "\nall_reduce_perf/16 [type=float,op=sum] *latency=corrupt"},
		{name: "out of bounds", text: header + row + bad, want: "all_reduce_perf/8 [type=float,op=sum] *latency=corrupt latency_inplace=2e-05"},
		{name: "failure", text: header + row + "h: Test NCCL failure common.cu:9 'unhandled system error'\n", failed: "unhandled system error"},
		{name: "cut off", text: header + row, failed: "cut off"},
		{name: "a short row", text: header + row[:30] + "\n" + row + ok, failed: "cut off"},
	})
}

func TestIperf(t *testing.T) {
	report := func(start, end string) string {
		return "{\n\"start\": {\"version\": \"iperf 3.12\", \"cookie\": \"c\"" + start + "},\n\"end\": {" + end + "}\n}\n"
	}
	const tcp = `"sum_sent": {"bits_per_second": 96}, "sum_received": {"bits_per_second": 80}`
	const want = " *bandwidth=10 bandwidth_sent=12"
	checkExamples(t, "iperf3", []example{
		{name: "a warning first", text: "warning: block size\n" + report("", tcp), want: "iperf3_tcp" + want},
		{name: "reverse", text: report(`, "test_start": {"protocol": "TCP", "reverse": 1}`, tcp), want: "iperf3_tcp_reverse" + want},
		{name: "both ends", text: report(`, "accepted_connection": {}`, `"sum_received": {"bits_per_second": 8}`) + report("", tcp), want: "iperf3_tcp" + want},
		{name: "old UDP", text: report(`, "test_start": {"protocol": "UDP"}`, `"sum": {"bits_per_second": 800, "lost_percent": 25, "jitter_ms": 2}`),
			want: "iperf3_udp *bandwidth=75 latency_jitter=0.002"},
		{name: "bidirectional", text: report("", tcp+`, "sum_received_bidir_reverse": {"bits_per_second": 16}`),
			want: "iperf3_tcp_bidir *bandwidth=12 bandwidth_forward=10 bandwidth_reverse=2 bandwidth_sent=12"},
		{name: "stream", text: `{"event":"start","data":{}}` + "\n" + `{"event":"interval","data":{}}` + "\n" + `{"event":"end","data":{` + tcp + "}}\n", want: "iperf3_tcp" + want},
		{name: "nothing arrived", text: report("", strings.Replace(tcp, "80", "0", 1)), want: "iperf3_tcp *bandwidth=invalid bandwidth_sent=12"},
		{name: "interrupted", text: report("", tcp+`}, "error": "interrupt - the client has terminated", "x": {`), failed: "has terminated"},
		{name: "no totals", text: report("", ""), failed: "before its totals"},
		{name: "cut off", text: report("", tcp)[:90], failed: "cut off"},
		{name: "text", text: "Connecting to host h, port 5201\n", refused: "-J"},
	})
}

func TestNvbandwidthDoesNotNameWhatItWaives(t *testing.T) {
	const banner, test = "nvbandwidth Version: v0.8\n", "Running a_ce.\nmemcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n0\n0 20.00\nSUM a_ce 20.00\n"
	checkExamples(t, "nvbandwidth", []example{
		{name: "some", text: banner + "Waived: \n" + test + "Waived: \n", want: "a_ce@gpu0 *bandwidth=2e+10"},
		{name: "all", text: banner + "Waived: \nWaived: \n", want: "nvbandwidth *bandwidth=skipped"},
	})
}

func TestSuperbench(t *testing.T) {
	checkExamples(t, "superbench", []example{
		{name: "each generation of ib-loopback", text: `{"node": "n", "ib-loopback/IB_write_8_Avg_0:0": 1, "ib-loopback/ib_read_8_ib1_bw": 0.001, "ib-loopback/ib_send_bw_8:2": 1}`,
			want: "superbench/ib-loopback/ib_write_bw/8@n:0:0 *bandwidth=1.048576e+06\nsuperbench/ib-loopback/ib_read_bw/8@n:1 *bandwidth=1.048576e+06\n" +
				"superbench/ib-loopback/ib_send_bw/8@n:2 *bandwidth=1e+09"},
		{name: "a label", text: `{"node": "n", "nccl-bw:gdr/allreduce_8_time": 2, "nccl-bw:gdr/allreduce_8_busbw": 0.0, "disk/x": 1}`,
			want: "superbench/nccl-bw:gdr/allreduce/8@n *latency=2e-06"},
		{name: "the marker -1 and NaN", text: `{"node": "n", "ib-traffic/ib_write_bw_8_gpu-to-gpu_0_1:0,1:0": -1, "mem-bw/h2d_bw": NaN}`,
			want: "superbench/ib-traffic/ib_write_bw_gpu-to-gpu/8@n:0_1:0,1:0 *bandwidth=invalid\nsuperbench/mem-bw/h2d_bw@n *bandwidth=invalid"},
		{name: "return codes", text: `{"node": "n", "mem-bw/return_code:0": 0, "mem-bw/return_code:1": 3, "mem-bw/h2d_bw:0": 1, "mem-bw/h2d_bw:1": 1, "nccl-bw/return_code": 1}`,
			want: "superbench/mem-bw/h2d_bw@n:0 *bandwidth=1e+09\nsuperbench/mem-bw/h2d_bw@n:1 *bandwidth=invalid\nsuperbench/nccl-bw@n *faults=invalid"},
		{name: "cut off", text: `{"node": "n", "mem-bw/h2d_bw": 2`, failed: "cut off"},
	})
}
