/* On a wall, the probes' alerts share the list and the outputs with its own. Probes have the conversations
 * and the packets, so they judge better, and the wall adds only what shows in the sum alone. */
#include <stdlib.h>
#include <string.h>

#include "detector_state.h"

#define TOGETHER (3 * PG_SECOND)

enum { MOST_OPEN_RELAYED = PG_MOST_ALERTS / 2 };

static bool is_about_the_same(const pg_alert *relayed, const pg_alert *own) {
    if (own->kind == PG_ALERT_LINK) /* a link that its probe saw full may still fall silent */
        return relayed->kind == PG_ALERT_LINK && pg_alert_is_silence(relayed) == pg_alert_is_silence(own) &&
               strcmp(relayed->link, own->link) == 0;
    /* Services that start or stop together are one alert, which the sum may name after another of them. */
    if ((own->kind == PG_ALERT_BUSY || own->kind == PG_ALERT_SILENT) && relayed->kind == own->kind &&
        llabs(relayed->start - own->start) <= TOGETHER)
        return true;
    if (own->kind == PG_ALERT_BUSY && !relayed->has_port)
        return relayed->kind == PG_ALERT_FLOOD && relayed->transport == own->transport;
    if (own->has_port)
        return relayed->has_port && relayed->transport == own->transport && relayed->port == own->port &&
               pg_alert_is_silence(relayed) == pg_alert_is_silence(own);
    return own->kind != PG_ALERT_LOSS && relayed->kind == own->kind && relayed->transport == own->transport;
}

/* The broadcasts of many quiet links add up to a storm that is on none of them. And a service only seems
 * silent while its probe is. */
bool pg_detector_leaves_to_probes(const pg_detector *detector, const pg_alert *alert) {
    if (detector->desc.probes == PG_PROBES_ALONE && alert->kind == PG_ALERT_STORM)
        return true;
    if (detector->desc.probes == PG_PROBES_NONE)
        return false;
    if (alert->kind == PG_ALERT_SILENT && detector->link_faults &&
        pg_link_faults_lack_probe_since(detector->link_faults, alert->start))
        return true;
    for (const pg_alert *other = detector->alerts; other != detector->alerts + detector->count; other++)
        if (*other->probe && other->open && is_about_the_same(other, alert))
            return true;
    return false;
}

static pg_transition transition_of(const pg_alert *was, const pg_alert *is) {
    return was->open && !is->open  ? PG_TRANSITION_END
           : was->kind != is->kind ? PG_TRANSITION_WORSE
                                   : PG_TRANSITION_FIGURES;
}

static void announce(pg_detector *detector, pg_transition transition, const pg_alert *alert) {
    if (transition == PG_TRANSITION_FIGURES || alert->unannounced)
        return;
    detector->raised[alert->kind] += transition != PG_TRANSITION_END;
    pg_notify_post(detector->notify, transition, alert, 0);
}

static void update(pg_detector *detector, pg_alert *listed, pg_alert *alert, bool is_news) {
    const bool starts = listed->unannounced && is_news && alert->open;
    const pg_transition transition = starts ? PG_TRANSITION_START : transition_of(listed, alert);
    alert->id = listed->id;
    alert->unannounced = listed->unannounced && !starts;
    *listed = *alert;
    if (transition == PG_TRANSITION_END || !pg_mutes_cover(&detector->mutes, listed))
        announce(detector, transition, listed);
}

/* One that is over when it comes still has both its lines. */
static void add(pg_detector *detector, pg_alert *alert, bool is_news) {
    alert->unannounced = !is_news;
    pg_detector_list(detector, alert);
    pg_alert started = *alert;
    started.open = true;
    announce(detector, PG_TRANSITION_START, &started);
    if (!alert->open)
        announce(detector, PG_TRANSITION_END, alert);
}

void pg_detector_relay(pg_detector *detector, const pg_alert *relayed, bool is_news) {
    if (relayed->kind >= PG_ALERT_KINDS) /* a later release's */
        return;
    pg_alert alert = *relayed;
    pthread_mutex_lock(&detector->lock);
    pg_alert *listed = NULL;
    uint32_t open = 0;
    for (pg_alert *each = detector->alerts; each != detector->alerts + detector->count; each++)
        if (each->probe_key == alert.probe_key && strcmp(each->probe, alert.probe) == 0)
            listed = each;
        else
            open += each->open;
    alert.open &= open < MOST_OPEN_RELAYED;
    if (listed)
        update(detector, listed, &alert, is_news);
    else if (!pg_mutes_cover(&detector->mutes, &alert))
        add(detector, &alert, is_news);
    pthread_mutex_unlock(&detector->lock);
}

void pg_detector_end_relayed(pg_detector *detector, const char *probe) {
    pthread_mutex_lock(&detector->lock);
    for (pg_alert *alert = detector->alerts; alert != detector->alerts + detector->count; alert++)
        if (alert->open && strcmp(alert->probe, probe) == 0) {
            alert->open = false;
            alert->rate = alert->bits = 0;
            announce(detector, PG_TRANSITION_END, alert);
        }
    pthread_mutex_unlock(&detector->lock);
}
