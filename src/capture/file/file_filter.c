#include "file_filter.h"

#include "portglow/packet/decode.h"

bool pg_file_filter_open(pg_file_filter *filter, const char *expression, pg_said *said, pg_error *error) {
    *filter = (pg_file_filter){.expression = expression, .said = said};
    if (!expression)
        return true;
    filter->programs = pg_bpf_create(expression, error);
    return filter->programs != NULL;
}

void pg_file_filter_close(pg_file_filter *filter) {
    pg_bpf_destroy(filter->programs);
}

static bool fits(pg_file_filter *filter, const pg_section *section, uint32_t interface, pg_error *error) {
    return !filter->programs ||
           pg_bpf_prepare(filter->programs, section->interfaces[interface].link, section->big_endian, error);
}

static bool change_warning(pg_file_filter *filter, uint16_t link, pg_link_warning from, pg_link_warning to) {
    uint8_t expected = (uint8_t)from;
    return atomic_compare_exchange_strong(&filter->said->link[link], &expected, (uint8_t)to);
}

bool pg_file_filter_check(pg_file_filter *filter, const pg_section *section, pg_error *error) {
    bool fits_any = section->interface_count == 0;
    for (uint32_t interface = 0; interface < section->interface_count && !fits_any; interface++)
        fits_any = fits(filter, section, interface, error);
    if (!fits_any)
        return false;

    for (uint32_t interface = 0; filter->said && interface < section->interface_count; interface++) {
        const uint16_t link = section->interfaces[interface].link;
        if (atomic_load(&filter->said->link[link]) != PG_LINK_WARNING_UNJUDGED)
            continue;
        pg_error misfit;
        const bool due = !fits(filter, section, interface, &misfit) || !pg_decode_knows_link(link);
        /* Counted first, so that no queue sees it due while none is counted. */
        filter->said->links_due += due;
        if (!change_warning(filter, link, PG_LINK_WARNING_UNJUDGED,
                            due ? PG_LINK_WARNING_DUE : PG_LINK_WARNING_NONE))
            filter->said->links_due -= due;
    }
    return true;
}

static bool warn_of_links(pg_file_filter *filter, const pg_records *records, bool guessed) {
    for (uint32_t index = 0; index < records->count; index++) {
        const pg_descriptor *packet = &records->descriptors[index];
        if (atomic_load_explicit(&filter->said->link[packet->link], memory_order_relaxed) !=
            PG_LINK_WARNING_DUE)
            continue;
        if (guessed)
            return false;
        if (!change_warning(filter, packet->link, PG_LINK_WARNING_DUE, PG_LINK_WARNING_NONE))
            continue;
        filter->said->links_due--;
        pg_error misfit;
        if (filter->programs &&
            !pg_bpf_prepare(filter->programs, packet->link, pg_is_big_endian(*packet), &misfit))
            pg_say("%s to select packets of that type too", misfit.text);
        else
            pg_say("link type %s is not decoded: its packets count, with their lengths, but give no ports",
                   pg_link_name(packet->link).text);
    }
    return true;
}

static bool is_tagged(const uint8_t *packet, const pg_descriptor *descriptor) {
    return descriptor->link == PG_LINK_ETHERNET && descriptor->captured >= 14 &&
           pg_header_of_ethertype(pg_load16(packet + 12, true)) == PG_HEADER_VLAN;
}

static bool any_tagged(const uint8_t *bytes, const pg_descriptor *descriptors, uint64_t among) {
    for (; among; among &= among - 1) {
        const pg_descriptor *descriptor = &descriptors[__builtin_ctzll(among)];
        if (is_tagged(bytes + descriptor->offset, descriptor))
            return true;
    }
    return false;
}

/* Moves the `accepted` records from `first` on to `kept`, and returns their new end. */
static uint32_t move_down(pg_records records, uint32_t first, uint64_t accepted, uint32_t kept) {
    if (kept == first && accepted == UINT64_MAX)
        return kept + PG_BPF_BLOCK;
    for (; accepted; accepted &= accepted - 1, kept++) {
        const uint32_t index = first + (uint32_t)__builtin_ctzll(accepted);
        records.descriptors[kept] = records.descriptors[index];
        records.clocks[kept] = records.clocks[index];
        records.stamps[kept] = records.stamps[index];
    }
    return kept;
}

static bool keep_accepted(pg_file_filter *filter, const uint8_t *bytes, pg_records *records,
                          pg_drop_records *drops, bool guessed) {
    const bool watch_tags =
        filter->said && !atomic_load(&filter->said->tagged) && !strstr(filter->expression, "vlan");
    bool passed_over_tag = false;
    uint32_t kept = 0;
    size_t drop = 0;
    for (uint32_t first = 0; first < records->count; first += PG_BPF_BLOCK) {
        const uint32_t count = PG_MIN(records->count - first, (uint32_t)PG_BPF_BLOCK);
        const pg_descriptor *const descriptors = records->descriptors + first;
        const uint64_t accepted = pg_bpf_select(filter->programs, bytes, descriptors, count).accepted;
        if (watch_tags && !passed_over_tag)
            passed_over_tag =
                any_tagged(bytes, descriptors, ~accepted & UINT64_MAX >> (PG_BPF_BLOCK - count));
        for (; drop < drops->count && drops->list[drop].before < first + count; drop++) {
            const uint64_t earlier = (UINT64_C(1) << (PG_MAX(drops->list[drop].before, first) - first)) - 1;
            drops->list[drop].before = kept + (uint32_t)__builtin_popcountll(accepted & earlier);
        }
        kept = move_down(*records, first, accepted, kept);
    }
    records->count = kept;
    while (drop < drops->count)
        drops->list[drop++].before = kept;
    if (passed_over_tag && guessed)
        return false;
    if (passed_over_tag && !atomic_exchange(&filter->said->tagged, true))
        pg_say("the filter passes over VLAN-tagged frames, as in tcpdump; to look inside them too, "
               "write '(%s) or (vlan and (%s))'",
               filter->expression, filter->expression);
    return true;
}

bool pg_file_filter_apply(pg_file_filter *filter, const uint8_t *bytes, pg_records *records,
                          pg_drop_records *drops, bool guessed) {
    if (filter->said && filter->said->links_due > 0 && !warn_of_links(filter, records, guessed))
        return false;
    return !filter->programs || keep_accepted(filter, bytes, records, drops, guessed);
}
