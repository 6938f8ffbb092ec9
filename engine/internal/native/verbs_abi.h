/*
 * The part of libibverbs' binary interface that the engine uses, so that its
 * headers are not needed to build. Members that the engine never touches are
 * padding. testdata/verbs_abi.c holds every name here against the real header.
 */
#ifndef WG_VERBS_ABI_H
#define WG_VERBS_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
    WG_IBV_TRANSPORT_IB = 0,
    WG_IBV_ATOMIC_NONE = 0,
    WG_IBV_PORT_ACTIVE = 4,
    WG_IBV_LINK_LAYER_ETHERNET = 2,
    WG_IBV_QPF_GRH_REQUIRED = 1,
    WG_IBV_MTU_256 = 1,
    WG_IBV_QPT_RC = 2,
    WG_IBV_WC_SUCCESS = 0,
    WG_IBV_WC_RETRY_EXC_ERR = 12,
};

enum { WG_IBV_QPS_INIT = 1, WG_IBV_QPS_RTR = 2, WG_IBV_QPS_RTS = 3 };

enum {
    WG_IBV_ACCESS_LOCAL_WRITE = 1 << 0,
    WG_IBV_ACCESS_REMOTE_WRITE = 1 << 1,
    WG_IBV_ACCESS_REMOTE_READ = 1 << 2,
    WG_IBV_ACCESS_REMOTE_ATOMIC = 1 << 3,
    WG_IBV_ACCESS_RELAXED_ORDERING = 1 << 20,
};

enum {
    WG_IBV_WR_RDMA_WRITE = 0,
    WG_IBV_WR_SEND = 2,
    WG_IBV_WR_RDMA_READ = 4,
    WG_IBV_WR_ATOMIC_CMP_AND_SWP = 5,
    WG_IBV_WR_ATOMIC_FETCH_AND_ADD = 6,
};

enum { WG_IBV_SEND_SIGNALED = 1 << 1, WG_IBV_SEND_INLINE = 1 << 3 };

/* Which members of a wg_ibv_qp_attr are set. */
enum {
    WG_IBV_QP_STATE = 1 << 0,
    WG_IBV_QP_ACCESS_FLAGS = 1 << 3,
    WG_IBV_QP_PKEY_INDEX = 1 << 4,
    WG_IBV_QP_PORT = 1 << 5,
    WG_IBV_QP_AV = 1 << 7,
    WG_IBV_QP_PATH_MTU = 1 << 8,
    WG_IBV_QP_TIMEOUT = 1 << 9,
    WG_IBV_QP_RETRY_CNT = 1 << 10,
    WG_IBV_QP_RNR_RETRY = 1 << 11,
    WG_IBV_QP_RQ_PSN = 1 << 12,
    WG_IBV_QP_MAX_QP_RD_ATOMIC = 1 << 13,
    WG_IBV_QP_MIN_RNR_TIMER = 1 << 15,
    WG_IBV_QP_SQ_PSN = 1 << 16,
    WG_IBV_QP_MAX_DEST_RD_ATOMIC = 1 << 17,
    WG_IBV_QP_DEST_QPN = 1 << 20,
};

/* What the caller allocates has its whole size. */

struct wg_ibv_gid {
    _Alignas(8) uint8_t raw[16];
};

struct wg_ibv_device_attr {
    uint64_t pad0[13];
    uint32_t pad1[2];
    int max_qp_wr;
    uint32_t pad2;
    int max_sge;
    uint32_t pad3[5];
    int max_qp_rd_atom;
    uint32_t pad4[2];
    int max_qp_init_rd_atom;
    uint32_t pad5;
    int atomic_cap;
    uint8_t pad6[59];
    uint8_t phys_port_cnt;
};

struct wg_ibv_port_attr {
    int state;
    uint32_t pad0;
    int active_mtu;
    int gid_tbl_len;
    uint32_t pad1;
    uint32_t max_msg_sz;
    uint8_t pad2[8];
    uint16_t pkey_tbl_len, lid;
    uint8_t pad3[10];
    uint8_t link_layer;
    uint8_t flags;
    uint8_t pad4[16]; /* it has grown before */
};

struct wg_ibv_qp_cap {
    uint32_t max_send_wr, max_recv_wr, max_send_sge, max_recv_sge, max_inline_data;
};

struct wg_ibv_qp_init_attr {
    void *pad0;
    struct wg_ibv_cq *send_cq, *recv_cq;
    void *pad1;
    struct wg_ibv_qp_cap cap;
    int qp_type;
    int pad2;
};

struct wg_ibv_global_route {
    struct wg_ibv_gid dgid;
    uint32_t pad0;
    uint8_t sgid_index, hop_limit, traffic_class;
};

