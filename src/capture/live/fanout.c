/* A socket hears every packet until it joins its group, so it must join muted. Whatever the group dealt to it
 * while muted would vanish uncounted, so the dealing is done by a program of ours, which leaves new members
 * out until they have started. */
#include "fanout.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    FANOUT_IGNORE_OUTGOING = 0x4000 /* Linux 6.2; earlier kernels ignore the bit, and their headers lack it */
};

static bool may_grow(const pg_live_desc *desc) {
    return desc->most_threads > PG_MAX(desc->threads, 1);
}

bool pg_fanout_join(pg_fanout_id *id, int fd, uint32_t mode, bool incoming_only) {
    mode |= (incoming_only ? FANOUT_IGNORE_OUTGOING : 0) | (id->known ? 0 : PACKET_FANOUT_FLAG_UNIQUEID);
    uint32_t request = mode << 16 | id->number;
    socklen_t size = sizeof request;
    if (setsockopt(fd, SOL_PACKET, PACKET_FANOUT, &request, size) != 0 ||
        getsockopt(fd, SOL_PACKET, PACKET_FANOUT, &request, &size) != 0)
        return false;
    *id = (pg_fanout_id){true, (uint16_t)request};
    return true;
}

/* Rollover sends a packet on when its ring is full, even to a muted member, so only a group that never grows
 * has it. */
static bool join(pg_fanout *fanout, const pg_live_desc *desc, const pg_pcap_handle *handle) {
    const uint32_t mode = PACKET_FANOUT_CBPF | (may_grow(desc) ? 0 : PACKET_FANOUT_FLAG_ROLLOVER);
    return pg_fanout_join(&fanout->id, handle->fd, mode, handle->incoming_only);
}

/* A packet goes to member (cpu + random % spread * stride) % members. So CPUs with neighbouring numbers share
 * no ring's lock while there are enough rings. Replacing a program also waits for every packet that is being
 * delivered. */
static bool deal_among(const pg_fanout *fanout, uint32_t members) {
    const uint32_t stride = PG_MAX(members / fanout->spread, 1);
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_RANDOM)),
                                  BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, fanout->spread),
                                  BPF_STMT(BPF_ALU | BPF_MUL | BPF_K, stride),
                                  BPF_STMT(BPF_MISC | BPF_TAX, 0),
                                  BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_CPU)),
                                  BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
                                  BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, members),
                                  BPF_STMT(BPF_RET | BPF_A, 0)};
    const struct sock_fprog program = {PG_COUNT(steps), steps};
    return setsockopt(fanout->first->fd, SOL_PACKET, PACKET_FANOUT_DATA, &program, sizeof program) == 0;
}

static bool fail_to_share(const char *name, pg_error *error) {
    return pg_fail(error, "cannot share %s among threads: %s; use --threads 1", name, strerror(errno));
}

static pg_opening add_first(pg_fanout *fanout, const pg_pcap_request *request, pg_pcap_handle **handle,
                            pg_error *error) {
    const pg_live_desc *desc = request->desc;
    const pg_opening opening = pg_pcap_handle_open(request, handle, error);
    const bool needed = desc->threads > 1;
    fanout->members = 1;
    fanout->first = *handle;
    if (opening != PG_OPENING_DONE || !(*handle)->packet_socket || !(needed || may_grow(desc)))
        return opening;
    if (join(fanout, desc, *handle) ? deal_among(fanout, 1) : !needed)
        return PG_OPENING_DONE;
    fail_to_share(request->name, error);
    return PG_OPENING_FAILED;
}

typedef struct opener {
    const pg_pcap_request *request;
    pg_pcap_handle **handle;
    pg_opening result;
    pg_error error;
    pthread_t thread;
    bool started; /* a limit on threads only makes it slower */
} opener;

static void *open_handle(void *context) {
    opener *self = context;
    self->result = pg_pcap_handle_open(self->request, self->handle, &self->error);
    return NULL;
}

/* Opening one is mostly a wait for the kernel, so they are opened side by side. They join in order. */
static pg_opening add_others(pg_fanout *fanout, const pg_pcap_request *request, uint32_t members,
                             pg_pcap_handle **handles, pg_error *error) {
    const uint32_t count = members - fanout->members;
    opener *const openers = pg_alloc(count, sizeof *openers);
    for (opener *each = openers; each != openers + count; each++) {
        *each = (opener){.request = request, .handle = &handles[fanout->members++]};
        each->started = pthread_create(&each->thread, NULL, open_handle, each) == 0;
    }
    pg_opening opening = PG_OPENING_DONE;
    for (opener *each = openers; each != openers + count; each++) {
        if (each->started)
            pthread_join(each->thread, NULL);
        else
            open_handle(each);
        if (opening != PG_OPENING_DONE)
            continue;
        opening = each->result;
        if (opening != PG_OPENING_DONE) {
            *error = each->error;
        } else if (!join(fanout, request->desc, *each->handle)) {
            fail_to_share(request->name, error);
            opening = PG_OPENING_FAILED;
        }
    }
    free(openers);
    return opening;
}

static bool start_members(const pg_fanout *fanout, const pg_pcap_request *request, uint32_t before,
                          pg_pcap_handle **handles, pg_error *error) {
    const char *name = request->name;
    /* A packet may still be on its way to a member from before that one joined. */
    if (fanout->id.known && !deal_among(fanout, PG_MAX(before, 1)))
        return fail_to_share(name, error);
    for (uint32_t index = before; index < fanout->members; index++)
        if (!pg_pcap_handle_set_muted(handles[index], request->muted, name, error))
            return false;
    return fanout->members == 1 || deal_among(fanout, fanout->members) || fail_to_share(name, error);
}

pg_opening pg_fanout_grow(pg_fanout *fanout, const pg_pcap_request *request, uint32_t members,
                          pg_pcap_handle **handles, pg_error *error) {
    pg_fanout grown = *fanout;
    pg_opening opening = grown.members ? PG_OPENING_DONE : add_first(&grown, request, handles, error);
    if (opening == PG_OPENING_DONE && grown.id.known && grown.members < members)
        opening = add_others(&grown, request, members, handles, error);
    if (opening == PG_OPENING_DONE && !start_members(&grown, request, fanout->members, handles, error))
        opening = PG_OPENING_FAILED;
    if (opening == PG_OPENING_DONE)
        *fanout = grown;
    while (grown.members > fanout->members)
        pg_pcap_handle_close(handles[--grown.members]);
    return opening;
}
