# yaml-language-server: $schema=../suite.schema.json
# The InfiniBand loopback check through the engine's verbs driver, for hosts
# without perftest. Its launches are far shorter, so its verdicts are sharper.
#
#   wiregauge baseline refresh --suite ib-loopback-engine.yaml --reason 'known good'
#   wiregauge check --suite ib-loopback-engine.yaml
version: 1
threshold: 5%
tests:
  - name: verbs/write_bw
    engine: {test: put_bw, driver: verbs, sizes: [64KiB]}
    device: all

  - name: verbs/read_bw
    engine: {test: get_bw, driver: verbs, sizes: [64KiB]}
    device: all

  - name: verbs/send_bw
    engine: {test: am_bw, driver: verbs, sizes: [64KiB]}
    device: all

  - name: verbs/write_lat
    engine: {test: put_lat, driver: verbs, sizes: [8]}
    device: all

  - name: verbs/read_lat
    engine: {test: get, driver: verbs, sizes: [8]}
    device: all

  - name: verbs/send_lat
    engine: {test: am_lat, driver: verbs, sizes: [8]}
    device: all
