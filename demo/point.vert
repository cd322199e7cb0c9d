layout(location = 0) in vec3 place; // x, y, heat
layout(location = 1) in vec4 colour;
layout(location = 0) out vec4 tint;

// The top of the canvas is at y = -1, which is row 0 in Vulkan and OpenGL alike.
void main() {
    particle_args given = given_args();
    float cell = max(given.width / float(given.columns), given.height / float(given.rows));
    float heat = place.z;
    float size = mix(clamp(cell + 0.1, 1.0, 48.0), clamp(cell, 1.0, 3.0), heat);
    gl_Position = vec4(place.xy / vec2(CANVAS_WIDTH, CANVAS_HEIGHT) * 2.0 - 1.0, 0.0, 1.0);
    gl_PointSize = size;

    // At rest a particle covers what is behind it. It flares as it comes loose, then mostly adds its light.
    float flare = 4.0 * heat * (1.0 - heat);
    vec3 light = colour.rgb + colour.a * (flare * flare * vec3(0.55, 0.25, 0.06) + heat * vec3(0.03, 0.04, 0.08));
    float crowding = min(1.0, cell * cell);
    tint = vec4(light, colour.a) * mix(vec4(1.0), vec4(vec3(0.62), 0.42) * crowding, heat);
}
