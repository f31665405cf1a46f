"""A page decoded as docs/stream-format.md says, in plain Python and with none of the product's code."""

import struct
import zlib


def signed(number):
    return -(number + 1) // 2 if number % 2 else number // 2


class Reading:
    def __init__(self, encoded):
        self.count, self.triangle_count, clusters, self.exponent, present = struct.unpack_from("<HHBbB", encoded)
        self.bytes = iter(zlib.decompress(encoded[7:], -15))
        self.clusters = [(self.number(), self.number()) for _ in range(clusters)]
        pairs = [next(self.bytes) for _ in range(self.number())]
        self.moves = [half for pair in pairs for half in (pair % 16, pair // 16)]
        self.triangles, self.gates, self.after, self.before, self.guides, self.new = [], [], {}, {}, {}, 0
        for move in self.moves:
            if len(self.triangles) < self.triangle_count:
                self.make(move)
        self.ancestors = [self.ancestor(vertex, self.number()) for vertex in range(self.count)]
        self.positions, self.normals = self.values(3, True), self.values(2, False)
        self.uvs = self.values(2 * (present & 1), True)
        self.colors, self.tangents = self.values(2 * (present & 2), False), self.values(3 * (present >> 2), False)
        assert next(self.bytes, None) is None

    def number(self):
        byte = next(self.bytes)
        return byte if byte < 128 else byte - 128 + 128 * self.number()

    def vertex(self, behind):
        self.new += behind == 0
        return self.new - max(behind, 1)

    def is_open(self, start, end):
        return self.after.get(start) == end or self.before.get(end) == start

    def make(self, move):
        if move == 5:
            self.gates = []
            return self.lay(*(self.vertex(self.number()) for _ in range(3)))
        start, end, behind = self.gates.pop()
        while not self.is_open(start, end):
            start, end, behind = self.gates.pop()
        if move == 0:
            self.guides[self.new] = start, end, behind
            self.lay(start, end, self.vertex(0))
        elif move in (1, 2):
            self.lay(start, end, self.after[end] if move == 1 else self.before[start])
        elif move == 3:
            self.lay(start, end, self.vertex(self.number()))

    def lay(self, a, b, c):
        self.triangles.append([a, b, c])
        for s, e, t in ((a, b, c), (c, a, b), (b, c, a)):
            if not self.is_open(s, e):
                self.after[e], self.before[s] = s, e
                self.gates.append((e, s, t))
                continue
            if self.after.get(s) == e:
                del self.after[s]
            if self.before.get(e) == s:
                del self.before[e]

    def ancestor(self, vertex, number):
        if not 1 <= number <= 15:
            return vertex + signed(max(number - 15, 0))
        return [each[(at + 1) % 3] for each in self.triangles for at in range(3) if each[at] == vertex][number - 1]

    def values(self, channels, is_linear):
        columns = [[] for _ in range(channels)]
        for column in columns:
            for vertex in range(self.count):
                guess = column[-1] if column else 0
                if vertex in self.guides:
                    start, end, behind = (column[each] for each in self.guides[vertex])
                    guess = start + end - behind if is_linear else (start + end) // 2
                column.append(guess + signed(self.number()))
        return [list(row) for row in zip(*columns, strict=True)]


def direction(x, y, *_):
    z = 1023 - abs(x) - abs(y)
    x, y = ((abs(each) + min(z, 0)) * (-1 if each < 0 else 1) for each in (x, y))
    return [each / (x * x + y * y + z * z) ** 0.5 for each in (x, y, z)]
