#version 330 core
// Glyphs, corners, lines and glows from the atlas; solid colour where u is negative.

in vec2 uv;
in vec4 color;
uniform sampler2D atlas;
uniform float atlas_texel; // 1 over its size
out vec4 result;

void main() {
    result = color * max(textureLod(atlas, uv * atlas_texel, 0.0).r, float(uv.x < 0.0));
}
