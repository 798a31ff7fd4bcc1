/* Any fault ends the connection, and the next call makes another, to any of the servers. */
#include <stdlib.h>
#include <string.h>

#include "broker_options.h"
#include "clock_offset.h"
#include "portglow/base/text.h"

#define STREAM "PORTGLOW"
#define SUBJECTS "portglow."
#define QUIET (2 * PG_SECOND)   /* after which the stream is asked whether it has more */
#define OVERLAP (5 * PG_SECOND) /* read twice where sequences cannot be trusted, for the servers' clocks */

enum {
    REQUEST_MILLISECONDS = 3000,
    POLL_MILLISECONDS = 200,
    SLOWEST_BYTES_A_MILLISECOND = 32,
    CLUSTER_REPLICAS = 3,
    MOST_PENDING_MESSAGES = 1 << 20,
    MOST_PENDING_BYTES = 256 << 20 /* the server's flow control keeps it far lower */
};

struct pg_broker {
    pg_broker_desc desc;
    pg_nats_keys keys;
    natsOptions *options;
    natsConnection *connection; /* NULL while there is none */
    jsCtx *context;

    natsSubscription *subscription;
    natsMsg *message;   /* the last that was received */
    uint64_t delivered; /* by that subscription */
    bool has_more;      /* for it, when the broker last said */
    int64_t quiet_since;
    pg_clock_offset clock;

    pthread_mutex_t lock; /* guards changes to the rest */
    pg_error trouble;     /* empty where there is none */
    int64_t said_at;
};

bool pg_probe_name_is_sound(const char *name) {
    const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_");
    return length > 0 && length < PG_PROBE_NAME_SIZE && !name[length] && *name != '.' &&
           name[length - 1] != '.' && !strstr(name, "..");
}

pg_broker *pg_broker_create(const pg_broker_desc *desc, pg_error *error) {
    pg_broker *broker = pg_alloc(1, sizeof *broker);
    broker->desc = *desc;
    pthread_mutex_init(&broker->lock, NULL);
    broker->options = pg_broker_options(desc, &broker->keys, error);
    if (broker->options)
        return broker;
    pg_broker_destroy(broker);
    return NULL;
}

/* Closing comes first, or ending the subscription would wait for a server that may be gone. */
static void disconnect(pg_broker *broker) {
    natsConnection_Close(broker->connection);
    natsMsg_Destroy(broker->message);
    natsSubscription_Destroy(broker->subscription);
    jsCtx_Destroy(broker->context);
    natsConnection_Destroy(broker->connection);
    broker->message = NULL;
    broker->subscription = NULL;
    broker->context = NULL;
    broker->connection = NULL;
}

void pg_broker_destroy(pg_broker *broker) {
    if (!broker)
        return;
    disconnect(broker);
    natsOptions_Destroy(broker->options);
    nats_CloseAndWait(REQUEST_MILLISECONDS);
    free(broker->keys.seed);
    free(broker->keys.jwt);
    pthread_mutex_destroy(&broker->lock);
    free(broker);
}

void pg_broker_describe(pg_broker *broker, pg_broker_status *status) {
    pthread_mutex_lock(&broker->lock);
    pg_text_clean(status->trouble, sizeof status->trouble, broker->trouble.text);
    pthread_mutex_unlock(&broker->lock);
}

static const char *cure_for(natsStatus status, jsErrCode code) {
    if (status == NATS_CONNECTION_AUTH_FAILED || status == NATS_NOT_PERMITTED)
        return "check --nats-password, --nats-nkey or --nats-creds";
    if (status == NATS_SSL_ERROR || status == NATS_SECURE_CONNECTION_WANTED ||
        status == NATS_SECURE_CONNECTION_REQUIRED)
        return "check that it has TLS, that its certificate has the URL's host, and --nats-ca";
    if (code == JSStorageResourcesExceededErr || code == JSInsufficientResourcesErr)
        return "lower --stream-mib, or give it more disk";
    if (status == NATS_NO_RESPONDERS || code == JSNotEnabledErr || code == JSNotEnabledForAccountErr)
        return "start it as nats-server -js";
    if (status == NATS_TIMEOUT || code)
        return "check the network, this user's permissions, and that most of a cluster is up";
    return "check the URL, and that nats-server -js runs there";
}

