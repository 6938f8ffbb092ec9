/*
 * Setting up verbs: the library, a port of an adapter, and reliably connected
 * queue pairs on it. What is posted to them is the caller's business.
 */
#ifndef WG_VERBS_PORT_H
#define WG_VERBS_PORT_H

#include "driver.h"
#include "verbs_abi.h"

struct wg_ibv {
#define WG_IBV_MEMBER(result, name, parameters) result(*name) parameters;
    WG_IBV_FUNCTIONS(WG_IBV_MEMBER)
#undef WG_IBV_MEMBER
    /* Only this one takes the relaxed-ordering flag. It is NULL before rdma-core 28. */
    struct wg_ibv_mr *(*reg_mr_iova2)(struct wg_ibv_pd *, void *, size_t, uint64_t, unsigned);
};

/* The options of every driver over verbs, and their places. */
extern const struct wg_option wg_verbs_options[];
enum {
    WG_VERBS_PORT,
    WG_VERBS_GID_INDEX,
    WG_VERBS_PKEY,
    WG_VERBS_PKEY_INDEX,
    WG_VERBS_SERVICE_LEVEL,
    WG_VERBS_TRAFFIC_CLASS,
    WG_VERBS_STRICT,
    WG_VERBS_INLINE,
    WG_VERBS_SIGNAL_EVERY,
};

/* Which port to open. */
struct wg_verbs_choice {
    const char *prefix;     /* of the build of libibverbs, or "" */
    const char *device;     /* NAME or INDEX, then perhaps :PORT; "" for the first that is active */
    int port;               /* or WG_UNSET */
    const int *options;     /* those of wg_params */
    const char *local_host; /* a GID that is this address is preferred; may be "" */
};

struct wg_verbs_port {
    struct wg_ibv ibv;
    struct wg_ibv_context *context;
    struct wg_ibv_pd *pd;
    struct wg_ibv_device_attr limits;
    struct wg_ibv_port_attr attr;
    struct wg_ibv_gid gid;
    int gid_index;
    bool global; /* packets need a GID to find their way */
    bool relaxed; /* the adapter may write a message's bytes to memory in any order */
    uint16_t pkey, pkey_index;
    uint8_t number, service_level, traffic_class;
    char name[64];
};

/* What a peer needs to connect to a queue pair. It travels as it is. */
struct wg_verbs_address {
    struct wg_ibv_gid gid;
    uint32_t qp_num, psn;
    uint16_t lid;
    uint8_t mtu, ethernet, global;
    uint8_t reads; /* how many reads and atomics it can serve at once */
    uint16_t pkey;
};

/* A partition key's top bit says that the port is a full member. Two limited members cannot talk. */
#define WG_PKEY_FULL 0x8000
#define WG_PKEY_PARTITION 0x7fff

/* Fills in a zeroed port. Close it even after a failure, and after all that was made on it. */
int wg_verbs_open(struct wg_verbs_port *, const struct wg_verbs_choice *, struct wg_error *);
void wg_verbs_close(struct wg_verbs_port *);

/* The list of a wg_driver: every port of every adapter. */
int wg_verbs_list(const char *prefix, struct wg_device *, int max, struct wg_error *);

/* access is the WG_IBV_ACCESS_REMOTE_ flags that peers get. */
int wg_verbs_register(struct wg_verbs_port *, void *, size_t bytes, int access, struct wg_ibv_mr **, struct wg_error *);

int wg_verbs_create_cq(struct wg_verbs_port *, unsigned entries, struct wg_ibv_cq **, struct wg_error *);

/* Makes a queue pair on which receives may be posted at once. It is the caller's to destroy if it is not NULL. */
int wg_verbs_create_qp(struct wg_verbs_port *, struct wg_ibv_cq *, struct wg_ibv_qp_cap, int access, struct wg_ibv_qp **,
                       struct wg_verbs_address *, struct wg_error *);

/* Makes it ready to send. */
int wg_verbs_connect(struct wg_verbs_port *, struct wg_ibv_qp *, const struct wg_verbs_address *own,
                     const struct wg_verbs_address *peer, struct wg_error *);

/* Explains a completion whose status is not success, and gives WG_FAILED. */
int wg_verbs_failed(const struct wg_verbs_port *, const struct wg_ibv_wc *, struct wg_error *);

/* Whether a GID is an IPv4 address. */
bool wg_verbs_is_ipv4(const struct wg_ibv_gid *);

#endif
