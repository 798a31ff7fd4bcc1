#include "pacing.h"

#define GPU_PERIOD (PG_SECOND / 60)
#define SOFTWARE_PERIOD (PG_SECOND / 30)
#define IDLE_PERIOD (PG_SECOND / 2)

int64_t pg_pacing_next(const pg_pacing *pacing, pg_urgency urgency) {
    const int64_t lively = pacing->software ? SOFTWARE_PERIOD : GPU_PERIOD;
    if (urgency == PG_URGENCY_IDLE)
        return pacing->due + (pacing->software ? 2 * IDLE_PERIOD : IDLE_PERIOD);
    if (!pacing->software)
        return pacing->due + lively;
    /* Drawing takes at most eight ninths of the time, or a quarter while capture needs it. */
    const int64_t rest = urgency == PG_URGENCY_YIELDING ? pacing->cost * 3 : pacing->cost / 8;
    return PG_MAX(pacing->due + lively, pacing->ended + PG_MIN(rest, PG_SECOND));
}

void pg_pacing_drew(pg_pacing *pacing, int64_t due, int64_t started, int64_t ended) {
    pacing->due = started - due < GPU_PERIOD ? due : started;
    pacing->ended = ended;
    pacing->cost = ended - started;
}
