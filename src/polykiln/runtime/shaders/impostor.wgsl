// The octahedral impostor of docs/far-levels.md.

const IMPOSTOR_STEPS = 16.0;

struct Sighting {
    surface: Surface,
    color: vec3f,
    coverage: f32,
}

fn sight_impostor(box: Surface, record: Record) -> Sighting {
    let material = &materials[record.material];
    let ball = (*material).mesh_from_impostor;
    let center = point_by(record.world_from_mesh, point_by(ball, vec3f()));
    let world_from_ball = mat3x3f(
        vector_by(record.world_from_mesh, vector_by(ball, vec3f(1.0, 0.0, 0.0))),
        vector_by(record.world_from_mesh, vector_by(ball, vec3f(0.0, 1.0, 0.0))),
        vector_by(record.world_from_mesh, vector_by(ball, vec3f(0.0, 0.0, 1.0))),
    );
    let radius = length(world_from_ball[0]);
    let unscaled = world_from_ball * (1.0 / radius);
    let inverse_rows = mat3x3f(cross(unscaled[1], unscaled[2]), cross(unscaled[2], unscaled[0]), cross(unscaled[0], unscaled[1]))
        * (1.0 / (determinant(unscaled) * radius));
    let start = (box.position - center) * inverse_rows;
    let along = box.position * inverse_rows;
    let grid = (*material).impostor_grid;
    let frames = frames_around(unit(-center * inverse_rows), grid);
    let width = box.depth * length(frame.ray_down) / (2.0 * radius * grid);
    var footprint = Footprint(vec4f(), vec4f(width, 0.0, 0.0, 0.0), vec4f(0.0, width, 0.0, 0.0));

    var seen = Sighting(box, vec3f(), 0.0);
    var normal = vec3f();
    var distance = 0.0;
    var greatest_share = 0.0;
    for (var number = 0; number < 3; number++) {
        let axes = frame_axes(frames[number].xy, grid);
        let origin = start * axes;
        let ray = along * axes;
        var found = false;
        var height = 1.0 - 2.0 / IMPOSTOR_STEPS;
        // The last round reads the frame where the march has found its surface.
        while height >= -1.0 {
            let reach = (height - origin.z) / ray.z;
            let place = (origin.xy + reach * ray.xy) * vec2f(0.5, -0.5) + 0.5;
            footprint.uvs = vec4f((frames[number].xy + saturate(place)) / grid, 0.0, 0.0);
            let paint = sample_slot((*material).base_color_texture, footprint);
            let shape = sample_slot((*material).normal_texture, footprint) * 2.0 - 1.0;
            if found {
                let share = frames[number].z * paint.a;
                seen.coverage += share;
                seen.color += share * linear_from_srgb(paint.rgb);
                normal += share * (axes * shape.xyz);
                distance += share * reach;
                if share > greatest_share {
                    greatest_share = share;
                    seen.surface.footprint = footprint;
                }
                break;
            }
            found = paint.a > 0.0 && height <= shape.a;
            height = select(height - 2.0 / IMPOSTOR_STEPS, min(shape.a, height + 2.0 / IMPOSTOR_STEPS), found);
        }
    }
    let stretch = 1.0 + distance / max(seen.coverage, 1e-9);
    seen.color /= max(seen.coverage, 1e-9);
    seen.surface.position *= stretch;
    seen.surface.depth *= stretch;
    seen.surface.normal = unit(inverse_rows * normal);
    // Its own cards are in the shadow maps, and must not shade it.
    seen.surface.shadowed_at = seen.surface.position + frame.toward_sun * (radius - dot(seen.surface.position - center, frame.toward_sun));
    return seen;
}
