#version 330 core
// Lifts a bar's top corners to the height that the heat texture gives, and colours it by that height
// unless it has a colour of its own.

layout(location = 0) in vec4 corner; // x, the baseline, the bar's index, and the chart's height or 0
layout(location = 1) in uint rgba;
uniform vec2 screen;
uniform sampler2D heat, ramps;
out vec4 color;

void main() {
    int index = int(corner.z);
    float share = texelFetch(heat, ivec2(index % HEAT_SIZE.x, BARS_ROW + index / HEAT_SIZE.x), 0).r;
    bool top = corner.w > 0.0;
    // The least traffic still shows.
    float height = top && share > 0.0 ? max(round(share * corner.w), ceil(screen.y / 360.0)) : 0.0;
    float level = mix(LEAST_LEVEL, 1.0, top ? share : share * 0.35);
    color = texelFetch(ramps, ivec2(level * LAST_COLOR + 0.5, 0), 0);
    if (rgba != 0u)
        color = vec4((uvec4(rgba) >> uvec4(24, 16, 8, 0)) & 255u) / 255.0;
    gl_Position = vec4((vec2(corner.x, corner.y - height) / screen * 2.0 - 1.0) * vec2(1, -1), 0, 1);
}
