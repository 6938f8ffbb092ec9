# yaml-language-server: $schema=../suite.schema.json
# Load balancing over two network interfaces. Put your own interfaces or RDMA
# devices in rails:, and uncomment hosts:, since traffic within one host never
# reaches an interface. docs/fabric.md explains the three cases of each test.
version: 1
tests:
  # It needs no second interface, so the data layer is checked on any machine.
  - name: rails/one
    engine: {test: alltoall, ranks: 4}
    # hosts: [node0, node1]

  - name: rails/round-robin
    engine: {test: alltoall, rails: [eth0, eth1], policy: round-robin, ranks: 4}
    optional: true # until hosts: is set, the interfaces' counters cannot be checked
    # hosts: [node0, node1]

  - name: rails/random
    engine: {test: alltoall, rails: [eth0, eth1], policy: random, ranks: 4}
    optional: true
    # hosts: [node0, node1]
