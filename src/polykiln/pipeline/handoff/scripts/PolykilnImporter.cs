// Written by polykiln. Sets up the materials, levels and colliders of each NAME.fbx that has a NAME.unity.json.
// One copy serves a whole project. Of several, the newest acts.
#if UNITY_EDITOR
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using UnityEditor;
using UnityEditor.AssetImporters;
using UnityEngine;
using UnityEngine.Rendering;

namespace Polykiln
{
    [Serializable]
    public class Manifest
    {
        public int version;
        public float diagonal;
        public float[] screen_coverages;
        public Part[] parts;
        public Shape[] colliders;
        public string green;
        public Surface[] materials;
    }

    [Serializable]
    public class Part { public string[] levels; }

    [Serializable]
    public class Shape { public string node; public bool convex; }

    [Serializable]
    public class Surface
    {
        public string name, alpha_mode;
        public float[] color, emissive;
        public float metallic, roughness, alpha_cutoff;
        public bool double_sided;
        public Map[] maps;
    }

    [Serializable]
    public class Map
    {
        public string role, file;
        public float[] scale, offset;
        public string[] wrap;
    }

    public class PolykilnImporter : AssetPostprocessor
    {
        public const int ManifestVersion = 1;
        const string Suffix = ".unity.json";
        const int MostLevels = 8;

        static readonly bool Acts = typeof(PolykilnImporter) == TypeCache.GetTypesDerivedFrom<AssetPostprocessor>()
            .Where(type => type.Name == "PolykilnImporter")
            .OrderByDescending(type => (int)type.GetField("ManifestVersion").GetRawConstantValue())
            .ThenBy(type => type.FullName, StringComparer.Ordinal)
            .First();

        public override uint GetVersion() { return 1; }

        // After the render pipeline's own, which picks the shader.
        public override int GetPostprocessOrder() { return 100; }

        static Manifest Read(string path)
        {
            if (!Acts || !File.Exists(path)) return null;
            var manifest = JsonUtility.FromJson<Manifest>(File.ReadAllText(path));
            if (manifest.version <= ManifestVersion) return manifest;
            Debug.LogError("polykiln: " + path + " needs a newer PolykilnImporter.cs.");
            return null;
        }

        Manifest ManifestOfModel()
        {
            if (!assetPath.EndsWith(".fbx", StringComparison.Ordinal)) return null;
            var path = assetPath.Substring(0, assetPath.Length - ".fbx".Length) + Suffix;
            var manifest = Read(path);
            if (manifest != null) context.DependsOnSourceAsset(path);
            return manifest;
        }

        void OnPreprocessTexture()
        {
            var folder = Path.GetDirectoryName(assetPath);
            var file = Path.GetFileName(assetPath);
            if (!Acts || !Directory.Exists(folder)) return;
            // A map's name mostly holds its asset's, which spares reading every manifest of a large folder.
            var paths = Directory.GetFiles(folder, "*" + Suffix)
                .OrderByDescending(path => file.Contains(Path.GetFileName(path).Replace(Suffix, "")));
            foreach (var manifest in paths.Select(Read).Where(each => each != null))
                foreach (var surface in manifest.materials)
                    foreach (var map in surface.maps.Where(each => each.file == file))
                    {
                        SetUpTexture((TextureImporter)assetImporter, map, surface, manifest.green == "down");
                        return;
                    }
        }

        static void SetUpTexture(TextureImporter importer, Map map, Surface surface, bool isGreenDown)
        {
            var isNormal = map.role == "normal";
            importer.textureType = isNormal ? TextureImporterType.NormalMap : TextureImporterType.Default;
            importer.flipGreenChannel = isNormal && isGreenDown;
            importer.sRGBTexture = map.role == "color" || map.role == "emissive";
            importer.wrapModeU = WrapOf(map.wrap[0]);
            importer.wrapModeV = WrapOf(map.wrap[1]);
            importer.mipMapsPreserveCoverage = map.role == "color" && surface.alpha_mode == "mask";
            importer.alphaTestReferenceValue = surface.alpha_cutoff;
            // The default would halve a 4K map.
            if (importer.importSettingsMissing) importer.maxTextureSize = 16384;
        }

