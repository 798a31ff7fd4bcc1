/* Keys are shared out by their hash among tables with a lock each. Only these tables ever forget, so the
 * limit of exactness is the same for any back end and number of threads. */
#include "portglow/classify/conversation_totals.h"

#include <stdlib.h>

#include "cpu_conversations.h"
#include "portglow/base/parallel.h"
#include "portglow/classify/device.h"

enum {
    MOST_SHARDS = 32,
    SHARDS_A_CORE = 2, /* few and large ones get huge pages sooner */
    /* Both leave room for uneven shares. The second also sets the error that docs/reports.md states. */
    MOST_CONVERSATIONS = PG_EXACT_CONVERSATIONS / 4 * 5,
    MOST_HOSTS = 2 * PG_EXACT_HOSTS,
    AT_ONCE = 4096, /* records that are shared out together */
    GATHERED_HOSTS = 2048,
    KEPT_NAMES = 1 << 15 /* the longest of which take a sixth of their table */
};

typedef struct shard {
    pthread_mutex_t lock; /* a conversations' is taken before a hosts' */
    pg_conversation_table table;
    pg_conversation_totals *totals;
    pg_conversation_table gathered[PG_SIDES]; /* hosts of its conversations, on the way to their own shards */
} shard;

/* What one thread has gathered and not yet shared out. Its lock is taken before any shard's, and is wanted by
 * another thread only for the sake of names. */
typedef struct worker_table {
    pthread_mutex_t lock;
    pg_cpu_conversations gathered;
    uint8_t apart[64]; /* keeps workers off one another's cache lines */
} worker_table;

struct pg_conversation_totals {
    pg_tunnels tunnels;
    const pg_rules *rules;
    uint64_t seed;
    pg_totals_wanted wanted;
    uint32_t shard_count;
    pg_counter lost; /* with a GPU, at most */
    shard conversations[MOST_SHARDS], hosts[PG_SIDES][MOST_SHARDS];
    worker_table workers[PG_MOST_WORKERS];

    pthread_mutex_t lock; /* guards the rest */
    struct gpu_table {
        int32_t gpu;
        pg_resident_conversations *table;
    } resident[PG_MOST_GPUS];
    uint32_t resident_count;
};

static uint32_t shard_of(const pg_conversation *record, uint32_t shard_count) {
    return (uint32_t)((uint64_t)record->hash * shard_count >> 32);
}

/* Conversations that are kept only to save their hosts some work are not worth choosing among, so once there
 * is no room they go straight to their hosts. */
static void add_to_shard(shard *self, const pg_conversation *const *parts, uint32_t count) {
    pg_conversation_table *table = &self->table;
    if (self->totals->wanted.conversations || !table->desc.forget ||
        table->count + count <= table->desc.capacity)
        pg_conversation_table_add_all(table, parts, count);
    else
        for (uint32_t at = 0; at < count; at++)
            table->desc.forget(self, parts[at], NULL);
}

/* It passes over shards that are busy, and waits for one only when all that are left are. */
static void share_out(shard *shards, const pg_conversation *list, uint32_t count) {
    const uint32_t shard_count = shards->totals->shard_count;
    const pg_conversation *sorted[AT_ONCE];
    uint32_t counts[MOST_SHARDS] = {0}, starts[MOST_SHARDS] = {0};
    for (uint32_t at = 0; at < count; at++)
        counts[shard_of(&list[at], shard_count)]++;
    uint64_t left = 0;
    for (uint32_t number = 0, sum = 0; number < shard_count; number++) {
        starts[number] = sum += counts[number];
        left |= (uint64_t)(counts[number] > 0) << number;
    }
    for (uint32_t at = count; at-- > 0;)
        sorted[--starts[shard_of(&list[at], shard_count)]] = &list[at];
    for (uint32_t number = shard_of(list, shard_count), busy = 0; left; number = (number + 1) % shard_count) {
        if (!(left >> number & 1))
            continue;
        if (pthread_mutex_trylock(&shards[number].lock) != 0) {
            if (++busy < (uint32_t)__builtin_popcountll(left))
                continue;
            pthread_mutex_lock(&shards[number].lock);
        }
        add_to_shard(&shards[number], sorted + starts[number], counts[number]);
        pthread_mutex_unlock(&shards[number].lock);
        left &= ~(UINT64_C(1) << number);
        busy = 0;
    }
}

