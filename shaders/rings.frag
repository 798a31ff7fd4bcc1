#version 330 core
// Circles about one centre, each shaded into the next. As triangles they would be so thin that a small GPU shades
// most pixels twice.

in vec2 uv;    // pixels from the centre
in vec4 color; // of the innermost
uniform vec4 changes[MOST_RINGS - 1]; // of colour, from one circle to the next
uniform vec2 shares[MOST_RINGS - 1];  // a slope and an offset, which give how much of that change a distance has
out vec4 result;

void main() {
    float away = length(uv);
    result = color;
    for (int ring = 0; ring < MOST_RINGS - 1; ring++)
        result += changes[ring] * clamp(away * shares[ring].x + shares[ring].y, 0.0, 1.0);
}
