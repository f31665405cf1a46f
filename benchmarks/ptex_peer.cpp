// Lets ptex.py ask the reference Ptex library. Numbers go through stdin and stdout, raw.
//
// A texture is HEADER_INTS ints, FACE_INTS ints for each face, and then each face's texels.
#include <Ptexture.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

constexpr int HEADER_INTS = 5;  // whether it is of quads, its type, channels, alpha channel and faces
constexpr int FACE_INTS = 11;   // two log sizes, four neighbours, their edges, and whether it is a subface

template <class T> std::vector<T> take(size_t count) {
    std::vector<T> values(count);
    values.resize(fread(values.data(), sizeof(T), count, stdin));
    return values;
}

template <class T> void give(const std::vector<T>& values) { fwrite(values.data(), sizeof(T), values.size(), stdout); }

void require(bool holds, const Ptex::String& error) {
    if (!holds) fprintf(stderr, "%s\n", error.c_str()), exit(1);
}

// With `edits`, every third face is first written black, and then put right by an edit at the end of the file.
void write(const char* path, bool edits) {
    auto head = take<int>(HEADER_INTS), faces = take<int>(FACE_INTS * head[4]);
    auto kind = Ptex::MeshType(head[0]);
    auto type = Ptex::DataType(head[1]);
    std::vector<std::vector<char>> texels;
    for (int face = 0; face < head[4]; face++)
        texels.push_back(take<char>(Ptex::DataSize(type) * head[2] << (faces[FACE_INTS * face] + faces[FACE_INTS * face + 1])));
    Ptex::String error;
    for (int turn = 0; turn <= edits; turn++) {
        PtexPtr<PtexWriter> file(turn ? PtexWriter::edit(path, true, kind, type, head[2], head[3], head[4], error)
                                      : PtexWriter::open(path, kind, type, head[2], head[3], head[4], error));
        require(file.get(), error);
        for (int face = 0; face < head[4]; face += turn ? 3 : 1) {
            int* own = &faces[FACE_INTS * face];
            auto data = edits && !turn && face % 3 == 0 ? std::vector<char>(texels[face].size()) : texels[face];
            file->writeFace(face, Ptex::FaceInfo(Ptex::Res(own[0], own[1]), own + 2, own + 6, own[10]), data.data());
        }
        file->writeMeta("note", turn == edits ? "last" : "first");
        file->writeMeta("faces", faces.data(), int(faces.size()));
        require(file->close(error), error);
    }
}

void dump(PtexTexture* file, int halvings) {
    give<int>({file->meshType(), file->dataType(), file->numChannels(), file->alphaChannel(), file->numFaces()});
    std::vector<Ptex::Res> sizes;
    for (int face = 0; face < file->numFaces(); face++) {
        auto& info = file->getFaceInfo(face);
        int steps = std::min<int>({halvings, info.res.ulog2, info.res.vlog2});
        sizes.emplace_back(info.res.ulog2 - steps, info.res.vlog2 - steps);
        give<int>({sizes[face].ulog2, sizes[face].vlog2, info.adjface(0), info.adjface(1), info.adjface(2), info.adjface(3),
                   info.adjedge(0), info.adjedge(1), info.adjedge(2), info.adjedge(3), info.isSubface()});
    }
    for (int face = 0; face < file->numFaces(); face++) {
        std::vector<char> texels(size_t(sizes[face].size()) * Ptex::DataSize(file->dataType()) * file->numChannels());
        file->getData(face, texels.data(), 0, sizes[face]);
        give(texels);
    }
}

// Each point is three floats: its face, u and v.
void filter(PtexTexture* file, PtexFilter::FilterType kind) {
    PtexPtr<PtexFilter> filter(PtexFilter::getFilter(file, PtexFilter::Options(kind)));
    std::vector<float> value(file->numChannels());
    for (auto point = take<float>(3); point.size() == 3; point = take<float>(3)) {
        filter->eval(value.data(), 0, file->numChannels(), int(point[0]), point[1], point[2], 0, 0, 0, 0);
        give(value);
    }
}

void metadata(PtexTexture* file, const char* key) {
    PtexPtr<PtexMetaData> all(file->getMetaData());
    const int32_t* values;
    int count;
    all->getValue(key, values, count);
    give(std::vector<int>(values, values + count));
}

int main(int, char** words) {
    std::string job = words[1];
    if (job == "write") return write(words[2], atoi(words[3])), 0;
    Ptex::String error;
    PtexPtr<PtexTexture> file(PtexTexture::open(words[2], error, job == "premultiplied"));
    require(file.get(), error);
    if (job == "dump" || job == "premultiplied") dump(file, atoi(words[3]));
    if (job == "bilinear") filter(file, PtexFilter::f_bilinear);
    if (job == "nearest") filter(file, PtexFilter::f_point);
    if (job == "metadata") metadata(file, words[3]);
}
