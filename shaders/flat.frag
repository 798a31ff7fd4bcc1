#version 330 core
// The colour of the corners, and nothing else.

in vec4 color;
out vec4 result;

void main() {
    result = color;
}
