/* Who talked to whom in the span shown, from history or from a selection's packets. Part of the frame data.
 */
#pragma once

#include "portglow/counters/conversation_ranking.h"
#include "portglow/view/flow_diagram.h"

enum { PG_CONVERSATION_ROWS = 160, PG_HOST_ROWS = 32 };

/* Rates are means over the whole span, so rows can be added up. */
typedef struct pg_conversation_row {
    pg_conversation_info conversation; /* its service is the transport and `server_port` */
    const char *service;               /* that one's name, or NULL */
    pg_direction direction;            /* of the client's packets: OUT is a local client of a remote server */
    /* Where both ends are local, or neither is, the client stands as `local`; or the only sender, to a group
     * or where ports do not tell them apart. A remote server is named by what its client asked for, such as
     * "www.example.org". */
    pg_machine local, remote;
    bool serves; /* `local` is the server */
    pg_rate rate, to_local, from_local;
    uint8_t nodes[PG_FLOW_COLUMNS]; /* its own in the diagram, or PG_NO_FLOW_NODE */
} pg_conversation_row;

typedef struct pg_host_row {
    pg_host host;
    char name[PG_LONGEST_NAME + 1];
    pg_rate rate;
} pg_host_row;

/* All zero unless the view shows hosts. Lists have the heaviest first, in `unit`. */
typedef struct pg_conversation_data {
    bool kept;        /* false where the run keeps none, or the span is older than they are kept */
    bool counting;    /* those of a selection; meanwhile these are the last that were shown, if any */
    int64_t waited;   /* for those, by the steady clock */
    int64_t from, to; /* on the model's clock; in old history, the whole stretches that the span touches */
    pg_unit unit;
    pg_counter total; /* of all IP packets in the span, listed or not */
    pg_rate rate;

    uint32_t count;
    pg_conversation_row rows[PG_CONVERSATION_ROWS];
    uint32_t host_count[PG_SIDES]; /* senders, then receivers */
    pg_host_row hosts[PG_SIDES][PG_HOST_ROWS];
    pg_flow_diagram diagram;
} pg_conversation_data;

/* By the machine in that column. */
uint64_t pg_conversation_row_sent(const pg_conversation_row *row, pg_flow_column column, pg_unit unit);
