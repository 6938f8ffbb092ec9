# yaml-language-server: $schema=suite.schema.json
# The suite that runs when --suite is not given: the built-in transports,
# between two CPUs of this machine.
#
# The limits are ten or more times worse than an ordinary server, so that they
# hold on any healthy machine and catch only what is broken. To catch a few
# percent, store a baseline or compare two builds.
#
# Where a threshold is 10%, launches on a shared virtual machine differ by too
# much to rule out 5% in a short time.
version: 1
threshold: 5%
tests:
  - name: shm/put_lat
    engine: {test: put_lat, transport: shm, sizes: [8]}
    limits: {latency: {max: 15us}}
  - name: shm/put_lat
    engine: {test: put_lat, transport: shm, sizes: [4KiB]}
    threshold: 10%
    limits: {latency: {max: 30us}}
  - name: shm/am_lat
    engine: {test: am_lat, transport: shm, sizes: [8, 1KiB]}
    limits: {latency: {max: 15us}}
  - name: shm/am_rate
    engine: {test: am_bw, transport: shm, sizes: [8]}
    metric: rate
    threshold: 10%
    limits: {rate: {min: 400k/s}}
  - name: shm/put_bw
    engine: {test: put_bw, transport: shm, sizes: [64KiB]}
    threshold: 10%
    limits: {bandwidth: {min: 120MB/s}}
  - name: cma/put_bw
    engine: {test: put_bw, transport: cma, sizes: [64KiB, 1MiB]}
    optional: true # many containers forbid it
    threshold: 10%
    limits: {bandwidth: {min: 100MB/s}}
  - name: tcp/am_lat
    engine: {test: am_lat, transport: tcp, sizes: [8]}
    threshold: 10%
    limits: {latency: {max: 500us}}
  - name: tcp/am_bw
    engine: {test: am_bw, transport: tcp, sizes: [64KiB]}
    threshold: 10%
    limits: {bandwidth: {min: 30MB/s}}
