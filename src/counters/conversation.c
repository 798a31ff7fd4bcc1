#include "portglow/counters/conversation.h"

#include <sys/random.h>

static uint64_t seed;

static void choose_seed(void) {
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) != sizeof seed)
        seed = pg_random(&(uint64_t){(uint64_t)pg_now() ^ (uintptr_t)&seed});
}

uint64_t pg_conversation_seed(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_seed);
    return seed;
}

int pg_conversation_key_compare(const pg_conversation_key *one, const pg_conversation_key *other) {
    if (pg_conversation_version(one) != pg_conversation_version(other))
        return pg_conversation_version(one) - pg_conversation_version(other);
    for (uint32_t end = 0; end < PG_ENDS; end++)
        for (uint32_t half = 0; half < 2; half++)
            if (one->address[end][half] != other->address[end][half])
                return one->address[end][half] < other->address[end][half] ? -1 : 1;
    return (one->rest > other->rest) - (one->rest < other->rest);
}

pg_address pg_conversation_address(const pg_conversation_key *key, uint32_t end) {
    const uint64_t words[2] = {htobe64(key->address[end][0]), htobe64(key->address[end][1])};
    pg_address address = {.version = pg_conversation_version(key)};
    memcpy(address.bytes, words, sizeof words);
    return address;
}

static uint32_t sent_by(const pg_conversation *conversation, uint32_t end) {
    return conversation->flags >> end * PG_SENT_BITS & ((1u << PG_SENT_BITS) - 1);
}

static bool was_called(const pg_conversation *conversation, uint32_t end) {
    return sent_by(conversation, end) & PG_SENT_SYN_ACK || sent_by(conversation, !end) & PG_SENT_SYN;
}

/* With equal ports the service is not in doubt, so the pipeline marks no packet. */
static uint32_t server_of(const pg_conversation *conversation) {
    if (pg_conversation_port(&conversation->key, 0) == pg_conversation_port(&conversation->key, 1))
        return was_called(conversation, 1) && !was_called(conversation, 0);
    return (conversation->flags & PG_SERVER_IS_END_1) != 0;
}

/* One direction alone may have been captured, so either end's plain ACK shows that it went through. */
static pg_handshake handshake_of(const pg_conversation *conversation) {
    const uint32_t sent = sent_by(conversation, 0) | sent_by(conversation, 1);
    if (!(sent & (PG_SENT_SYN | PG_SENT_SYN_ACK)))
        return PG_HANDSHAKE_UNSEEN;
    if (sent & PG_SENT_ACK)
        return PG_HANDSHAKE_COMPLETE;
    if (sent & PG_SENT_SYN_ACK)
        return PG_HANDSHAKE_HALF_OPEN;
    for (uint32_t end = 0; end < PG_ENDS; end++)
        if (was_called(conversation, end) && sent_by(conversation, end) & PG_SENT_RST)
            return PG_HANDSHAKE_REFUSED;
    return PG_HANDSHAKE_UNANSWERED;
}

pg_conversation_info pg_conversation_describe(const pg_conversation *conversation, pg_counter error) {
    const pg_conversation_key *key = &conversation->key;
    const uint32_t server = server_of(conversation), kind = pg_conversation_kind(key);
    return (pg_conversation_info){.transport =
                                      kind < PG_PORT_TRANSPORTS ? (pg_transport)kind : PG_TRANSPORT_NONE,
                                  .protocol = (uint8_t)(key->rest >> 32),
                                  .client = pg_conversation_address(key, !server),
                                  .server = pg_conversation_address(key, server),
                                  .client_port = pg_conversation_port(key, !server),
                                  .server_port = pg_conversation_port(key, server),
                                  .total = pg_conversation_total(conversation),
                                  .from_client = conversation->sent[!server],
                                  .from_server = conversation->sent[server],
                                  .error = error,
                                  .first = conversation->first,
                                  .last = conversation->last,
                                  .handshake = handshake_of(conversation)};
}

const char *pg_handshake_name(pg_handshake handshake) {
#define NAME(id, name) name,
    static const char *const names[] = {PG_HANDSHAKE_LIST(NAME)};
#undef NAME
    return names[handshake];
}
