# yaml-language-server: $schema=../suite.schema.json
# The InfiniBand loopback check: perftest's server and client on one adapter,
# each pinned to a CPU near it. Every adapter gives the same case ids, so one
# baseline serves all adapters of a model. --candidate is perftest's prefix.
#
#   wiregauge baseline refresh --suite ib-loopback.yaml --candidate /usr --reason 'known good'
#   wiregauge check --suite ib-loopback.yaml --candidate /usr
version: 1
threshold: 5%
tests:
  - name: ib-loopback/write
    server: ["{prefix}/bin/ib_write_bw", -d, "{device}", -p, "{port}", -F, -s, "{size}", --iters=5000]
    command: ["{prefix}/bin/ib_write_bw", -d, "{device}", -p, "{port}", -F, -s, "{size}", --iters=5000, "{server_host}"]
    format: perftest
    device: all
    sizes: [64KiB]
    timeout: 60s

  - name: ib-loopback/read
    server: ["{prefix}/bin/ib_read_bw", -d, "{device}", -p, "{port}", -F, -s, "{size}", --iters=5000]
    command: ["{prefix}/bin/ib_read_bw", -d, "{device}", -p, "{port}", -F, -s, "{size}", --iters=5000, "{server_host}"]
    format: perftest
    device: all
    sizes: [64KiB]
    timeout: 60s

  - name: ib-loopback/send
    server: ["{prefix}/bin/ib_send_bw", -d, "{device}", -p, "{port}", -F, -s, "{size}", --iters=5000]
    command: ["{prefix}/bin/ib_send_bw", -d, "{device}", -p, "{port}", -F, -s, "{size}", --iters=5000, "{server_host}"]
    format: perftest
    device: all
    sizes: [64KiB]
    timeout: 60s
