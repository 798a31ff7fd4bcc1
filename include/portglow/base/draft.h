/* Replaces a file only with a whole one: the new content goes to a draft beside it, which then takes its
 * name.
 */
#pragma once

#include "portglow/base/path.h"

typedef struct pg_draft {
    pg_path path;   /* to write to */
    pg_path target; /* empty where `path` is the file itself */
} pg_draft;

/* Makes an empty draft with the file's rights, where one can take its place unnoticed. Anything else is
 * written directly: a new name, a pipe, a device, or a file that is mounted, linked twice, another user's or
 * group's, or in a read-only folder. This and the next set errno on failure. */
bool pg_draft_begin(pg_draft *draft, const char *name);
/* `path` then names the file itself, and either of these does nothing more. */
bool pg_draft_commit(pg_draft *draft);
void pg_draft_discard(pg_draft *draft); /* keeps errno */

static inline bool pg_draft_is_apart(const pg_draft *draft) {
    return draft->target.text[0] != '\0';
}
