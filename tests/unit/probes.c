/* Backlogs and a wall, with a list for the broker's stream, through seeded faults and against plain sums. */
#include <string.h>

#include "portglow/remote/wall.h"
#include "src/remote/backlog.h"
#include "support/check.h"

#define ORIGIN (1700000000 * PG_SECOND)
#define START (3600 * PG_SECOND)

enum {
    PROBES = 3,
    TICKS = 3000,
    PORTS = 4000,
    BUSIEST = 53,
    LENGTH = 100,
    MOST_MESSAGES = 4 * PROBES * TICKS
};

typedef struct probe {
    pg_label name;
    int64_t ahead; /* its clock */
    pg_backlog *backlog;
    uint64_t run, next, run_packets, packets;
    int64_t cut_off_until;
    pg_bytes saved; /* during this run; or empty */
} probe;

typedef struct stored {
    const probe *from;
    pg_bytes message;
    int64_t stamp;
} stored;

typedef struct faults {
    uint64_t cap;
    bool restarts, crashes, lost_messages;
} faults;

typedef struct lab {
    faults faults;
    uint64_t dice;
    int64_t time;
    probe probes[PROBES];
    uint64_t ports[PORTS];
    stored stream[MOST_MESSAGES];
    uint32_t count, read;
    pg_link_table *links;
    pg_store *store;
    pg_wall *wall;
} lab;

static bool one_in(lab *self, uint64_t count) {
    return pg_random(&self->dice) % count == 0;
}

static pg_counter_update entry(uint32_t key, uint64_t packets) {
    return (pg_counter_update){key, {packets, packets * LENGTH}};
}

static void count_tick(lab *self, probe *each) {
    pg_counter_update entries[PORTS + 2];
    uint32_t count = 0;
    uint64_t packets = 0;
    for (uint32_t port = BUSIEST; port < PORTS; port += 1 + (uint32_t)(pg_random(&self->dice) % 200)) {
        entries[count] = entry(port, port == BUSIEST ? 1000 : 1);
        self->ports[port] += entries[count].counter.packets;
        packets += entries[count++].counter.packets;
    }
    entries[count++] = entry(PG_KEY_PROTO_CLASSES, packets);
    entries[count++] = entry(pg_key_link(2, PG_DIRECTION_IN), packets);
    each->packets += packets;
    each->run_packets += packets;
    const pg_counter_update totals[] = {entry(PG_KEY_PROTO_CLASSES, each->run_packets),
                                        entry(pg_key_link(2, PG_DIRECTION_IN), each->run_packets)};
    const pg_record record = {
        .head = {each->run, each->next, each->next + 1, ORIGIN + self->time + each->ahead - PG_TICK, 1},
        .link_count = 1,
        .links = &(pg_record_link){2, {.name = "eth0"}},
        .totals = {totals, 2},
        .part_count = 1,
        .parts = &(pg_record_part){2, {entries, count}}};
    each->next++;
    pg_backlog_add(each->backlog, &record);
    assert_in_range(pg_backlog_size(each->backlog), 1, self->faults.cap);
}

/* The broker may store a message and fail to answer, or answer and then lose it. */
static void send_oldest(lab *self, probe *each, bool faulty) {
    const pg_bytes message = pg_backlog_message(each->backlog, ORIGIN + self->time + each->ahead);
    assert_in_range(self->count, 0, MOST_MESSAGES - 1);
    if (faulty && self->faults.lost_messages && one_in(self, 20))
        free(message.bytes);
    else
        self->stream[self->count++] = (stored){each, message, ORIGIN + self->time};
    if (!faulty || !one_in(self, 10))
        pg_backlog_remove_sent(each->backlog);
}

static void serialize_backlog(void *backlog, pg_serial *serial) {
    pg_backlog_serialize(backlog, serial);
}

static void send_all(lab *self, probe *each) {
    while (pg_backlog_size(each->backlog))
        send_oldest(self, each, false);
}

static void save_probe(probe *each) {
    free(each->saved.bytes);
    each->saved = pg_serial_write_memory(serialize_backlog, each->backlog);
}

/* After a crash it has an old save, all of which the broker has had since. */
static void restart_probe(lab *self, probe *each) {
    if (self->faults.crashes && each->saved.bytes)
        send_all(self, each);
    else
        save_probe(each);
    pg_backlog_clear(each->backlog);
    assert_true(pg_serial_read_memory(serialize_backlog, each->backlog, each->saved.bytes, each->saved.size));
    free(each->saved.bytes);
    each->saved = (pg_bytes){0};
    each->run = (uint64_t)(ORIGIN + self->time + each->ahead);
    each->next = each->run_packets = 0;
}

static void run_probe(lab *self, probe *each) {
    count_tick(self, each);
    if (one_in(self, 100))
        each->cut_off_until = self->time + (int64_t)(pg_random(&self->dice) % 900) * PG_TICK;
    if (self->time >= each->cut_off_until)
        send_oldest(self, each, true);
    if (one_in(self, 200))
        save_probe(each);
    if (self->faults.restarts && one_in(self, 500))
        restart_probe(self, each);
}