static void add(shard *shards, pg_conversations records) {
    for (uint32_t done = 0; done < records.count; done += AT_ONCE)
        share_out(shards, records.list + done, PG_MIN(records.count - done, (uint32_t)AT_ONCE));
}

static void hand_on_hosts(shard *self, pg_side side) {
    pg_conversation_table *gathered = &self->gathered[side];
    add(self->totals->hosts[side], (pg_conversations){gathered->list, gathered->count});
    pg_conversation_table_clear(gathered);
}

static void add_to_hosts(void *context, const pg_conversation *conversation, const void *extra) {
    (void)extra;
    shard *self = context;
    for (uint32_t sender = 0; sender < PG_ENDS; sender++)
        for (pg_side side = 0; conversation->sent[sender].packets && side < PG_SIDES; side++) {
            const pg_conversation host = pg_conversation_host(conversation, sender, side, self->totals->seed);
            pg_conversation_table_add(&self->gathered[side], &host);
            if (self->gathered[side].count == GATHERED_HOSTS)
                hand_on_hosts(self, side);
        }
}

static void init_shard(shard *self, pg_conversation_totals *totals, pg_conversation_table_desc desc) {
    self->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    self->totals = totals;
    pg_conversation_table_init(&self->table, &desc);
}

pg_conversation_totals *pg_conversation_totals_create(pg_tunnels tunnels, const pg_rules *rules,
                                                      pg_totals_wanted wanted) {
    pg_conversation_totals *totals = pg_alloc(1, sizeof *totals);
    totals->tunnels = tunnels;
    totals->rules = rules;
    totals->seed = pg_conversation_seed();
    totals->wanted = wanted;
    totals->shard_count = PG_MIN(pg_thread_cores() * SHARDS_A_CORE, (uint32_t)MOST_SHARDS);
    pthread_mutex_init(&totals->lock, NULL);
    for (uint32_t worker = 0; worker < PG_MOST_WORKERS; worker++)
        pthread_mutex_init(&totals->workers[worker].lock, NULL);
    for (uint32_t number = 0; number < totals->shard_count; number++) {
        shard *self = &totals->conversations[number];
        init_shard(self, totals,
                   (pg_conversation_table_desc){.capacity = MOST_CONVERSATIONS / totals->shard_count,
                                                .forget = wanted.hosts ? add_to_hosts : NULL,
                                                .context = self});
        for (pg_side side = 0; wanted.hosts && side < PG_SIDES; side++) {
            pg_conversation_table_init(&self->gathered[side],
                                       &(pg_conversation_table_desc){.capacity = GATHERED_HOSTS});
            init_shard(&totals->hosts[side][number], totals,
                       (pg_conversation_table_desc){.capacity = MOST_HOSTS / totals->shard_count});
        }
    }
    return totals;
}

void pg_conversation_totals_destroy(pg_conversation_totals *totals) {
    if (!totals)
        return;
    for (uint32_t at = 0; at < totals->resident_count; at++)
        pg_resident_conversations_destroy(totals->resident[at].table);
    for (uint32_t worker = 0; worker < PG_MOST_WORKERS; worker++)
        pg_cpu_conversations_free(&totals->workers[worker].gathered);
    for (uint32_t number = 0; number < totals->shard_count; number++) {
        pg_conversation_table_free(&totals->conversations[number].table);
        for (pg_side side = 0; side < PG_SIDES; side++) {
            pg_conversation_table_free(&totals->conversations[number].gathered[side]);
            pg_conversation_table_free(&totals->hosts[side][number].table);
        }
    }
    free(totals);
}

static void consume_records(void *context, uint64_t group, pg_conversations records) {
    (void)group;
    add(((pg_conversation_totals *)context)->conversations, records);
}

