/* Files from shaders/ and assets/, embedded at build time. */
#pragma once

/* The text of the file at `path` from the project's root, such as "shaders/heatmap.frag". It must exist. */
const char *pg_asset(const char *path);