/* Returns whether there was no fault. One that changes is said again, though not often. */
static bool check(pg_broker *broker, natsStatus status, jsErrCode code, const char *action) {
    if (status == NATS_OK)
        return true;
    pg_error trouble;
    pg_fail(&trouble, "cannot %s the broker at %.200s (%.200s): %s", action, broker->desc.urls,
            pg_nats_cause(status), cure_for(status, code));
    if (!*broker->trouble.text ||
        (strcmp(trouble.text, broker->trouble.text) != 0 && pg_now() - broker->said_at > 60 * PG_SECOND)) {
        pg_say("%s; it will be tried again", trouble.text);
        broker->said_at = pg_now();
    }
    pthread_mutex_lock(&broker->lock);
    broker->trouble = trouble;
    pthread_mutex_unlock(&broker->lock);
    disconnect(broker);
    return false;
}

static void note_success(pg_broker *broker) {
    if (!*broker->trouble.text)
        return;
    pg_say("the broker at %s answers now", broker->desc.urls);
    pthread_mutex_lock(&broker->lock);
    *broker->trouble.text = '\0';
    pthread_mutex_unlock(&broker->lock);
}

static bool be_connected(pg_broker *broker) {
    return broker->connection ||
           (check(broker, natsConnection_Connect(&broker->connection, broker->options), 0, "reach") &&
            check(broker,
                  natsConnection_JetStream(&broker->context, broker->connection,
                                           &(jsOptions){.Wait = REQUEST_MILLISECONDS}),
                  0, "use"));
}

static natsStatus add_stream(pg_broker *broker, int64_t replicas, jsStreamInfo **info, jsErrCode *code) {
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = STREAM;
    config.Subjects = (const char *[]){SUBJECTS ">"};
    config.SubjectsLen = 1;
    config.MaxBytes = (int64_t)broker->desc.stream_bytes;
    config.MaxAge = broker->desc.stream_age;
    config.Storage = js_FileStorage;
    config.Replicas = replicas;
    return js_AddStream(info, broker->context, &config, NULL, code);
}

/* A stream that is there is taken as it is. Destroy the result; NULL on failure. */
static jsStreamInfo *find_stream(pg_broker *broker) {
    jsStreamInfo *info = NULL;
    jsErrCode code = 0;
    natsStatus status = js_GetStreamInfo(&info, broker->context, STREAM, NULL, &code);
    if (status != NATS_NOT_FOUND)
        return check(broker, status, code, "find the stream on") ? info : NULL;
    status = add_stream(broker, CLUSTER_REPLICAS, &info, &code);
    if (status != NATS_OK && code == JSStreamReplicasNotSupportedErr)
        status = add_stream(broker, 1, &info, &code);
    if (status != NATS_OK && code == JSStreamNameExistErr)
        status = js_GetStreamInfo(&info, broker->context, STREAM, NULL, &code);
    return check(broker, status, code, "make the stream on") ? info : NULL;
}

pg_publish_result pg_broker_publish(pg_broker *broker, const char *probe, pg_bytes message) {
    if (!be_connected(broker))
        return PG_PUBLISH_FAILED;
    if ((int64_t)message.size > natsConnection_GetMaxPayload(broker->connection))
        return PG_PUBLISH_TOO_LARGE;
    char subject[sizeof SUBJECTS + PG_PROBE_NAME_SIZE];
    snprintf(subject, sizeof subject, SUBJECTS "%s", probe);
    jsPubOptions options = {.MaxWait =
                                REQUEST_MILLISECONDS + (int64_t)message.size / SLOWEST_BYTES_A_MILLISECOND};
    jsErrCode code = 0;
    natsStatus status =
        js_Publish(NULL, broker->context, subject, message.bytes, (int)message.size, &options, &code);
    if (status == NATS_NO_RESPONDERS) {
        jsStreamInfo *info = find_stream(broker);
        if (!info)
            return PG_PUBLISH_FAILED;
        jsStreamInfo_Destroy(info);
        status =
            js_Publish(NULL, broker->context, subject, message.bytes, (int)message.size, &options, &code);
        status = status == NATS_NO_RESPONDERS ? NATS_TIMEOUT : status; /* the stream has no leader */
    }
    if (!check(broker, status, code, "publish to"))
        return PG_PUBLISH_FAILED;
    note_success(broker);
    return PG_PUBLISH_STORED;
}

/* A consumer's making gives the broker's time, which old messages do not. */
static bool read_clock(pg_broker *broker) {
    jsConsumerInfo *info = NULL;
    jsErrCode code = 0;
    const int64_t now = pg_stamp_now();
    const natsStatus status = natsSubscription_GetConsumerInfo(&info, broker->subscription, NULL, &code);
    if (status == NATS_OK) {
        broker->clock = (pg_clock_offset){0};
        pg_clock_offset_add(&broker->clock, info->Created, now);
        broker->has_more = info->NumPending || info->Delivered.Consumer;
    }
    jsConsumerInfo_Destroy(info);
    return check(broker, status, code, "subscribe to");
}

