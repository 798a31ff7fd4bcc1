#include "codecs.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <lz4.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "format.h"

static void advance(pg_codec_buffers *buffers, size_t taken, size_t given) {
    buffers->in += taken;
    buffers->in_size -= taken;
    buffers->out += given;
    buffers->out_size -= given;
}

static pg_codec_result unable(pg_codec_buffers *buffers, const char *why) {
    buffers->why = why;
    return PG_CODEC_UNABLE;
}

static const char no_memory[] = "out of memory";

static bool begin_gzip(void *state) {
    enum { GZIP_ONLY = 16 };
    z_stream *stream = state;
    return (stream->state ? inflateReset(stream) : inflateInit2(stream, MAX_WBITS + GZIP_ONLY)) == Z_OK;
}

static pg_codec_result step_gzip(void *state, pg_codec_buffers *buffers) {
    z_stream *stream = state;
    stream->next_in = buffers->in;
    stream->avail_in = (uInt)buffers->in_size;
    stream->next_out = buffers->out;
    stream->avail_out = (uInt)buffers->out_size;
    const int status = inflate(stream, Z_NO_FLUSH);
    advance(buffers, buffers->in_size - stream->avail_in, buffers->out_size - stream->avail_out);
    if (status == Z_OK || status == Z_BUF_ERROR)
        return PG_CODEC_MORE;
    if (status == Z_MEM_ERROR)
        return unable(buffers, no_memory);
    return status == Z_STREAM_END ? PG_CODEC_FRAME_END : PG_CODEC_DAMAGE;
}

static void close_gzip(void *state) {
    inflateEnd(state);
}

static bool begin_xz(void *state) {
    return lzma_stream_decoder(state, UINT64_MAX, 0) == LZMA_OK;
}

static pg_codec_result step_xz(void *state, pg_codec_buffers *buffers) {
    lzma_stream *stream = state;
    stream->next_in = buffers->in;
    stream->avail_in = buffers->in_size;
    stream->next_out = buffers->out;
    stream->avail_out = buffers->out_size;
    const lzma_ret status = lzma_code(stream, LZMA_RUN);
    advance(buffers, buffers->in_size - stream->avail_in, buffers->out_size - stream->avail_out);
    if (status == LZMA_OK || status == LZMA_BUF_ERROR)
        return PG_CODEC_MORE;
    if (status == LZMA_MEM_ERROR || status == LZMA_OPTIONS_ERROR)
        return unable(buffers, status == LZMA_MEM_ERROR ? no_memory : "it uses options of a later xz");
    return status == LZMA_STREAM_END ? PG_CODEC_FRAME_END : PG_CODEC_DAMAGE;
}

static void close_xz(void *state) {
    lzma_end(state);
}

static void close_bzip2(void *state) {
    BZ2_bzDecompressEnd(state);
}

static bool begin_bzip2(void *state) {
    close_bzip2(state);
    return BZ2_bzDecompressInit(state, 0, 0) == BZ_OK;
}

static pg_codec_result step_bzip2(void *state, pg_codec_buffers *buffers) {
    bz_stream *stream = state;
    stream->next_in = (char *)buffers->in;
    stream->avail_in = (unsigned)buffers->in_size;
    stream->next_out = (char *)buffers->out;
    stream->avail_out = (unsigned)buffers->out_size;
    const int status = BZ2_bzDecompress(stream);
    advance(buffers, buffers->in_size - stream->avail_in, buffers->out_size - stream->avail_out);
    if (status == BZ_MEM_ERROR)
        return unable(buffers, no_memory);
    return status == BZ_OK ? PG_CODEC_MORE : status == BZ_STREAM_END ? PG_CODEC_FRAME_END : PG_CODEC_DAMAGE;
}

/* libzstd and liblz4 do not say what a failed call had given before it met the damage. So a call gets no
 * input while there may be output left, and none past the end of a block: then it has nothing sound to lose.
 */
typedef struct block_decoder {
    void *context;
    size_t wanted; /* as the library last said: the rest of a block, and the header of the next */
    bool filled;   /* the last call's output */
} block_decoder;

static size_t input_allowed(const block_decoder *decoder, const pg_codec_buffers *buffers) {
    enum { LONGEST_HEADER = 4 };
    const size_t allowed = PG_MAX(decoder->wanted, LONGEST_HEADER + 1) - LONGEST_HEADER;
    return decoder->filled ? 0 : PG_MIN(allowed, buffers->in_size);
}

static pg_codec_result note_wanted(block_decoder *decoder, const pg_codec_buffers *buffers, size_t wanted) {
    decoder->wanted = wanted;
    decoder->filled = wanted > 0 && buffers->out_size == 0;
    return wanted > 0 ? PG_CODEC_MORE : PG_CODEC_FRAME_END;
}

static bool begin_zstd(void *state) {
    block_decoder *decoder = state;
    if (!decoder->context && (decoder->context = ZSTD_createDCtx()))
        ZSTD_DCtx_setParameter(decoder->context, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return decoder->context != NULL;
}

static pg_codec_result step_zstd(void *state, pg_codec_buffers *buffers) {
    block_decoder *decoder = state;
    ZSTD_inBuffer in = {buffers->in, input_allowed(decoder, buffers), 0};
    ZSTD_outBuffer out = {buffers->out, buffers->out_size, 0};
    const size_t wanted = ZSTD_decompressStream(decoder->context, &out, &in);
    advance(buffers, in.pos, out.pos);
    if (!ZSTD_isError(wanted))
        return note_wanted(decoder, buffers, wanted);
    const ZSTD_ErrorCode code = ZSTD_getErrorCode(wanted);
    if (code == ZSTD_error_dictionary_wrong)
        return unable(buffers, "it needs a dictionary");
    return code == ZSTD_error_memory_allocation ? unable(buffers, no_memory) : PG_CODEC_DAMAGE;
}

static void close_zstd(void *state) {
    ZSTD_freeDCtx(((block_decoder *)state)->context);
}

static bool begin_lz4(void *state) {
    block_decoder *decoder = state;
    LZ4F_dctx *context = decoder->context;
    if (!context && !LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)))
        decoder->context = context;
    return decoder->context != NULL;
}

