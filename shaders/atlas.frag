#version 330 core
// Glyphs, corners, lines and glows from the atlas; solid colour where u is negative.

in vec2 uv;
in vec4 color;
uniform sampler2D atlas;
out vec4 result;

void main() {
    result = color * max(textureLod(atlas, uv / ATLAS_SIZE, 0.0).r, float(uv.x < 0.0));
}
