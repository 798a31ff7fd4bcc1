/* The programs that -f compiles to. Each is compiled once, since that looks up host names, and every thread
 * and every reopened interface must select the same packets. */
#pragma once

#include <pcap/pcap.h>

#include "kernel_ring.h"

typedef struct pg_compiled_filter pg_compiled_filter;

/* Start it zeroed, but for `expression`. One thread at a time. */
typedef struct pg_live_filter {
    const char *expression; /* or NULL */
    pg_compiled_filter *compiled;
} pg_live_filter;

/* For the link type of `pcap`, which is open on `name`. It lasts as long as `filter`. */
struct bpf_program *pg_live_filter_program(pg_live_filter *filter, pcap_t *pcap, const char *name,
                                           pg_error *error);
void pg_live_filter_free(pg_live_filter *filter);

/* One socket's filter. The kernel would judge a merged frame as one packet, so it lets through unjudged those
 * frames for which that matters, and the reader judges each of their packets. */
typedef struct pg_socket_filter {
    struct bpf_program whole;  /* the user's filter, in the kernel's terms */
    struct bpf_program kernel; /* what is attached */
    uint32_t longest_judged;   /* frame, by the kernel */
    bool judge_segments;       /* also of the merged frames that the kernel has passed */
} pg_socket_filter;

typedef struct pg_socket_filter_desc {
    const char *expression; /* or NULL */
    const struct bpf_program *program;
    bool cooked;   /* the program expects Linux's cooked header, and must work on a link of any type */
    bool loopback; /* reject what leaves on lo, as it is about to arrive there */
} pg_socket_filter_desc;

/* Tries it on the socket. A program that is too long for the kernel is left to the reader. */
pg_socket_filter pg_socket_filter_create(const pg_socket_filter_desc *desc, int fd);
void pg_socket_filter_free(pg_socket_filter *filter);

/* `kernel`, changed to take just the first `length` bytes, and no shorter frame. Free its `bf_insns`. */
struct bpf_program pg_socket_filter_clipped(const pg_socket_filter *filter, uint32_t length);

/* Writes `whole` as libpcap can run it on the packets of one frame, whose network header is at `network`. */
void pg_socket_filter_for_frame(const pg_socket_filter *filter, const pg_ring_slot *slot, uint32_t network,
                                struct bpf_insn *steps);

/* NULL rejects every packet. Any thread. Returns false with errno set. */
bool pg_live_filter_attach(int fd, const struct bpf_program *program);
