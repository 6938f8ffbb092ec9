/* Compiles only if verbs_abi.h agrees with libibverbs' own header. */
#include <infiniband/verbs.h>

#include "../verbs_abi.h"

#define CONSTANT(name) _Static_assert((long)WG_##name == (long)name, #name);
#define SIZE(type) _Static_assert(sizeof(struct wg_##type) == sizeof(struct type), #type);
#define ROOM(type) _Static_assert(sizeof(struct wg_##type) >= sizeof(struct type), #type);
#define MEMBER(type, name)                                                                     \
    _Static_assert(offsetof(struct wg_##type, name) == offsetof(struct type, name) &&          \
                       sizeof((struct wg_##type *)0)->name == sizeof((struct type *)0)->name,  \
                   #type "." #name);
#define FUNCTION(result, name, parameters) _Static_assert(sizeof &ibv_##name, #name);

WG_IBV_FUNCTIONS(FUNCTION)

CONSTANT(IBV_TRANSPORT_IB) CONSTANT(IBV_ATOMIC_NONE) CONSTANT(IBV_PORT_ACTIVE) CONSTANT(IBV_LINK_LAYER_ETHERNET)
CONSTANT(IBV_QPF_GRH_REQUIRED) CONSTANT(IBV_MTU_256) CONSTANT(IBV_QPT_RC) CONSTANT(IBV_WC_SUCCESS)
CONSTANT(IBV_WC_RETRY_EXC_ERR) CONSTANT(IBV_QPS_INIT) CONSTANT(IBV_QPS_RTR) CONSTANT(IBV_QPS_RTS)
CONSTANT(IBV_ACCESS_LOCAL_WRITE) CONSTANT(IBV_ACCESS_REMOTE_WRITE) CONSTANT(IBV_ACCESS_REMOTE_READ)
CONSTANT(IBV_ACCESS_REMOTE_ATOMIC) CONSTANT(IBV_WR_RDMA_WRITE) CONSTANT(IBV_WR_SEND) CONSTANT(IBV_WR_RDMA_READ)
CONSTANT(IBV_WR_ATOMIC_CMP_AND_SWP) CONSTANT(IBV_WR_ATOMIC_FETCH_AND_ADD) CONSTANT(IBV_SEND_SIGNALED)
CONSTANT(IBV_SEND_INLINE) CONSTANT(IBV_QP_STATE) CONSTANT(IBV_QP_ACCESS_FLAGS) CONSTANT(IBV_QP_PKEY_INDEX)
CONSTANT(IBV_QP_PORT) CONSTANT(IBV_QP_AV) CONSTANT(IBV_QP_PATH_MTU) CONSTANT(IBV_QP_TIMEOUT) CONSTANT(IBV_QP_RETRY_CNT)
CONSTANT(IBV_QP_RNR_RETRY) CONSTANT(IBV_QP_RQ_PSN) CONSTANT(IBV_QP_MAX_QP_RD_ATOMIC) CONSTANT(IBV_QP_MIN_RNR_TIMER)
CONSTANT(IBV_QP_SQ_PSN) CONSTANT(IBV_QP_MAX_DEST_RD_ATOMIC) CONSTANT(IBV_QP_DEST_QPN)
CONSTANT(IBV_ACCESS_RELAXED_ORDERING)

SIZE(ibv_device_attr) MEMBER(ibv_device_attr, max_qp_wr) MEMBER(ibv_device_attr, max_sge)
MEMBER(ibv_device_attr, max_qp_rd_atom) MEMBER(ibv_device_attr, max_qp_init_rd_atom) MEMBER(ibv_device_attr, atomic_cap)
MEMBER(ibv_device_attr, phys_port_cnt)

ROOM(ibv_port_attr) MEMBER(ibv_port_attr, state) MEMBER(ibv_port_attr, active_mtu) MEMBER(ibv_port_attr, gid_tbl_len)
MEMBER(ibv_port_attr, max_msg_sz) MEMBER(ibv_port_attr, lid) MEMBER(ibv_port_attr, link_layer)
MEMBER(ibv_port_attr, flags) MEMBER(ibv_port_attr, pkey_tbl_len)

SIZE(ibv_qp_cap) MEMBER(ibv_qp_cap, max_send_wr) MEMBER(ibv_qp_cap, max_recv_wr) MEMBER(ibv_qp_cap, max_send_sge)
MEMBER(ibv_qp_cap, max_recv_sge) MEMBER(ibv_qp_cap, max_inline_data)

SIZE(ibv_qp_init_attr) MEMBER(ibv_qp_init_attr, send_cq) MEMBER(ibv_qp_init_attr, recv_cq) MEMBER(ibv_qp_init_attr, cap)
MEMBER(ibv_qp_init_attr, qp_type)

SIZE(ibv_global_route) MEMBER(ibv_global_route, dgid) MEMBER(ibv_global_route, sgid_index)
MEMBER(ibv_global_route, hop_limit) MEMBER(ibv_global_route, traffic_class)

SIZE(ibv_ah_attr) MEMBER(ibv_ah_attr, grh) MEMBER(ibv_ah_attr, dlid) MEMBER(ibv_ah_attr, is_global)
MEMBER(ibv_ah_attr, port_num) MEMBER(ibv_ah_attr, sl)

SIZE(ibv_qp_attr) MEMBER(ibv_qp_attr, qp_state) MEMBER(ibv_qp_attr, path_mtu) MEMBER(ibv_qp_attr, rq_psn)
MEMBER(ibv_qp_attr, sq_psn) MEMBER(ibv_qp_attr, dest_qp_num) MEMBER(ibv_qp_attr, qp_access_flags)
MEMBER(ibv_qp_attr, ah_attr) MEMBER(ibv_qp_attr, max_rd_atomic) MEMBER(ibv_qp_attr, max_dest_rd_atomic)
MEMBER(ibv_qp_attr, min_rnr_timer) MEMBER(ibv_qp_attr, port_num) MEMBER(ibv_qp_attr, timeout)
MEMBER(ibv_qp_attr, retry_cnt) MEMBER(ibv_qp_attr, rnr_retry) MEMBER(ibv_qp_attr, pkey_index)

SIZE(ibv_sge) MEMBER(ibv_sge, addr) MEMBER(ibv_sge, length) MEMBER(ibv_sge, lkey)

SIZE(ibv_send_wr) MEMBER(ibv_send_wr, wr_id) MEMBER(ibv_send_wr, next) MEMBER(ibv_send_wr, sg_list)
MEMBER(ibv_send_wr, num_sge) MEMBER(ibv_send_wr, opcode) MEMBER(ibv_send_wr, send_flags)
MEMBER(ibv_send_wr, wr.rdma.remote_addr) MEMBER(ibv_send_wr, wr.rdma.rkey) MEMBER(ibv_send_wr, wr.atomic.remote_addr)
MEMBER(ibv_send_wr, wr.atomic.compare_add) MEMBER(ibv_send_wr, wr.atomic.swap) MEMBER(ibv_send_wr, wr.atomic.rkey)

SIZE(ibv_recv_wr) MEMBER(ibv_recv_wr, wr_id) MEMBER(ibv_recv_wr, next) MEMBER(ibv_recv_wr, sg_list)
MEMBER(ibv_recv_wr, num_sge)

SIZE(ibv_wc) MEMBER(ibv_wc, wr_id) MEMBER(ibv_wc, status) MEMBER(ibv_wc, vendor_err) MEMBER(ibv_wc, byte_len)

MEMBER(ibv_device, transport_type) MEMBER(ibv_device, name)

MEMBER(ibv_cq, context)

MEMBER(ibv_mr, lkey) MEMBER(ibv_mr, rkey)

MEMBER(ibv_qp, context) MEMBER(ibv_qp, qp_num)

MEMBER(ibv_context, ops.poll_cq) MEMBER(ibv_context, ops.post_send) MEMBER(ibv_context, ops.post_recv)