        static TextureWrapMode WrapOf(string name)
        {
            if (name == "clamp") return TextureWrapMode.Clamp;
            return name == "mirror" ? TextureWrapMode.Mirror : TextureWrapMode.Repeat;
        }

        void OnPreprocessModel()
        {
            if (ManifestOfModel() == null) return;
            var importer = (ModelImporter)assetImporter;
            importer.importNormals = ModelImporterNormals.Import;
            importer.importTangents = ModelImporterTangents.Import;
            importer.materialImportMode = ModelImporterMaterialImportMode.ImportViaMaterialDescription;
            // Unity would fold a lone root into the prefab and rename it.
            importer.preserveHierarchy = true;
        }

        void OnPreprocessMaterialDescription(MaterialDescription description, Material material, AnimationClip[] clips)
        {
            var manifest = ManifestOfModel();
            var surface = manifest == null ? null : manifest.materials.FirstOrDefault(each => each.name == description.materialName);
            if (surface == null) return;
            var pipeline = GraphicsSettings.currentRenderPipeline;
            material.shader = pipeline == null ? Shader.Find("Standard") : pipeline.defaultShader;
            SetFactors(material, surface);
            foreach (var map in surface.maps) SetMap(material, map);
            SetAlpha(material, surface);
        }

        // Each value goes under its names in the built-in pipeline, URP and HDRP. A shader ignores those it lacks.
        static void SetFactors(Material material, Surface surface)
        {
            var hasMask = surface.maps.Any(each => each.role == "mask");
            var color = new Color(surface.color[0], surface.color[1], surface.color[2], surface.color[3]).gamma;
            var glow = new Color(surface.emissive[0], surface.emissive[1], surface.emissive[2]);
            material.SetColor("_Color", color);
            material.SetColor("_BaseColor", color);
            material.SetColor("_EmissionColor", glow.gamma);
            material.SetColor("_EmissiveColor", glow);
            SetFloats(material, hasMask ? 1 : surface.metallic, "_Metallic");
            SetFloats(material, hasMask ? 1 : 1 - surface.roughness, "_Glossiness", "_GlossMapScale", "_Smoothness");
            if (glow.maxColorComponent <= 0) return;
            material.EnableKeyword("_EMISSION");
            material.globalIlluminationFlags = MaterialGlobalIlluminationFlags.BakedEmissive;
        }

        void SetMap(Material material, Map map)
        {
            var path = Path.GetDirectoryName(assetPath).Replace('\\', '/') + "/" + map.file;
            // If the texture is imported later, the model is imported again.
            context.DependsOnArtifact(path);
            var texture = AssetDatabase.LoadAssetAtPath<Texture2D>(path);
            string[] slots, keywords;
            switch (map.role)
            {
                case "color":
                    slots = new[] { "_MainTex", "_BaseMap", "_BaseColorMap" };
                    keywords = new string[0];
                    break;
                case "normal":
                    slots = new[] { "_BumpMap", "_NormalMap" };
                    keywords = new[] { "_NORMALMAP", "_NORMALMAP_TANGENT_SPACE" };
                    break;
                case "mask":
                    slots = new[] { "_MetallicGlossMap", "_OcclusionMap", "_MaskMap" };
                    keywords = new[] { "_METALLICGLOSSMAP", "_METALLICSPECGLOSSMAP", "_OCCLUSIONMAP", "_MASKMAP" };
                    break;
                default:
                    slots = new[] { "_EmissionMap", "_EmissiveColorMap" };
                    keywords = new[] { "_EMISSIVE_COLOR_MAP" };
                    break;
            }
            foreach (var slot in slots.Where(each => material.HasProperty(each))) material.SetTexture(slot, texture);
            foreach (var keyword in keywords) material.EnableKeyword(keyword);
            foreach (var slot in new[] { "_MainTex", "_BaseMap", "_BaseColorMap" }.Where(each => material.HasProperty(each)))
            {
                material.SetTextureScale(slot, new Vector2(map.scale[0], map.scale[1]));
                material.SetTextureOffset(slot, new Vector2(map.offset[0], 1 - map.scale[1] - map.offset[1]));
            }
        }

