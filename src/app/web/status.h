/* What the page says in words: the state of the input, the headline figures and the open alerts. */
#pragma once

#include "portglow/view/frame_data.h"

/* As JSON, which the caller frees. It holds no more than the data, which is redacted already. */
char *pg_web_status(const pg_frame_data *data);