pg_conversation_consumer pg_conversation_totals_consumer(pg_conversation_totals *totals) {
    return (pg_conversation_consumer){totals, consume_records};
}

void pg_conversation_totals_add(pg_conversation_totals *totals, uint32_t worker, const pg_batch *batch) {
    worker_table *const own = &totals->workers[worker];
    pthread_mutex_lock(&own->lock);
    if (!own->gathered.rules)
        pg_cpu_conversations_init(&own->gathered, totals->tunnels, totals->rules,
                                  pg_conversation_totals_consumer(totals));
    pg_cpu_conversations_add(&own->gathered, batch, 0);
    pthread_mutex_unlock(&own->lock);
}

static void fetch_from_workers(pg_conversation_totals *totals) {
    for (worker_table *each = totals->workers; each < totals->workers + PG_MOST_WORKERS; each++) {
        pthread_mutex_lock(&each->lock);
        pg_cpu_conversations_drain(&each->gathered);
        pthread_mutex_unlock(&each->lock);
    }
}

static bool consume_batch(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)error;
    pg_conversation_totals_add(context, worker, batch);
    return true;
}

pg_batch_consumer pg_conversation_totals_batch_consumer(pg_conversation_totals *totals) {
    return (pg_batch_consumer){.context = totals, .consume = consume_batch};
}

pg_resident_conversations *pg_conversation_totals_on_gpu(pg_conversation_totals *totals, int32_t gpu,
                                                         pg_error *error) {
    pthread_mutex_lock(&totals->lock);
    struct gpu_table *found = totals->resident;
    while (found != totals->resident + totals->resident_count && found->gpu != gpu)
        found++;
    if (found == totals->resident + totals->resident_count) {
        *found = (struct gpu_table){
            gpu, pg_resident_conversations_create(gpu, pg_conversation_totals_consumer(totals), error)};
        totals->resident_count += found->table != NULL;
    }
    pg_resident_conversations *table = found->table;
    pthread_mutex_unlock(&totals->lock);
    return table;
}

static void sum_hosts(void *context, uint32_t number) {
    shard *self = &((pg_conversation_totals *)context)->conversations[number];
    for (uint32_t at = 0; at < self->table.count; at++)
        add_to_hosts(self, &self->table.list[at], NULL);
    for (pg_side side = 0; side < PG_SIDES; side++) {
        hand_on_hosts(self, side);
        pg_conversation_table_free(&self->gathered[side]);
    }
}

bool pg_conversation_totals_finish(pg_conversation_totals *totals, pg_error *error) {
    fetch_from_workers(totals);
    bool whole = true;
    for (uint32_t at = 0; at < totals->resident_count; at++)
        whole &= pg_resident_conversations_drain(totals->resident[at].table, &totals->lost, error);
    if (totals->wanted.hosts)
        pg_parallel_for(totals->shard_count, totals->conversations->table.count > GATHERED_HOSTS, sum_hosts,
                        totals);
    return whole || pg_fail(error, "%s; the conversations and hosts that it held are missing", error->text);
}

static void list_tables(const pg_conversation_totals *totals, const shard *shards,
                        const pg_conversation_table *tables[MOST_SHARDS]) {
    for (uint32_t number = 0; number < totals->shard_count; number++)
        tables[number] = &shards[number].table;
}

uint32_t pg_conversation_totals_rank_records(const pg_conversation_totals *totals, pg_side side,
                                             pg_rank_query query, pg_ranked *ranked) {
    const pg_conversation_table *tables[MOST_SHARDS];
    list_tables(totals, side == PG_SIDES ? totals->conversations : totals->hosts[side], tables);
    return pg_conversation_tables_rank(tables, totals->shard_count, query, ranked);
}

