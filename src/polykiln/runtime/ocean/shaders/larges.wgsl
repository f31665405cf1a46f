// The triangles that are too large for one thread: near the camera, or through a long lens.

struct Larges {
    groups: vec3u,
    corners: array<mat3x3f>,
}

var<uniform> frame: Frame;
var<storage, read> sea_larges: Larges;

@compute @workgroup_size(64)
fn scan_large(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
    scan_pixels(scan_of(sea_larges.corners[group.x]), 64u * group.y + lane, 64u * groups.y);
}
