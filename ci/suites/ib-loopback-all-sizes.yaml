# yaml-language-server: $schema=../suite.schema.json
# ib-loopback.yaml at every power of two from 2 B to 8 MiB: one launch gives a
# case for each size. --candidate is perftest's prefix.
#
#   wiregauge baseline refresh --suite ib-loopback-all-sizes.yaml --candidate /usr --reason 'known good'
#   wiregauge check --suite ib-loopback-all-sizes.yaml --candidate /usr
version: 1
threshold: 5%
tests:
  - name: ib-loopback-all/write
    server: ["{prefix}/bin/ib_write_bw", -d, "{device}", -p, "{port}", -F, --all, --iters=1000]
    command: ["{prefix}/bin/ib_write_bw", -d, "{device}", -p, "{port}", -F, --all, --iters=1000, "{server_host}"]
    format: perftest
    device: all
    timeout: 5m

  - name: ib-loopback-all/read
    server: ["{prefix}/bin/ib_read_bw", -d, "{device}", -p, "{port}", -F, --all, --iters=1000]
    command: ["{prefix}/bin/ib_read_bw", -d, "{device}", -p, "{port}", -F, --all, --iters=1000, "{server_host}"]
    format: perftest
    device: all
    timeout: 5m

  - name: ib-loopback-all/send
    server: ["{prefix}/bin/ib_send_bw", -d, "{device}", -p, "{port}", -F, --all, --iters=1000]
    command: ["{prefix}/bin/ib_send_bw", -d, "{device}", -p, "{port}", -F, --all, --iters=1000, "{server_host}"]
    format: perftest
    device: all
    timeout: 5m