/* It forgets what it had queued, and reads again from anywhere before that. */
static void start_wall(lab *self) {
    const pg_bytes saved = self->wall ? pg_serial_write_memory(pg_wall_serialize, self->wall) : (pg_bytes){0};
    pg_wall_destroy(self->wall);
    self->wall = pg_wall_create(&(pg_wall_desc){.links = self->links, .rules = pg_rules_or_default(NULL)});
    if (saved.bytes)
        assert_true(pg_serial_read_memory(pg_wall_serialize, self->wall, saved.bytes, saved.size));
    free(saved.bytes);
    pg_wall_start(self->wall, self->time, self->time, ORIGIN);
    const uint32_t again = 20 + (uint32_t)(pg_random(&self->dice) % 500);
    self->read -= PG_MIN(self->read, again);
}

static void run_wall(lab *self) {
    pg_wall_set_present(self->wall, self->time, ORIGIN);
    for (; self->read < self->count; self->read++) {
        const stored *next = &self->stream[self->read];
        pg_wall_receive(self->wall, &(pg_delivery){next->from->name.text,
                                                   next->message.bytes,
                                                   next->message.size,
                                                   {1, self->read + 1, next->stamp},
                                                   self->read + 1 == self->count});
    }
    pg_store_advance(self->store, self->time - 2 * PG_TICK);
    while (pg_wall_add_to(self->wall, self->store, true).more)
        continue;
}

/* Returns the share of the quiet ports' packets that the wall has. */
static double run_lab(faults faults, uint64_t seed) {
    lab *self = pg_alloc(1, sizeof *self);
    self->faults = faults;
    self->dice = seed;
    self->time = START;
    self->links = pg_link_table_create();
    self->store = pg_store_create(pg_model_create(0));
    for (int64_t at = 0; at < PROBES; at++)
        self->probes[at] = (probe){pg_format("site%ld", at), (at - 1) * 777 * PG_SECOND,
                                   pg_backlog_create(faults.cap, false),
                                   (uint64_t)(ORIGIN + START + (at - 1) * 777 * PG_SECOND + PG_TICK)};
    start_wall(self);
    for (uint32_t tick = 0; tick < TICKS + 10; tick++) {
        self->time += PG_TICK;
        for (probe *each = self->probes; each != self->probes + PROBES; each++)
            if (tick < TICKS) {
                run_probe(self, each);
            } else if (tick == TICKS) {
                count_tick(self, each);
                send_all(self, each);
            }
        if (one_in(self, 400))
            start_wall(self);
        run_wall(self);
    }

    const pg_counter *totals = pg_model_totals(pg_store_present(self->store));
    uint64_t packets = 0, quiet = 0, quiet_found = 0;
    for (probe *each = self->probes; each != self->probes + PROBES; each++) {
        const uint8_t link = pg_link_table_find(self->links, pg_format("%s/eth0", each->name.text).text, 99);
        assert_int_equal(totals[pg_key_link(link, PG_DIRECTION_IN)].packets, each->packets);
        packets += each->packets;
        pg_backlog_destroy(each->backlog);
        free(each->saved.bytes);
    }
    assert_int_equal(totals[PG_KEY_PROTO_CLASSES].packets, packets);
    assert_int_equal(totals[PG_KEY_PROTO_CLASSES].bytes, packets * LENGTH);
    if (!faults.lost_messages && faults.cap > 10000)
        assert_int_equal(totals[BUSIEST].packets, self->ports[BUSIEST]);
    for (uint32_t port = BUSIEST + 1; port < PORTS; port++) {
        assert_in_range(totals[port].packets, 0, self->ports[port]);
        quiet += self->ports[port];
        quiet_found += totals[port].packets;
    }
    while (self->count > 0)
        free(self->stream[--self->count].message.bytes);
    pg_wall_destroy(self->wall);
    pg_store_destroy(self->store);
    pg_link_table_destroy(self->links);
    free(self);
    return (double)quiet_found / (double)quiet;
}

static void every_count_is_exact_through_repeats_and_restarts(void **state) {
    (void)state;
    assert_true(run_lab((faults){16 << 20, .restarts = true}, 1) == 1);
    assert_true(run_lab((faults){16 << 20, .restarts = true, .crashes = true}, 2) == 1);
}

static void merging_loses_no_count(void **state) {
    (void)state;
    assert_true(run_lab((faults){256 << 10, .restarts = true}, 3) == 1);
    assert_true(run_lab((faults){256 << 10, .restarts = true, .crashes = true}, 4) == 1);
}

static void a_full_backlog_gives_up_quiet_ports_and_then_all_but_totals(void **state) {
    (void)state;
    assert_true(run_lab((faults){16 << 10}, 5) < 1);
    assert_true(run_lab((faults){4 << 10}, 6) < 1);
}

/* With no restarts, since nothing makes up for the loss of a run's last message. */
static void totals_are_exact_through_lost_messages(void **state) {
    (void)state;
    assert_true(run_lab((faults){16 << 20, .lost_messages = true}, 7) < 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_count_is_exact_through_repeats_and_restarts),
        cmocka_unit_test(merging_loses_no_count),
        cmocka_unit_test(a_full_backlog_gives_up_quiet_ports_and_then_all_but_totals),
        cmocka_unit_test(totals_are_exact_through_lost_messages)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