/* The consumer keeps nothing that matters, and goes with the connection. */
static bool subscribe(pg_broker *broker, pg_stream_position *next) {
    jsStreamInfo *info = find_stream(broker);
    if (!info)
        return false;
    if (info->Created != next->created || info->State.LastSeq + 1 < next->sequence)
        next->sequence = 0;
    next->created = info->Created;
    jsStreamInfo_Destroy(info);

    jsSubOptions options;
    jsSubOptions_Init(&options);
    options.Stream = STREAM;
    options.Config.AckPolicy = js_AckNone;
    options.Config.FlowControl = true;
    options.Config.Heartbeat = QUIET;
    options.Config.DeliverPolicy = next->sequence ? js_DeliverByStartSequence
                                   : next->stored ? js_DeliverByStartTime
                                                  : js_DeliverAll;
    options.Config.OptStartSeq = next->sequence;
    options.Config.OptStartTime = !next->sequence && next->stored ? next->stored - OVERLAP : 0;
    jsErrCode code = 0;
    natsStatus status =
        js_SubscribeSync(&broker->subscription, broker->context, SUBJECTS ">", NULL, &options, &code);
    if (status == NATS_OK)
        status = natsSubscription_SetPendingLimits(broker->subscription, MOST_PENDING_MESSAGES,
                                                   MOST_PENDING_BYTES);
    broker->delivered = 0;
    broker->quiet_since = pg_now();
    if (!check(broker, status, code, "subscribe to") || !read_clock(broker))
        return false;
    note_success(broker);
    return true;
}

/* A consumer that has lost its server is only quiet. */
static natsStatus wait_out_silence(pg_broker *broker, const pg_stream_position *next) {
    jsStreamInfo *info = find_stream(broker);
    if (!info)
        return NATS_CONNECTION_CLOSED;
    broker->has_more = info->Created != next->created ||
                       (info->State.Msgs && (next->sequence ? info->State.LastSeq + 1 != next->sequence
                                                            : info->State.LastTime > next->stored));
    jsStreamInfo_Destroy(info);
    broker->quiet_since = pg_now();
    if (!broker->has_more)
        return NATS_TIMEOUT;
    const natsStatus status =
        natsSubscription_NextMsg(&broker->message, broker->subscription, QUIET / 2 / PG_MILLISECOND);
    return status == NATS_TIMEOUT ? NATS_MISSED_HEARTBEAT : status;
}

static natsStatus deliver(pg_broker *broker, pg_stream_position *next, pg_delivery *delivery) {
    jsMsgMetaData *meta = NULL;
    natsStatus status = natsMsg_GetMetaData(&meta, broker->message);
    if (status == NATS_OK && meta->Sequence.Consumer != ++broker->delivered)
        status = NATS_MISMATCH;
    if (status == NATS_OK) {
        if (meta->NumPending == 0)
            pg_clock_offset_add(&broker->clock, meta->Timestamp, pg_stamp_now());
        const char *subject = natsMsg_GetSubject(broker->message);
        *delivery = (pg_delivery){subject + PG_MIN(strlen(subject), strlen(SUBJECTS)),
                                  natsMsg_GetData(broker->message),
                                  (size_t)natsMsg_GetDataLength(broker->message),
                                  {next->created, meta->Sequence.Stream, meta->Timestamp},
                                  meta->NumPending == 0,
                                  pg_clock_offset_value(&broker->clock)};
        *next = delivery->position;
        next->sequence++;
        broker->has_more = !delivery->is_last;
        broker->quiet_since = pg_now();
    }
    jsMsgMetaData_Destroy(meta);
    return status;
}

pg_receive_result pg_broker_receive(pg_broker *broker, pg_stream_position *next, pg_delivery *delivery) {
    natsMsg_Destroy(broker->message);
    broker->message = NULL;
    if (!be_connected(broker) || (!broker->subscription && !subscribe(broker, next)))
        return PG_RECEIVE_FAILED;
    natsStatus status = natsSubscription_NextMsg(&broker->message, broker->subscription, POLL_MILLISECONDS);
    if (status == NATS_TIMEOUT && pg_now() - broker->quiet_since >= QUIET)
        status = wait_out_silence(broker, next);
    if (status == NATS_TIMEOUT)
        return broker->has_more ? PG_RECEIVE_NOT_YET : PG_RECEIVE_NOTHING;
    if (status == NATS_OK)
        status = deliver(broker, next, delivery);
    return broker->connection && check(broker, status, 0, "read from") ? PG_RECEIVE_MESSAGE
                                                                       : PG_RECEIVE_FAILED;
}
