#include "theme.h"

/* Each colour map changes steadily in lightness, so it reads the same without hue. */
static const pg_palette palettes[] = {
    [PG_THEME_DARK] =
        {.page = 0x090b11ff,
         .card = 0x12151fff,
         .edge = 0x232838ff,
         .raised = 0x1e2333ff,
         .well = 0x07080eff,
         .afterglow = 0x2b3550ff,
         .clients = 0x4fb4e6ff,
         .usual = 0x3a3b3fff,
         .grid = 0x242a3bff,
         .text = 0xeef1f8ff,
         .soft = 0xb7bfd4ff,
         .faint = 0x8a93adff,
         .accent = 0xffb347ff,
         .good = 0x4fd6a5ff,
         .warning = 0xffc857ff,
         .bad = 0xff6b6bff,
         .series = {0xffa94dff, 0x56b4e9ff, 0xf0e442ff, 0x2fc79bff, 0xe08ac0ff, 0x8f86f2ff, 0x8b93a7ff},
         .ramps = {{0x6a22a6ff, 0x9a2fa6ff, 0xc63d92ff, 0xe85970ff, 0xfb844cff, 0xfec044ff, 0xfdf8b8ff},
                   {0x4d3a30ff, 0x744728ff, 0x9b5520ff, 0xc1661aff, 0xe27d1eff, 0xf79a33ff, 0xffb84dff},
                   {0x2b3c52ff, 0x284f77ff, 0x25649bff, 0x297bbeff, 0x3a93daff, 0x52abefff, 0x6cc4ffff}},
         .luminous = true},
    [PG_THEME_LIGHT] =
        {.page = 0xe9ecf2ff,
         .card = 0xffffffff,
         .edge = 0xd0d5e0ff,
         .raised = 0xeff2f8ff,
         .well = 0xf8f9fcff,
         .afterglow = 0xcfd6e6ff,
         .clients = 0x1f8fd0ff,
         .usual = 0xd4d4d6ff,
         .grid = 0xdde1eaff,
         .text = 0x151926ff,
         .soft = 0x414a60ff,
         .faint = 0x5a637aff,
         .accent = 0xc2570aff,
         .good = 0x0b7f5bff,
         .warning = 0x9a6400ff,
         .bad = 0xc62828ff,
         .series = {0xe07b00ff, 0x0f7bc0ff, 0xa89b00ff, 0x009469ff, 0xc0589aff, 0x6658d6ff, 0x7d8598ff},
         .ramps = {{0xf5bb55ff, 0xf58f3dff, 0xe8604fff, 0xc53a72ff, 0x92248aff, 0x581a86ff, 0x1c1050ff},
                   {0xf3d9b8ff, 0xf2b877ff, 0xe9933cff, 0xd26f14ff, 0xad5009ff, 0x813807ff, 0x522204ff},
                   {0xc7dcf0ff, 0x96c1e6ff, 0x62a2d8ff, 0x3581c2ff, 0x1c62a3ff, 0x11467dff, 0x0a2c52ff}}},
};

const pg_palette *pg_palette_of(pg_theme theme) {
    return &palettes[theme];
}

pg_color pg_mix(pg_color from, pg_color to, float share) {
    pg_color mixed = 0;
    for (uint32_t shift = 0; shift < 32; shift += 8) {
        const float start = (float)(from >> shift & 0xff), end = (float)(to >> shift & 0xff);
        mixed |= (uint32_t)(start + (end - start) * share + 0.5f) << shift;
    }
    return mixed;
}

pg_color pg_ramp_color(const pg_palette *palette, pg_ramp ramp, float level) {
    if (level < (PG_AFTERGLOW + PG_LEAST_LEVEL) / 2)
        return pg_mix(palette->well, ramp == PG_RAMP_HEAT ? palette->afterglow : palette->usual,
                      PG_CLAMP(level / PG_AFTERGLOW, 0.0f, 1.0f));
    const float place =
        PG_CLAMP((level - PG_LEAST_LEVEL) / (1 - PG_LEAST_LEVEL), 0.0f, 1.0f) * (PG_RAMP_STOPS - 1);
    const uint32_t stop = PG_MIN((uint32_t)place, PG_RAMP_STOPS - 2u);
    return pg_mix(palette->ramps[ramp][stop], palette->ramps[ramp][stop + 1], place - (float)stop);
}
