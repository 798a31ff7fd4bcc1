#include "portglow/view/address_summary.h"

#include "portglow/view/model_copy.h"

typedef struct reader {
    const pg_counter *totals;
    const pg_ewma *ewmas;
    int64_t tick;
    bool bits, shows_totals;
    float decays[PG_DECAY_TICKS];
} reader;

pg_cell_kind pg_cell_kind_of(uint32_t cell) {
    return cell < PG_CELL_IPV4 ? PG_CELLS_HOSTS : cell < PG_CELL_IPV6 ? PG_CELLS_IPV4 : PG_CELLS_IPV6;
}

static inline pg_amounts amounts_of(const reader *self, uint32_t key) {
    const float total = (float)(self->bits ? self->totals[key].bytes : self->totals[key].packets);
    if (self->shows_totals)
        return (pg_amounts){total, total};
    const pg_ewma ewma = self->ewmas[key];
    const float decay = self->decays[PG_CLAMP(self->tick - ewma.tick, 0, PG_DECAY_TICKS - 1)];
    const float rate = self->bits ? ewma.rate.bytes * 8 : ewma.rate.packets;
    return (pg_amounts){ewma.rate.packets * decay < PG_EWMA_FLOOR ? 0 : rate * decay, total};
}

static inline bool exceeds(pg_amounts one, pg_amounts other) {
    return one.shown > other.shown || (one.shown == other.shown && one.total > other.total);
}

static inline void add_cell(pg_busy_cells *busy, pg_busy_cell cell) {
    busy->seen++;
    busy->lit += cell.amounts.shown > 0;
    if (busy->count == PG_MOST_TOPS && !exceeds(cell.amounts, busy->list[PG_MOST_TOPS - 1].amounts))
        return;
    busy->count += busy->count < PG_MOST_TOPS;
    uint32_t at = busy->count - 1;
    for (; at > 0 && exceeds(cell.amounts, busy->list[at - 1].amounts); at--)
        busy->list[at] = busy->list[at - 1];
    busy->list[at] = cell;
}

static inline void add_subnet(pg_subnet_row *row, uint32_t subnet, pg_amounts amounts) {
    const bool leads = row->count == 0 || exceeds(amounts, row->amounts[0]);
    const pg_amounts other = leads ? row->amounts[0] : amounts;
    row->others = (pg_amounts){row->others.shown + other.shown, row->others.total + other.total};
    if (leads || row->count == 1 || exceeds(amounts, row->amounts[1])) {
        row->busiest[1] = leads ? row->busiest[0] : subnet;
        row->amounts[1] = other;
    }
    if (leads) {
        row->busiest[0] = subnet;
        row->amounts[0] = amounts;
    }
    row->count++;
}

/* Keys with packets are gathered first, since in a flood which they are cannot be foretold. */
static void read_page(pg_address_summary *summary, const reader *self, uint32_t page) {
    const uint32_t end = PG_MIN((page + 1) * PG_PAGE_KEYS, PG_LAST_KEY_SUBNETS + 1u);
    uint32_t keys[PG_PAGE_KEYS], count = 0;
    for (uint32_t key = PG_MAX(page * PG_PAGE_KEYS, pg_key_cell(0)); key < end; key++) {
        keys[count] = key;
        count += self->totals[key].packets != 0;
    }
    for (const uint32_t *key = keys; key != keys + count; key++) {
        const uint32_t cell = *key - pg_key_cell(0), subnet = *key - PG_KEY_SUBNETS;
        if (*key < PG_KEY_SUBNETS)
            add_cell(&summary->busy[pg_cell_kind_of(cell)], (pg_busy_cell){cell, amounts_of(self, *key)});
        else
            add_subnet(&summary->rows[subnet % PG_SUBNET_ROWS], subnet, amounts_of(self, *key));
    }
}

void pg_address_summary_read(pg_address_summary *summary, const pg_model *model, pg_unit unit, bool totals) {
    *summary = (pg_address_summary){.known = !pg_model_is_from_history(model)};
    if (!summary->known)
        return;
    reader self = {.totals = pg_model_totals(model),
                   .ewmas = pg_model_ewmas(model),
                   .tick = pg_model_time(model) / PG_TICK,
                   .bits = unit == PG_UNIT_BITS,
                   .shows_totals = totals};
    pg_decays_of(model, self.decays);
    uint32_t pages[PG_PAGES], count;
    pg_model_changed_pages(model, &(pg_change_cursor){0}, pages, &count);
    for (uint32_t at = 0; at < count; at++)
        if (pages[at] >= pg_key_cell(0) / PG_PAGE_KEYS)
            read_page(summary, &self, pages[at]);
}

pg_address pg_host_address(const pg_address_summary *summary, const pg_address_cells *cells, uint32_t cell,
                           uint32_t rank) {
    pg_address address = pg_subnet_prefix(cells, summary->rows[cell / PG_SUBNET_HOSTS].busiest[rank]).address;
    address.bytes[3] = (uint8_t)(cell % PG_SUBNET_HOSTS);
    return address;
}

bool pg_host_is_certain(const pg_address_summary *summary, pg_busy_cell host) {
    const pg_amounts others = summary->rows[host.cell / PG_SUBNET_HOSTS].others;
    return host.amounts.shown > 0 ? others.shown * 10 <= host.amounts.shown
                                  : others.total * 10 <= host.amounts.total;
}