/* The caller frees the list. */
static pg_ranked *rank(const pg_conversation_totals *totals, const shard *shards, pg_rank_query query,
                       uint32_t *count, pg_distinct *distinct) {
    const pg_conversation_table *tables[MOST_SHARDS];
    list_tables(totals, shards, tables);
    pg_ranked *ranked = pg_alloc(query.most, sizeof *ranked);
    *count = pg_conversation_tables_rank(tables, totals->shard_count, query, ranked);
    *distinct = pg_conversation_tables_distinct(tables, totals->shard_count, false);
    distinct->exact &= totals->lost.packets == 0;
    return ranked;
}

pg_conversation_ranking pg_conversation_totals_rank(const pg_conversation_totals *totals, uint32_t most) {
    pg_conversation_ranking ranking;
    pg_ranked *ranked = rank(totals, totals->conversations, (pg_rank_query){PG_UNIT_BITS, most, true, NULL},
                             &ranking.count, &ranking.distinct);
    ranking.list = pg_alloc(ranking.count, sizeof *ranking.list);
    for (uint32_t at = 0; at < ranking.count; at++) {
        ranking.list[at] = pg_ranked_conversation(ranked[at]);
        pg_counter_add(&ranking.list[at].error, totals->lost);
    }
    free(ranked);
    return ranking;
}

/* A GPU that fails here fails again in pg_conversation_totals_finish, which accounts for it. */
static void fetch_from_gpus(pg_conversation_totals *totals) {
    pthread_mutex_lock(&totals->lock);
    for (uint32_t at = 0; at < totals->resident_count; at++)
        pg_resident_conversations_drain(totals->resident[at].table, &(pg_counter){0}, &(pg_error){0});
    pthread_mutex_unlock(&totals->lock);
}

/* While records are being added. Fills `list`, which has room for KEPT_NAMES, and returns how many. */
static uint32_t heaviest_so_far(pg_conversation_totals *totals, pg_conversation_info *list) {
    const pg_conversation_table *tables[MOST_SHARDS];
    pg_ranked *ranked = pg_alloc(KEPT_NAMES, sizeof *ranked);
    for (uint32_t number = 0; number < totals->shard_count; number++) {
        pthread_mutex_lock(&totals->conversations[number].lock);
        tables[number] = &totals->conversations[number].table;
    }
    const uint32_t count = pg_conversation_tables_rank(
        tables, totals->shard_count, (pg_rank_query){PG_UNIT_BITS, KEPT_NAMES, true, NULL}, ranked);
    for (uint32_t at = 0; at < count; at++)
        list[at] = pg_ranked_conversation(ranked[at]);
    for (uint32_t number = 0; number < totals->shard_count; number++)
        pthread_mutex_unlock(&totals->conversations[number].lock);
    free(ranked);
    return count;
}

static void look_up_heaviest(void *context, pg_names *names) {
    pg_conversation_totals *totals = context;
    fetch_from_workers(totals);
    fetch_from_gpus(totals);
    pg_conversation_info *list = pg_alloc(KEPT_NAMES, sizeof *list);
    for (uint32_t left = heaviest_so_far(totals, list); left; left--) {
        const pg_conversation_info *row = &list[left - 1];
        pg_names_conversation(names, row->transport, &row->client, row->client_port, &row->server,
                              row->server_port);
    }
    free(list);
}

pg_name_keeper pg_conversation_totals_name_keeper(pg_conversation_totals *totals) {
    return (pg_name_keeper){totals, look_up_heaviest};
}

pg_ranking pg_conversation_totals_rank_hosts(const pg_conversation_totals *totals, pg_side side, pg_unit unit,
                                             uint32_t most) {
    pg_ranking ranking;
    pg_ranked *ranked = rank(totals, totals->hosts[side], (pg_rank_query){unit, most, false, NULL},
                             &ranking.count, &ranking.distinct);
    ranking.list = pg_alloc(ranking.count, sizeof *ranking.list);
    for (uint32_t at = 0; at < ranking.count; at++) {
        ranking.list[at] = pg_ranked_host(ranked[at]);
        ranking.list[at].error += totals->lost.packets;
        ranking.list[at].byte_error += totals->lost.bytes;
    }
    free(ranked);
    return ranking;
}
