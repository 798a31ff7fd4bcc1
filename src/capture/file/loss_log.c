#include "loss_log.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_ENDLESS_ENTRIES = 1 << 20 /* half of them is far more packets than are ever read ahead */ };

/* By pg_drop_kind, each since the interface began. */
typedef struct interface_drops {
    uint64_t counts[PG_DROP_SECTION];
} interface_drops;

typedef struct file_losses {
    uint64_t logged_to; /* the offset after the last drop record */
    bool failed;
    uint32_t interface_count;
    interface_drops *interfaces; /* of the present section */
} file_losses;

typedef struct drop_entry {
    uint64_t packets; /* before it */
    uint64_t dropped; /* up to and with it */
} drop_entry;

typedef struct drop_list {
    drop_entry *entries;
    size_t count, room;
} drop_list;

struct pg_loss_log {
    _Atomic uint32_t owners;
    uint32_t file_count;
    bool endless;

    pthread_mutex_t lock; /* guards the rest */
    file_losses *files;
    drop_list all, by_link[PG_MOST_LINKS];
    uint64_t *fault_packets; /* before each fault */
    uint32_t fault_count;
    pg_error first_fault;
    const char *first_name;
};

pg_loss_log *pg_loss_log_create(uint32_t files, bool endless) {
    pg_loss_log *log = pg_alloc(1, sizeof *log);
    log->owners = 1;
    log->file_count = files;
    log->endless = endless;
    pthread_mutex_init(&log->lock, NULL);
    log->files = pg_alloc(files, sizeof *log->files);
    log->fault_packets = pg_alloc(files, sizeof *log->fault_packets);
    return log;
}

void pg_loss_log_share(pg_loss_log *log) {
    log->owners++;
}

void pg_loss_log_close(pg_loss_log *log) {
    if (--log->owners > 0)
        return;
    for (uint32_t file = 0; file < log->file_count; file++)
        free(log->files[file].interfaces);
    pthread_mutex_destroy(&log->lock);
    free(log->files);
    free(log->all.entries);
    for (uint32_t link = 0; link < PG_MOST_LINKS; link++)
        free(log->by_link[link].entries);
    free(log->fault_packets);
    free(log);
}

/* Packet blocks and statistics tell of the same drops, so the higher figure counts. */
static uint64_t total_of(const interface_drops *interface) {
    const uint64_t *counts = interface->counts;
    const uint64_t stated = pg_drops_sum(counts[PG_DROP_BY_INTERFACE], counts[PG_DROP_BY_SYSTEM]);
    return PG_MAX(stated, counts[PG_DROP_BEFORE_PACKET]);
}

/* Returns the drops that are news. */
static uint64_t count_record(file_losses *file, const pg_drop_record *record) {
    if (record->interface >= file->interface_count)
        file->interfaces = pg_realloc(file->interfaces, record->interface + 1, sizeof *file->interfaces);
    while (file->interface_count <= record->interface)
        file->interfaces[file->interface_count++] = (interface_drops){0};
    interface_drops *interface = &file->interfaces[record->interface];
    const uint64_t before = total_of(interface);
    uint64_t *count = &interface->counts[record->kind];
    *count = record->kind == PG_DROP_BEFORE_PACKET ? pg_drops_sum(*count, record->count)
                                                   : PG_MAX(*count, record->count);
    return total_of(interface) - before;
}

static void add_entry(drop_list *list, bool endless, uint64_t packets, uint64_t dropped) {
    const drop_entry last = list->count ? list->entries[list->count - 1] : (drop_entry){0};
    if (list->count && dropped == 0)
        return;
    if (list->count && packets <= last.packets)
        list->count--;
    if (endless && list->count == MOST_ENDLESS_ENTRIES) {
        list->count /= 2;
        memcpy(list->entries, list->entries + list->count, list->count * sizeof *list->entries);
    }
    if (list->count == list->room)
        list->entries = pg_realloc(list->entries, list->room = 2 * list->room + 16, sizeof last);
    list->entries[list->count++] =
        (drop_entry){PG_MAX(packets, last.packets), pg_drops_sum(last.dropped, dropped)};
}

void pg_loss_log_add_drops(pg_loss_log *log, const pg_drop_records *drops, uint64_t packets) {
    if (drops->count == 0)
        return;
    pthread_mutex_lock(&log->lock);
    for (size_t at = 0; at < drops->count; at++) {
        const pg_drop_record *record = &drops->list[at];
        file_losses *file = &log->files[record->file];
        if (record->offset < file->logged_to)
            continue;
        file->logged_to = record->offset + 1;
        if (record->kind == PG_DROP_SECTION) {
            file->interface_count = 0;
            continue;
        }
        const uint64_t dropped = count_record(file, record);
        add_entry(&log->all, log->endless, packets + record->before, dropped);
        add_entry(&log->by_link[record->link], log->endless, packets + record->before, dropped);
    }
    pthread_mutex_unlock(&log->lock);
}

bool pg_loss_log_says_faults(const pg_loss_log *log) {
    return log->file_count > 1;
}

void pg_loss_log_add_fault(pg_loss_log *log, uint32_t file, const char *name, const pg_error *fault,
                           uint64_t packets) {
    pthread_mutex_lock(&log->lock);
    const bool news = !log->files[file].failed;
    log->files[file].failed = true;
    if (log->fault_count == 0) {
        log->first_fault = *fault;
        log->first_name = name;
    }
    if (news)
        log->fault_packets[log->fault_count++] = packets;
    pthread_mutex_unlock(&log->lock);
    if (news && pg_loss_log_says_faults(log))
        pg_say("%s", fault->text);
}

static pg_drops drops_before(const drop_list *list, uint64_t packets) {
    size_t low = 0, high = list->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (list->entries[middle].packets < packets)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? (pg_drops){true, list->entries[low - 1].dropped} : (pg_drops){0};
}

static bool is_sound_before(const pg_loss_log *log, uint64_t packets, pg_error *error) {
    uint32_t faults = 0;
    for (uint32_t at = 0; at < log->fault_count; at++)
        faults += log->fault_packets[at] < packets;
    if (faults == 0)
        return true;
    if (!pg_loss_log_says_faults(log))
        *error = log->first_fault;
    else if (faults == 1)
        pg_fail(error, "%s could not be read whole, so the counts are incomplete", log->first_name);
    else
        pg_fail(error, "%s and %u more of the files could not be read whole, so the counts are incomplete",
                log->first_name, faults - 1);
    error->usage = log->first_fault.usage;
    return false;
}

bool pg_loss_log_before(pg_loss_log *log, uint64_t packets, pg_drops *drops, pg_error *error) {
    pthread_mutex_lock(&log->lock);
    *drops = drops_before(&log->all, packets);
    const bool sound = !error || is_sound_before(log, packets, error);
    pthread_mutex_unlock(&log->lock);
    return sound;
}

void pg_loss_log_describe_links(pg_loss_log *log, pg_input_place place, pg_link_list *list) {
    pthread_mutex_lock(&log->lock);
    for (uint32_t link = 0; link < list->count; link++) {
        const pg_drops present = drops_before(&log->by_link[link], place.packets);
        pg_drops whole = drops_before(&log->by_link[link], place.passes ? UINT64_MAX : 0);
        if (__builtin_mul_overflow(whole.count, place.passes, &whole.count))
            whole.count = UINT64_MAX;
        list->links[link].drops =
            (pg_drops){present.known || whole.known, pg_drops_sum(present.count, whole.count)};
    }
    pthread_mutex_unlock(&log->lock);
}
