"""What ufbx itself finds in an FBX, and how it poses it. It runs in a process of its own, as its binding can crash."""

import re

import numpy as np

from polykiln.formats.isolation import isolated


def played(path, moments=((None, 0.0),)):
    """`nodes` by name, `clips` with their lengths, `warnings`, and in `poses` each node's triangles at each moment."""
    return isolated(f"{__name__}:_describe", str(path), list(moments), subject=str(path), size=10**7, reuse=True)


def at_level(pose, level):
    """Nodes that are no level show at every one."""
    suffixes = {name: re.search(r"_LOD(\d+)$", name) for name in pose}
    return np.concatenate([pose[name] for name, suffix in suffixes.items() if not suffix or int(suffix[1]) == level])


def gap(triangles, others):
    """How far any corner is from that of the likest triangle in the other list, both ways. Winding counts."""
    from scipy.spatial import KDTree

    assert len(triangles) == len(others)

    def one_way(own, other):
        turned = np.concatenate([np.roll(other, shift, axis=1) for shift in range(3)])
        nearest = KDTree(turned.reshape(-1, 9)).query(own.reshape(-1, 9))[1]
        return np.linalg.norm(own - turned[nearest], axis=2).max()

    return max(one_way(triangles, others), one_way(others, triangles))


def _describe(path, moments):
    import ufbx

    from polykiln.formats.fbx.binding import hold, integers, matrix_of, numbers

    scene = hold(ufbx.load_file(path, strict=True))
    metres = scene.settings.unit_meters

    def at_corners(attribute):
        return numbers(attribute.values)[integers(attribute.indices)].copy() if attribute.exists else None

    def describe(node):
        own = [prop for prop in node.props.props if prop.flags & ufbx.PropFlags.USER_DEFINED]
        found = {
            "kind": node.attrib_type.name,
            "children": [child.name for child in node.children],
            "user": {prop.name: prop.value_str or tuple(prop.value_vec4)[:3] for prop in own},
            "materials": [
                (material.name, {each.material_prop: each.texture.relative_filename for each in material.textures})
                for material in node.materials
            ],
        }
        if node.attrib_type == ufbx.ElementType.LOD_GROUP:
            group = hold(ufbx.as_lod_group(node.attrib.wrapped))
            found["percentages"] = group.relative_distances and [level.distance for level in group.lod_levels]
        if mesh := node.mesh:
            found |= {name: at_corners(getattr(mesh, f"vertex_{name}")) for name in ("normal", "tangent", "bitangent")}
            found |= {"uvs": [at_corners(each.vertex_uv) for each in mesh.uv_sets], "mesh": mesh.typed_id}
        return found

    def triangles(node):
        mesh = node.mesh
        points = at_corners(mesh.skinned_position).reshape(-1, 3, 3)
        matrix = matrix_of(node.geometry_to_world) if mesh.skinned_is_local else np.eye(4)
        return metres * (points @ matrix[:3, :3].T + matrix[:3, 3])

    stacks, poses = {stack.name: stack for stack in scene.anim_stacks}, []
    for clip, seconds in moments:
        # With no layers, an animation leaves every node at rest.
        anim = stacks[clip].anim if clip else hold(ufbx.create_anim(scene.wrapped))
        posed = hold(ufbx.evaluate_scene(scene.wrapped, anim.wrapped, float(seconds), evaluate_skinning=True))
        poses.append({node.name: triangles(node) for node in posed.nodes if node.mesh})
    return {
        "nodes": {node.name: describe(node) for node in scene.nodes if not node.is_root},
        "clips": {name: stack.time_end - stack.time_begin for name, stack in stacks.items()},
        "frame_rate": scene.settings.frames_per_second,
        "warnings": [each.description for each in scene.metadata.warnings],
        "poses": poses,
    }
