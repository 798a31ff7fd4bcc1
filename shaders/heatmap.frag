#version 330 core
// A grid of levels through a colour map: the port maps and the waterfall. A compute GPU has few texture units
// for graphics, so sizes come as uniforms, and halos and gaps are read only where they show.

in vec2 uv; // in cells
uniform sampler2D heat, ramps;
uniform vec2 heat_size;
uniform float last_color; // the index of a ramp's
uniform float first_row;  // of this grid within `heat`
uniform vec2 grid;        // columns and rows
uniform vec2 pixel;       // cells to a pixel
uniform vec2 block;       // cells to a port where gaps are drawn between ports, or 0
uniform int ramp;
uniform float halo, least_level;
uniform vec4 clients;      // their colour, and 1 where they are shown
uniform float clients_row; // of their grid within `heat`
out vec4 result;

vec3 color_of(float level) {
    return texelFetch(ramps, ivec2(abs(level) * last_color + 0.5, level < 0.0 ? ramp + 1 : ramp), 0).rgb;
}

// Where cells are smaller than pixels, each pixel takes the strongest of those whose centres it covers.
float strongest() {
    vec2 reach = max(pixel, 1.0) * 0.5;
    ivec2 first = ivec2(clamp(floor(uv - reach + 0.5), vec2(0), grid - 1.0));
    ivec2 last = ivec2(clamp(floor(uv + reach - 0.5), vec2(first), grid - 1.0));
    float best = 0.0;
    for (int y = first.y; y <= last.y; y++)
        for (int x = first.x; x <= last.x; x++) {
            float level = texelFetch(heat, ivec2(x, y + int(first_row)), 0).r;
            best = abs(level) > abs(best) ? level : best;
        }
    return best;
}

// How much of the clients' colour a cell has. Where halos are drawn, a lone port spreads into its neighbours.
// Over a service that has faded, only what is still on the scale is a client's.
float client_share(float service) {
    vec2 at = clamp(uv, vec2(0.5), grid - 0.5) + vec2(0, clients_row);
    vec2 levels = textureLod(heat, (halo > 0.0 ? at : floor(at) + 0.5) / heat_size, 0.0).rg;
    levels *= step(service > 0.0 ? least_level * 0.9 : 0.0, levels);
    vec2 shares = min(levels / least_level, 1.0) * (0.45 + 0.55 * levels);
    return max(shares.r, shares.g * halo * 0.7) * (block.x > 0.0 ? 0.5 : 1.0);
}

void main() {
    bool crowded = max(pixel.x, pixel.y) > 1.0;
    float level = crowded ? strongest() : texelFetch(heat, ivec2(min(uv, grid - 0.5) + vec2(0, first_row)), 0).r;
    vec3 color = color_of(level);
    if (clients.a > 0.0 && level < least_level * 0.9)
        color = mix(color, clients.rgb, client_share(level));
    if (halo > 0.0 && level < least_level * 0.9) {
        vec2 at = clamp(uv, vec2(0.5), grid - 0.5) + vec2(0, first_row);
        float near = textureLod(heat, at / heat_size, 0.0).g;
        if (near > least_level * 0.8)
            color = mix(color, color_of(max(near, least_level)), halo * smoothstep(least_level * 0.8, least_level * 2.5, near));
    }
    if (block.x > 0.0) {
        vec2 inside = mod(uv, block) / pixel;
        if (min(inside.x, inside.y) < 1.0)
            color = mix(mix(color_of(0.0), color_of(least_level * 0.8), 0.3), color, 0.25);
    }
    result = vec4(color, 1);
}
