/* The functions that the driver takes from UCX's libraries, as X(result, name, parameters). */
#ifndef WG_UCX_CALLS_H
#define WG_UCX_CALLS_H

#include "ucx_abi.h"

#define WG_UCX_CALLS(X)                                                                                              \
    X(const char *, ucs_status_string, (ucs_status_t))                                                               \
    X(ucs_status_t, ucs_async_context_create, (ucs_async_mode_t, ucs_async_context_t **))                            \
    X(void, ucs_async_context_destroy, (ucs_async_context_t *))                                                      \
    X(ucs_status_t, ucs_callbackq_init, (ucs_callbackq_t *))                                                         \
    X(void, ucs_callbackq_cleanup, (ucs_callbackq_t *))                                                              \
                                                                                                                     \
    X(ucs_status_t, uct_query_components, (uct_component_h **, unsigned *))                                          \
    X(void, uct_release_component_list, (uct_component_h *))                                                         \
    X(ucs_status_t, uct_component_query, (uct_component_h, uct_component_attr_t *))                                  \
    X(void, uct_config_release, (void *))                                                                            \
    X(ucs_status_t, uct_md_config_read, (uct_component_h, const char *, const char *, uct_md_config_t **))           \
    X(ucs_status_t, uct_md_open, (uct_component_h, const char *, const uct_md_config_t *, uct_md_h *))               \
    X(void, uct_md_close, (uct_md_h))                                                                                \
    X(ucs_status_t, uct_md_query, (uct_md_h, uct_md_attr_t *))                                                       \
    X(ucs_status_t, uct_md_query_tl_resources, (uct_md_h, uct_tl_resource_desc_t **, unsigned *))                    \
    X(void, uct_release_tl_resource_list, (uct_tl_resource_desc_t *))                                                \
    X(ucs_status_t, uct_md_mkey_pack, (uct_md_h, uct_mem_h, void *))                                                 \
    X(ucs_status_t, uct_rkey_unpack, (uct_component_h, const void *, uct_rkey_bundle_t *))                           \
    X(ucs_status_t, uct_rkey_release, (uct_component_h, const uct_rkey_bundle_t *))                                  \
    X(ucs_status_t, uct_worker_create, (ucs_async_context_t *, ucs_thread_mode_t, uct_worker_h *))                   \
    X(void, uct_worker_progress_register_safe, (uct_worker_h, ucs_callback_t, void *, unsigned, int *))              \
    X(void, uct_worker_destroy, (uct_worker_h))                                                                      \
    X(ucs_status_t, uct_md_iface_config_read,                                                                        \
      (uct_md_h, const char *, const char *, const char *, uct_iface_config_t **))                                   \
    X(ucs_status_t, uct_iface_open,                                                                                  \
      (uct_md_h, uct_worker_h, const uct_iface_params_t *, const uct_iface_config_t *, uct_iface_h *))               \
    X(void, uct_iface_close, (uct_iface_h))                                                                          \
    X(ucs_status_t, uct_iface_query, (uct_iface_h, uct_iface_attr_t *))                                              \
    X(ucs_status_t, uct_iface_get_device_address, (uct_iface_h, uct_device_addr_t *))                                \
    X(ucs_status_t, uct_iface_get_address, (uct_iface_h, uct_iface_addr_t *))                                        \
    X(int, uct_iface_is_reachable, (uct_iface_h, const uct_device_addr_t *, const uct_iface_addr_t *))               \
    X(ucs_status_t, uct_iface_set_am_handler, (uct_iface_h, uint8_t, uct_am_callback_t, void *, uint32_t))           \
    X(ucs_status_t, uct_iface_mem_alloc, (uct_iface_h, size_t, unsigned, const char *, uct_allocated_memory_t *))    \
    X(void, uct_iface_mem_free, (const uct_allocated_memory_t *))                                                    \
    X(ucs_status_t, uct_ep_create, (const uct_ep_params_t *, uct_ep_h *))                                            \
    X(void, uct_ep_destroy, (uct_ep_h))                                                                              \
    X(ucs_status_t, uct_ep_get_address, (uct_ep_h, uct_ep_addr_t *))                                                 \
    X(ucs_status_t, uct_ep_connect_to_ep, (uct_ep_h, const uct_device_addr_t *, const uct_ep_addr_t *))              \
                                                                                                                     \
    X(ucs_status_t, ucp_config_read, (const char *, const char *, ucp_config_t **))                                  \
    X(void, ucp_config_release, (ucp_config_t *))                                                                    \
    X(ucs_status_t, ucp_config_modify, (ucp_config_t *, const char *, const char *))                                 \
    X(ucs_status_t, ucp_init_version, (unsigned, unsigned, const ucp_params_t *, const ucp_config_t *, ucp_context_h *)) \
    X(void, ucp_cleanup, (ucp_context_h))                                                                            \
    X(ucs_status_t, ucp_mem_map, (ucp_context_h, const ucp_mem_map_params_t *, ucp_mem_h *))                         \
    X(ucs_status_t, ucp_mem_unmap, (ucp_context_h, ucp_mem_h))                                                       \
    X(ucs_status_t, ucp_mem_query, (ucp_mem_h, ucp_mem_attr_t *))                                                    \
    X(ucs_status_t, ucp_rkey_pack, (ucp_context_h, ucp_mem_h, void **, size_t *))                                    \
    X(void, ucp_rkey_buffer_release, (void *))                                                                       \
    X(ucs_status_t, ucp_ep_rkey_unpack, (ucp_ep_h, const void *, ucp_rkey_h *))                                      \
    X(void, ucp_rkey_destroy, (ucp_rkey_h))                                                                          \
    X(ucs_status_t, ucp_dt_create_generic, (const ucp_generic_dt_ops_t *, void *, uint64_t *))                       \
    X(void, ucp_dt_destroy, (uint64_t))                                                                              \
    X(ucs_status_t, ucp_worker_create, (ucp_context_h, const ucp_worker_params_t *, ucp_worker_h *))                 \
    X(void, ucp_worker_destroy, (ucp_worker_h))                                                                      \
    X(ucs_status_t, ucp_worker_query, (ucp_worker_h, ucp_worker_attr_t *))                                           \
    X(ucs_status_t, ucp_worker_get_address, (ucp_worker_h, ucp_address_t **, size_t *))                              \
    X(void, ucp_worker_release_address, (ucp_worker_h, ucp_address_t *))                                             \
    X(ucs_status_t, ucp_worker_set_am_recv_handler, (ucp_worker_h, const ucp_am_handler_param_t *))                  \
    X(unsigned, ucp_worker_progress, (ucp_worker_h))                                                                 \
    X(ucs_status_t, ucp_worker_get_efd, (ucp_worker_h, int *))                                                       \
    X(ucs_status_t, ucp_worker_arm, (ucp_worker_h))                                                                  \
    X(ucs_status_t, ucp_ep_create, (ucp_worker_h, const ucp_ep_params_t *, ucp_ep_h *))                              \
    X(void, ucp_ep_print_info, (ucp_ep_h, FILE *))                                                                   \
    X(void, ucp_request_cancel, (ucp_worker_h, void *))                                                              \
    X(void, ucp_request_free, (void *))                                                                              \
    X(ucs_status_ptr_t, ucp_ep_flush_nbx, (ucp_ep_h, const ucp_request_param_t *))                                   \
    X(ucs_status_ptr_t, ucp_tag_send_nbx, (ucp_ep_h, const void *, size_t, uint64_t, const ucp_request_param_t *))   \
    X(ucs_status_ptr_t, ucp_tag_send_sync_nbx,                                                                       \
      (ucp_ep_h, const void *, size_t, uint64_t, const ucp_request_param_t *))                                       \
    X(ucs_status_ptr_t, ucp_tag_recv_nbx,                                                                            \
      (ucp_worker_h, void *, size_t, uint64_t, uint64_t, const ucp_request_param_t *))                               \
    X(ucp_tag_message_h, ucp_tag_probe_nb, (ucp_worker_h, uint64_t, uint64_t, int, ucp_tag_recv_info_t *))           \
    X(ucs_status_ptr_t, ucp_stream_send_nbx, (ucp_ep_h, const void *, size_t, const ucp_request_param_t *))          \
    X(ucs_status_ptr_t, ucp_stream_recv_nbx, (ucp_ep_h, void *, size_t, size_t *, const ucp_request_param_t *))      \
    X(ucs_status_ptr_t, ucp_stream_recv_data_nb, (ucp_ep_h, size_t *))                                               \
    X(void, ucp_stream_data_release, (ucp_ep_h, void *))                                                             \
    X(ucs_status_ptr_t, ucp_am_send_nbx,                                                                             \
      (ucp_ep_h, unsigned, const void *, size_t, const void *, size_t, const ucp_request_param_t *))                 \
    X(ucs_status_ptr_t, ucp_am_recv_data_nbx, (ucp_worker_h, void *, void *, size_t, const ucp_request_param_t *))   \
    X(ucs_status_ptr_t, ucp_put_nbx,                                                                                 \
      (ucp_ep_h, const void *, size_t, uint64_t, ucp_rkey_h, const ucp_request_param_t *))                           \
    X(ucs_status_ptr_t, ucp_get_nbx, (ucp_ep_h, void *, size_t, uint64_t, ucp_rkey_h, const ucp_request_param_t *))  \
    X(ucs_status_ptr_t, ucp_atomic_op_nbx,                                                                           \
      (ucp_ep_h, ucp_atomic_op_t, const void *, size_t, uint64_t, ucp_rkey_h, const ucp_request_param_t *))

#endif