static pg_codec_result step_lz4(void *state, pg_codec_buffers *buffers) {
    block_decoder *decoder = state;
    size_t taken = input_allowed(decoder, buffers), given = buffers->out_size;
    const size_t wanted = LZ4F_decompress(decoder->context, buffers->out, &given, buffers->in, &taken, NULL);
    if (LZ4F_isError(wanted))
        return PG_CODEC_DAMAGE;
    advance(buffers, taken, given);
    return note_wanted(decoder, buffers, wanted);
}

static void close_lz4(void *state) {
    LZ4F_freeDecompressionContext(((block_decoder *)state)->context);
}

/* What `lz4 -l` writes: a magic number, then blocks that each follow their size, with no end mark. liblz4
 * decodes only the blocks. Here the number and each block are a frame. */
enum {
    LEGACY_MAGIC = 0x184c2102,
    LEGACY_BLOCK = 8 << 20,
    LONGEST_LEGACY_INPUT = LZ4_COMPRESSBOUND(LEGACY_BLOCK)
};

typedef struct legacy_lz4 {
    size_t gathered, decoded, given;
    uint8_t in[PG_CODEC_MAGIC + LONGEST_LEGACY_INPUT], out[LEGACY_BLOCK];
} legacy_lz4;

static bool begin_legacy_lz4(void *state) {
    legacy_lz4 *block = state;
    block->gathered = block->decoded = block->given = 0;
    return true;
}

static bool gather(legacy_lz4 *block, pg_codec_buffers *buffers, size_t size) {
    const size_t taken = PG_MIN(size - PG_MIN(block->gathered, size), buffers->in_size);
    memcpy(block->in + block->gathered, buffers->in, taken);
    advance(buffers, taken, 0);
    return (block->gathered += taken) >= size;
}

static pg_codec_result step_legacy_lz4(void *state, pg_codec_buffers *buffers) {
    legacy_lz4 *block = state;
    if (!gather(block, buffers, PG_CODEC_MAGIC))
        return PG_CODEC_MORE;
    const uint32_t size = pg_load32(block->in, false);
    if (size == LEGACY_MAGIC)
        return PG_CODEC_FRAME_END;
    if (!gather(block, buffers, PG_CODEC_MAGIC + (size_t)size))
        return PG_CODEC_MORE;
    if (block->decoded == 0) {
        const int decoded = LZ4_decompress_safe((const char *)block->in + PG_CODEC_MAGIC, (char *)block->out,
                                                (int)size, LEGACY_BLOCK);
        if (decoded < 0)
            return PG_CODEC_DAMAGE;
        block->decoded = (size_t)decoded;
    }
    const size_t given = PG_MIN(block->decoded - block->given, buffers->out_size);
    memcpy(buffers->out, block->out + block->given, given);
    advance(buffers, 0, given);
    return (block->given += given) < block->decoded ? PG_CODEC_MORE : PG_CODEC_FRAME_END;
}

static void close_legacy_lz4(void *state) {
    (void)state;
}

static const pg_codec gzip = {"gzip", PG_PADDING_AT_END, sizeof(z_stream), begin_gzip, step_gzip, close_gzip};
static const pg_codec xz = {"xz", PG_PADDING_ANYWHERE, sizeof(lzma_stream), begin_xz, step_xz, close_xz};
static const pg_codec bzip2 = {"bzip2",     PG_PADDING_AT_END, sizeof(bz_stream),
                               begin_bzip2, step_bzip2,        close_bzip2};
static const pg_codec zstd = {"zstd",     PG_PADDING_NONE, sizeof(block_decoder),
                              begin_zstd, step_zstd,       close_zstd};
static const pg_codec lz4 = {"lz4", PG_PADDING_NONE, sizeof(block_decoder), begin_lz4, step_lz4, close_lz4};
static const pg_codec old_lz4 = {"lz4",           PG_PADDING_NONE, sizeof(legacy_lz4), begin_legacy_lz4,
                                 step_legacy_lz4, close_legacy_lz4};

const pg_codec *pg_codec_find(const uint8_t *start, const pg_codec *previous) {
    static const struct {
        uint32_t magic, mask;
        const pg_codec *codec;
    } frames[] = {
        {0x00088b1f, 0x00ffffff, &gzip},
        {0x587a37fd, 0xffffffff, &xz},
        {0x00685a42, 0x00ffffff, &bzip2},
        {ZSTD_MAGICNUMBER, 0xffffffff, &zstd},
        {ZSTD_MAGIC_SKIPPABLE_START, ZSTD_MAGIC_SKIPPABLE_MASK,
         &zstd}, /* lz4 has the same skippable frames */
        {0x184d2204, 0xffffffff, &lz4},
        {LEGACY_MAGIC, 0xffffffff, &old_lz4},
    };
    const uint32_t word = pg_load32(start, false);
    if (previous == &old_lz4 && word <= LONGEST_LEGACY_INPUT)
        return previous;
    for (size_t at = 0; at < PG_COUNT(frames); at++)
        if ((word & frames[at].mask) == frames[at].magic)
            return frames[at].codec;
    return NULL;
}
