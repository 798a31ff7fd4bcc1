#version 330 core
// A grid of levels through a colour map: the port maps and the waterfall. A compute GPU has few cores for graphics,
// so the host works out what is the same for every pixel, and halos and gaps are read only where they show.

in vec2 uv; // in cells
uniform sampler2D heat, ramps;
uniform float first_row;  // of this grid within `heat`
uniform vec2 last_centre; // of its cells
uniform vec2 pixel;       // cells to a pixel
uniform bool crowded;     // that is over 1
uniform vec2 block;       // cells to a port where gaps are drawn between ports, or 0
uniform int ramp;
uniform float halo;
uniform vec4 clients; // their colour, and how strongly they show
out vec4 result;

const float FADED = LEAST_LEVEL * 0.9; // less is off the scale

vec3 color_of(float level) {
    return texelFetch(ramps, ivec2(abs(level) * LAST_COLOR + 0.5, level < 0.0 ? ramp + 1 : ramp), 0).rgb;
}

// Where cells are smaller than pixels, each pixel takes the strongest of those whose centres it covers.
float strongest() {
    vec2 reach = max(pixel, 1.0) * 0.5;
    ivec2 first = ivec2(clamp(floor(uv - reach + 0.5), vec2(0), last_centre));
    ivec2 last = ivec2(clamp(floor(uv + reach - 0.5), vec2(first), last_centre));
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
float client_share(vec2 at, float service) {
    vec2 levels;
    at.y += CLIENTS_ROW;
    if (halo > 0.0)
        levels = textureLod(heat, at / vec2(HEAT_SIZE), 0.0).rg;
    else
        levels = vec2(texelFetch(heat, ivec2(at), 0).r, 0);
    if (service > 0.0)
        levels *= step(FADED, levels);
    vec2 shares = clamp(levels / LEAST_LEVEL, 0.0, 1.0) * (0.45 + 0.55 * levels);
    return max(shares.r, shares.g * halo * 0.7) * clients.a;
}

void main() {
    vec2 at = clamp(uv, vec2(0.5), last_centre), in_heat = vec2(at.x, at.y + first_row);
    float level = crowded ? strongest() : texelFetch(heat, ivec2(in_heat), 0).r;
    vec3 color = color_of(level);
    if (level < FADED) {
        float near = halo > 0.0 ? textureLod(heat, in_heat / vec2(HEAT_SIZE), 0.0).g : 0.0;
        if (clients.a > 0.0)
            color += (clients.rgb - color) * client_share(at, level);
        if (near > LEAST_LEVEL * 0.8)
            color = mix(color, color_of(max(near, LEAST_LEVEL)), halo * smoothstep(LEAST_LEVEL * 0.8, LEAST_LEVEL * 2.5, near));
    }
    if (block.x > 0.0) {
        vec2 inside = mod(uv, block) / pixel;
        if (min(inside.x, inside.y) < 1.0)
            color = mix(mix(color_of(0.0), color_of(LEAST_LEVEL * 0.8), 0.3), color, 0.25);
    }
    result = vec4(color, 1);
}