        static void SetAlpha(Material material, Surface surface)
        {
            bool isCut = surface.alpha_mode == "mask", isBlended = surface.alpha_mode == "blend";
            SetFloats(material, isBlended ? 2 : isCut ? 1 : 0, "_Mode");
            SetFloats(material, isCut ? 1 : 0, "_AlphaClip", "_AlphaCutoffEnable");
            SetFloats(material, surface.alpha_cutoff, "_Cutoff", "_AlphaCutoff");
            SetFloats(material, isBlended ? 1 : 0, "_Surface", "_SurfaceType");
            SetFloats(material, (int)(isBlended ? BlendMode.SrcAlpha : BlendMode.One), "_SrcBlend");
            SetFloats(material, (int)(isBlended ? BlendMode.OneMinusSrcAlpha : BlendMode.Zero), "_DstBlend");
            SetFloats(material, isBlended ? 0 : 1, "_ZWrite");
            SetFloats(material, (int)(surface.double_sided ? CullMode.Off : CullMode.Back), "_Cull", "_CullMode");
            SetFloats(material, surface.double_sided ? 1 : 0, "_DoubleSidedEnable");
            SetKeywords(material, isCut, "_ALPHATEST_ON");
            SetKeywords(material, isBlended, "_ALPHABLEND_ON", "_SURFACE_TYPE_TRANSPARENT");
            SetKeywords(material, false, "_ALPHAPREMULTIPLY_ON");
            material.SetOverrideTag("RenderType", isBlended ? "Transparent" : isCut ? "TransparentCutout" : "");
            material.renderQueue = isBlended ? (int)RenderQueue.Transparent : isCut ? (int)RenderQueue.AlphaTest : -1;
        }

        static void SetFloats(Material material, float value, params string[] names)
        {
            foreach (var name in names.Where(each => material.HasProperty(each))) material.SetFloat(name, value);
        }

        static void SetKeywords(Material material, bool isOn, params string[] keywords)
        {
            foreach (var keyword in keywords)
                if (isOn) material.EnableKeyword(keyword);
                else material.DisableKeyword(keyword);
        }

        void OnPostprocessModel(GameObject root)
        {
            var manifest = ManifestOfModel();
            if (manifest == null) return;
            var renderers = root.GetComponentsInChildren<Renderer>(true).ToLookup(each => each.name);
            if (manifest.parts.Length > 0) GroupLevels(root, manifest, renderers);
            foreach (var shape in manifest.colliders)
                foreach (var renderer in renderers[shape.node])
                {
                    var filter = renderer.GetComponent<MeshFilter>();
                    var collider = renderer.gameObject.AddComponent<MeshCollider>();
                    collider.convex = shape.convex;
                    collider.sharedMesh = filter.sharedMesh;
                    UnityEngine.Object.DestroyImmediate(renderer);
                    UnityEngine.Object.DestroyImmediate(filter);
                }
        }

        // Unity makes a group for each part, but the heights hold for the whole asset.
        static void GroupLevels(GameObject root, Manifest manifest, ILookup<string, Renderer> renderers)
        {
            foreach (var own in root.GetComponentsInChildren<LODGroup>(true)) UnityEngine.Object.DestroyImmediate(own);
            var levels = new List<LOD>();
            var count = Math.Min(manifest.screen_coverages.Length, MostLevels);
            for (var level = 0; level < manifest.screen_coverages.Length; level++)
            {
                var shown = manifest.parts.SelectMany(part => renderers[part.levels[level]]).ToArray();
                if (level < count) levels.Add(new LOD(level + 1 < count ? manifest.screen_coverages[level] : 0, shown));
                else foreach (var renderer in shown) renderer.enabled = false;
            }
            var group = root.AddComponent<LODGroup>();
            group.SetLODs(levels.ToArray());
            group.RecalculateBounds();
            group.size = manifest.diagonal;
        }
    }
}
#endif
