/* How much work one thread does for names. It is earned by the packets' stamps, so a file that is read flat
 * out gets what it would have got live. */
#pragma once

#include "portglow/base/base.h"

/* Each has a budget of its own, so that a flood of one leaves the others be. */
typedef enum pg_work { PG_WORK_SYN, PG_WORK_OPENING, PG_WORK_QUIC, PG_WORK_ADDRESS, PG_WORKS } pg_work;

/* Zero is a full budget. */
typedef struct pg_budget {
    struct {
        int64_t owed, stamp; /* the time that it takes to earn what was spent, as of the stamp */
    } work[PG_WORKS];
} pg_budget;

/* Pays for one piece of work, or returns false. */
static inline bool pg_budget_spend(pg_budget *budget, pg_work work, int64_t stamp) {
    static const struct {
        int64_t per_second, at_once;
    } limits[PG_WORKS] = {[PG_WORK_SYN] = {1000000, 1000000},
                          [PG_WORK_OPENING] = {100000, 250000},
                          [PG_WORK_QUIC] = {5000, 10000},
                          [PG_WORK_ADDRESS] = {100000, 250000}};
    const int64_t price = PG_SECOND / limits[work].per_second, last = budget->work[work].stamp;
    int64_t *const owed = &budget->work[work].owed;
    /* Stamps from several CPUs go back and forth a little, which must earn nothing. */
    if (stamp > last)
        *owed -= (int64_t)PG_MIN((uint64_t)stamp - (uint64_t)last, (uint64_t)*owed);
    if (stamp > last || (uint64_t)last - (uint64_t)stamp > PG_SECOND)
        budget->work[work].stamp = stamp;
    if (*owed + price > limits[work].at_once * price)
        return false;
    *owed += price;
    return true;
}
