#version 330 core
// Pixels from the top left into clip space.

layout(location = 0) in vec4 corner; // x, y, u, v
layout(location = 1) in uint rgba;
uniform vec2 screen;
out vec2 uv;
out vec4 color;

void main() {
    uv = corner.zw;
    color = vec4((uvec4(rgba) >> uvec4(24, 16, 8, 0)) & 255u) / 255.0;
    gl_Position = vec4((corner.xy / screen * 2.0 - 1.0) * vec2(1, -1), 0, 1);
}
