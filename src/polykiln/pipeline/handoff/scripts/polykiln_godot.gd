@tool
extends EditorScenePostImport
## Written by polykiln. Gives each level of NAME.glb its distances, from NAME.godot.json.

const MANIFEST_VERSION := 1


func _post_import(scene: Node) -> Object:
	var path := get_source_file().get_basename() + ".godot.json"
	if not FileAccess.file_exists(path):
		return scene
	var manifest: Variant = JSON.parse_string(FileAccess.get_file_as_string(path))
	if not manifest is Dictionary or int(manifest.get("version", 0)) > MANIFEST_VERSION:
		push_error("polykiln: %s is damaged, or needs a newer script." % path)
		return scene
	var meshes := {}
	for node in scene.find_children("*", "MeshInstance3D", true, false):
		meshes[String(node.name)] = node
	for part in manifest["parts"]:
		_chain_levels(part["levels"], meshes, manifest["switch_distances"])
	return scene


## A level is drawn only while the next one is hidden by being too near. Ranges that merely met
## would leave gaps, since each mesh's distance is measured to its own centre.
func _chain_levels(names: Array, meshes: Dictionary, distances: Array) -> void:
	for level in names.size():
		var mesh: MeshInstance3D = meshes.get(names[level])
		if mesh == null:
			continue
		mesh.visibility_range_begin = distances[level]
		if level + 1 == names.size():
			continue
		var coarser: MeshInstance3D = meshes.get(names[level + 1])
		if coarser == null:
			mesh.visibility_range_end = distances[level + 1]
		else:
			mesh.visibility_parent = mesh.get_path_to(coarser)
