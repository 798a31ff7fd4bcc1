/* An OpenGL 3.3 core context with no display, through EGL, and pictures out of any context. */
#pragma once

#include <stdio.h>

#include "portglow/base/base.h"

typedef struct pg_offscreen pg_offscreen;

/* Makes the context current with a framebuffer of that size bound: on CUDA's device `gpu` if that can draw,
 * else on another GPU, else in software. */
pg_offscreen *pg_offscreen_create(uint32_t width, uint32_t height, int32_t gpu, pg_error *error);
void pg_offscreen_destroy(pg_offscreen *offscreen); /* on the thread that created it; accepts NULL */

/* Three bytes a pixel, top row first, from the bound framebuffer. */
void pg_picture_read(uint32_t width, uint32_t height, uint8_t *rgb);
bool pg_picture_save(const char *path, uint32_t width, uint32_t height, const uint8_t *rgb, pg_error *error);
/* The same PNG into an open file, which it closes. `path` is for messages. */
bool pg_picture_write(FILE *out, const char *path, uint32_t width, uint32_t height, const uint8_t *rgb,
                      pg_error *error);
/* A PNG in memory, made for speed rather than size. NULL on failure; the caller frees it. */
uint8_t *pg_picture_encode(uint32_t width, uint32_t height, const uint8_t *rgb, size_t *size,
                           pg_error *error);
