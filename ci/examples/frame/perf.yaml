# yaml-language-server: $schema=../../suite.schema.json
version: 1
threshold: 5%
tests:
  - name: frame/latency
    command: ["{prefix}/bin/frame_bench", "{size}"]
    sizes: [16KiB, 64KiB]
