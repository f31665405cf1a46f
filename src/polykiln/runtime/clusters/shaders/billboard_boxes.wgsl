// Where a copy's impostor lies in a picture.

// In pixels. A smaller one is drawn this large and fainter, so that it cannot fall between them.
const LEAST_BILLBOARD = 2.0;
// In pixels: how far filtering spreads its outline.
const BILLBOARD_BLUR = 0.75;

struct Billed {
    // The columns are the ball's axes, after any enlarging.
    world_from_ball: mat3x3f,
    center: vec3f,
    clip: vec4f,
    middle: vec2f,
    diameter: f32,
    enlarged: f32,
    // Its first column and row, and the ones after its last.
    box: vec4u,
}

fn billed(record: Record, eye: u32) -> Billed {
    let billboard = &herds[record.herd].billboard;
    let ball = transpose(chained(record.world_from_mesh, (*billboard).model_from_ball));
    let axes = mat3x3f(ball[0], ball[1], ball[2]);
    let matrix = clip_from_world_of(eye);
    let size = vec2f(size_of(eye));
    let clip = vec4f(ball[3], 1.0) * matrix;
    let place = clip.xy / clip.w;
    // How many pixels a step along each of its axes moves a point.
    let across = (matrix[0].xyz - place.x * matrix[3].xyz) * axes * (size.x / (2.0 * clip.w));
    let down = (matrix[1].xyz - place.y * matrix[3].xyz) * axes * (size.y / (2.0 * clip.w));
    let diameter = 2.0 * sqrt(length(cross(across, down)));
    let enlarged = max(LEAST_BILLBOARD / diameter, 1.0);
    let reach = mat2x2f(length(across.xz), length(down.xz), abs(across.y), abs(down.y)) * (*billboard).reach * enlarged + BILLBOARD_BLUR;
    let middle = (place * vec2f(0.5, -0.5) + 0.5) * size;
    let box = vec4u(clamp(round(vec4f(middle - reach, middle + reach)), vec4f(), size.xyxy));
    return Billed(axes * enlarged, ball[3], clip, middle, diameter * enlarged, enlarged, select(vec4u(), box, clip.w > 0.0));
}
