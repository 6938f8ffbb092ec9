# Real regressions. Each is on this list because a later commit or a report says
# that it slowed something which can show on one host, whether or not the gate sees it.
#
# suite  a shipped one. Without it, the suite is the one that `wiregauge init` wrote.
# added  matches the cases that were added to that suite once these commits were known.
# cause  matches the functions that the commit edits or newly calls, and the lock,
#        protocol or setting that it changes. It is written from the diff, before a run.
- project: ucx
  suite: ucx.yaml
  added: '^(posix|sysv|tcp|cma)/\w+_(lat|rate|bw)(_counts)?/'
  commits:
    - commit: 2771b5ef29
      slowed: rendezvous over shared memory
      source: 6ea009fd6d
      cause: 'ucp_proto_rndv_(ppln_frag_sys_dev|send_reply)|ucp_mm_get_alloc_md_index'
    - commit: 8d06777fe6
      slowed: large messages of a generic datatype, over sysv
      source: UCX's issue 11091
      cause: 'rendezvous now starts|ucp_proto_rndv_ctrl_variant_probe|ucp_proto_perf_'

- project: libfabric
  suite: libfabric.yaml
  added: '^(shm/(tag_lat/(256|4096)|inject_rate/|writedata_bw/|read_bw/|add_rate/)|tcp/(tag_rate|tag_bw)/)'
  commits:
    - commit: 488dc58b5f
      slowed: tagged messages of 256 B to 4 KiB, over shm
      source: f1ca635416
      cause: '\bsmr_\w+' # it rewrites the whole provider
    - commit: 64b31bea3e
      slowed: small messages, by a mutex
      source: b65701a4af
      cause: 'pthread_mutex_|ofi_(av_init_lightweight|cq_init|endpoint_init)'
    - commit: 98782f7dd0
      slowed: shm, by a mutex in place of a spinlock
      source: fe6fafefc1
      cause: 'pthread_mutex_|smr_(atomic_inject|generic_\w+|progress_(cmd|resp|sar_list)|send_name)'
    - commit: 74a3b7fa73
      slowed: streams of writes with data, of 8 to 16 KiB, over shm
      source: 128b65c724
      cause: 'smr_(do_fast_rma|format_rma_resp|generic_rma|progress_cmd|rma_fast)'
    - commit: b069cb494d
      slowed: small messages over shm, by the order of a structure's fields
      source: 21768fc1c2
      cause: 'smr_region'
    - commit: e0575c1a89
      slowed: large messages over tcp, by `MSG_ZEROCOPY`
      source: 310b3ff09b
      cause: 'ZEROCOPY|ofi_bsock_(send|async_done)|tcpx_(cq_progress|progress_(async|tx)|send_msg)'
    - commit: 7ec82992a7
      slowed: tcp with many sockets, by a sparse array for `poll`
      source: 9689ddaf39
      cause: 'ofi_pollfds_'

- project: mpich
  suite: mpi.yaml
  commits:
    - commit: dae291de13
      slowed: bandwidth over shared memory
      source: b6be007293
      cause: 'MPIDU_genqi?_shmem_pool_|MPIDI_POSIX_eager_send|cell_block_alloc'

- project: ompi
  suite: mpi.yaml
  commits:
    - commit: 30639166f6
      slowed: packing a small datatype with gaps
      source: 955e0c4ebe
      cause: 'pack_predefined_(data|element)|MPI_(Pack|Unpack)\b'

- project: libzmq
  commits:
    - commit: 7470c00d4d
      slowed: throughput over tcp, by small socket buffers
      source: fca45921a8
      cause: '(SND|RCV)BUF|options_t::|set_tcp_receive_buffer|stream_engine_t::(handshake|out_event|plug)'
    - commit: bdcaa935b9
      slowed: '`zmq_poll`'
      source: ab1607f813
      cause: 'zmq_poll'
