<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="wiregauge" time="0.191" tests="2" failures="2">
	<testsuite name="wiregauge" tests="2" failures="2" errors="0" id="0" hostname="agent-1" time="0.191" timestamp="2026-12-31T14:29:26Z">
		<properties>
			<property name="wiregauge.version" value="1.0.0+f64823f6ee92"></property>
			<property name="machine.class" value="intel/haswell/core-haswell-no-tsx/1s/qemu"></property>
			<property name="machine.microarch" value="haswell"></property>
			<property name="machine.placement" value="same-node"></property>
			<property name="source.commit" value="085d0c7fa78bb5755249ca65f18dc257c419a6f2"></property>
		</properties>
		<testcase name="osu_latency/8 latency" classname="wiregauge.osu_latency" time="0.000">
			<failure message="regression: 1.25 us -&gt; 3.75 us  200% slower (+176% to +226%), threshold 5%; slower than the baseline" type="regression"><![CDATA[regression: osu_latency/8  latency  1.25 us -> 3.75 us  200% slower (+176% to +226%), threshold 5%
slower than the baseline
weak evidence: 1 saved sample, not confirmed, against a spread of 4.3% among 1 baseline sample and 3 earlier runs
baseline version 4 of main at 08034fbaa6b0 by maintainer on 2026-12-31: a faster path
again: wiregauge check --filter '^osu_latency/8$' --results latency-slow.log
in a band of sizes, 8 B to 4 KiB: 200% slower]]></failure>
		</testcase>
		<testcase name="osu_latency/4096 latency" classname="wiregauge.osu_latency" time="0.000">
			<failure message="regression: 2.50 us -&gt; 7.50 us  200% slower (+177% to +225%), threshold 5%; slower than the baseline" type="regression"><![CDATA[regression: osu_latency/4096  latency  2.50 us -> 7.50 us  200% slower (+177% to +225%), threshold 5%
slower than the baseline
weak evidence: 1 saved sample, not confirmed, against a spread of 4.2% among 1 baseline sample and 3 earlier runs
baseline version 4 of main at 08034fbaa6b0 by maintainer on 2026-12-31: a faster path
again: wiregauge check --filter '^osu_latency/4096$' --results latency-slow.log
in a band of sizes, 8 B to 4 KiB: 200% slower]]></failure>
		</testcase>
		<system-out><![CDATA[judged 2 of 2 cases
machine: agent-1, Intel Core Processor (Haswell, no TSX), haswell, 1 socket, kernel 7.3.0-fc-v793
class: intel/haswell/core-haswell-no-tsx/1s/qemu
placement: same-node, CPUs 0 and 1
source: 085d0c7fa78b on main]]></system-out>
	</testsuite>
</testsuites>