struct wg_ibv_ah_attr {
    struct wg_ibv_global_route grh;
    uint16_t dlid;
    uint8_t sl, pad0[2];
    uint8_t is_global, port_num;
};

struct wg_ibv_qp_attr {
    int qp_state;
    uint32_t pad0;
    int path_mtu;
    uint32_t pad1[2];
    uint32_t rq_psn, sq_psn, dest_qp_num, qp_access_flags;
    uint32_t pad2[5];
    struct wg_ibv_ah_attr ah_attr;
    uint8_t pad3[32];
    uint16_t pkey_index;
    uint8_t pad5[4];
    uint8_t max_rd_atomic, max_dest_rd_atomic, min_rnr_timer, port_num, timeout, retry_cnt, rnr_retry;
    uint8_t pad4[7];
};

struct wg_ibv_sge {
    uint64_t addr;
    uint32_t length, lkey;
};

struct wg_ibv_send_wr {
    uint64_t wr_id;
    struct wg_ibv_send_wr *next;
    struct wg_ibv_sge *sg_list;
    int num_sge, opcode;
    uint32_t send_flags, pad0;
    union {
        struct {
            uint64_t remote_addr;
            uint32_t rkey;
        } rdma;
        struct {
            uint64_t remote_addr, compare_add, swap;
            uint32_t rkey;
        } atomic;
    } wr;
    uint64_t pad1[7];
};

struct wg_ibv_recv_wr {
    uint64_t wr_id;
    struct wg_ibv_recv_wr *next;
    struct wg_ibv_sge *sg_list;
    int num_sge;
};

struct wg_ibv_wc {
    uint64_t wr_id;
    int status;
    uint32_t pad0, vendor_err, byte_len, pad1[6];
};

/* What the library allocates is declared as far as the last member used. */

struct wg_ibv_pd;

struct wg_ibv_device {
    void *pad0[2];
    int pad1, transport_type;
    char name[64];
};

struct wg_ibv_cq {
    struct wg_ibv_context *context;
};

struct wg_ibv_mr {
    void *pad0[4];
    uint32_t pad1, lkey, rkey;
};

struct wg_ibv_qp {
    struct wg_ibv_context *context;
    void *pad0[5];
    uint32_t pad1, qp_num;
};

/* The data path is not exported: callers jump straight into the provider. */
struct wg_ibv_context {
    void *pad0;
    struct {
        void *pad0[11];
        int (*poll_cq)(struct wg_ibv_cq *, int max, struct wg_ibv_wc *);
        void *pad1[13];
        int (*post_send)(struct wg_ibv_qp *, struct wg_ibv_send_wr *, struct wg_ibv_send_wr **bad);
        int (*post_recv)(struct wg_ibv_qp *, struct wg_ibv_recv_wr *, struct wg_ibv_recv_wr **bad);
    } ops;
};

/* X(result, name, parameters) for each exported function, without its "ibv_". */
#define WG_IBV_FUNCTIONS(X)                                                                            \
    X(struct wg_ibv_device **, get_device_list, (int *))                                               \
    X(void, free_device_list, (struct wg_ibv_device **))                                               \
    X(struct wg_ibv_context *, open_device, (struct wg_ibv_device *))                                  \
    X(int, close_device, (struct wg_ibv_context *))                                                    \
    X(int, query_device, (struct wg_ibv_context *, struct wg_ibv_device_attr *))                       \
    X(int, query_port, (struct wg_ibv_context *, uint8_t, struct wg_ibv_port_attr *))                  \
    X(int, query_gid, (struct wg_ibv_context *, uint8_t, int, struct wg_ibv_gid *))                    \
    X(int, query_pkey, (struct wg_ibv_context *, uint8_t, int, uint16_t *big_endian))                  \
    X(struct wg_ibv_pd *, alloc_pd, (struct wg_ibv_context *))                                         \
    X(int, dealloc_pd, (struct wg_ibv_pd *))                                                           \
    X(struct wg_ibv_mr *, reg_mr, (struct wg_ibv_pd *, void *, size_t, int))                           \
    X(int, dereg_mr, (struct wg_ibv_mr *))                                                             \
    X(struct wg_ibv_cq *, create_cq, (struct wg_ibv_context *, int, void *, void *, int))              \
    X(int, destroy_cq, (struct wg_ibv_cq *))                                                           \
    X(struct wg_ibv_qp *, create_qp, (struct wg_ibv_pd *, struct wg_ibv_qp_init_attr *))               \
    X(int, modify_qp, (struct wg_ibv_qp *, struct wg_ibv_qp_attr *, int))                              \
    X(int, destroy_qp, (struct wg_ibv_qp *))                                                           \
    X(const char *, wc_status_str, (int))

#endif
