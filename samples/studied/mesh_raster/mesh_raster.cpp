// Draws shaded triangles into a grey image with a depth buffer, frame after frame.
// Usage: mesh_raster SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <vector>

constexpr int FRAMES = 6;
constexpr double BACKDROP = 1e9;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }

    double fraction() { return double(below(1000000)) / 1000000.0; }
};

struct Vertex {
    int64_t x, y;
    double depth, light;
};

struct Triangle { Vertex a, b, c; };

// Twice the signed area of the triangle from p to q to (x, y).
static int64_t edge(const Vertex& p, const Vertex& q, int64_t x, int64_t y) {
    return (q.x - p.x) * (y - p.y) - (q.y - p.y) * (x - p.x);
}

struct Canvas {
    int64_t width, height;
    std::vector<uint8_t> shade;
    std::vector<double> depth;

    Canvas(int64_t w, int64_t h) : width(w), height(h), shade(w * h), depth(w * h) {}

    void clear() {
        std::fill(shade.begin(), shade.end(), 0);
        std::fill(depth.begin(), depth.end(), BACKDROP);
    }

    int64_t draw(Vertex a, Vertex b, Vertex c) {
        const int64_t area = edge(a, b, c.x, c.y);
        // A triangle that faces away is never seen.
        if (area <= 0) return 0;
        const double scale = 1.0 / double(area);
        const int64_t left = std::max<int64_t>(std::min({a.x, b.x, c.x}), 0);
        const int64_t right = std::min(std::max({a.x, b.x, c.x}), width - 1);
        const int64_t top = std::max<int64_t>(std::min({a.y, b.y, c.y}), 0);
        const int64_t bottom = std::min(std::max({a.y, b.y, c.y}), height - 1);
        int64_t written = 0;
        for (int64_t y = top; y <= bottom; y++) {
            for (int64_t x = left; x <= right; x++) {
                int64_t wa = edge(b, c, x, y);
                int64_t wb = edge(c, a, x, y);
                int64_t wc = edge(a, b, x, y);
                if (wa < 0 || wb < 0 || wc < 0) continue;
                double z = (double(wa) * a.depth + double(wb) * b.depth + double(wc) * c.depth) * scale;
                int64_t at = y * width + x;
                if (z < depth[at]) {
                    double light = (double(wa) * a.light + double(wb) * b.light + double(wc) * c.light) * scale;
                    depth[at] = z;
                    shade[at] = uint8_t(light * 255.0);
                    written++;
                }
            }
        }
        return written;
    }
};

static Vertex vertex_near(Rng& rng, int64_t x, int64_t y, double z) {
    return {x + rng.below(81) - 40, y + rng.below(81) - 40, z + rng.fraction(), rng.fraction()};
}

// Near points move further than distant ones as the camera slides.
static Vertex panned(const Vertex& v, int frame) {
    return {v.x + int64_t(double(frame) * 12.0 / v.depth), v.y, v.depth, v.light};
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    const int64_t width = 4 * size, height = 3 * size;
    std::vector<Triangle> mesh;
    for (int64_t i = 0; i < width * height / 40; i++) {
        int64_t x = rng.below(width);
        int64_t y = rng.below(height);
        double z = 1.0 + 9.0 * rng.fraction();
        mesh.push_back({vertex_near(rng, x, y, z), vertex_near(rng, x, y, z), vertex_near(rng, x, y, z)});
    }

    Canvas canvas(width, height);
    int64_t written = 0;
    uint64_t checksum = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        canvas.clear();
        for (const Triangle& t : mesh) {
            written += canvas.draw(panned(t.a, frame), panned(t.b, frame), panned(t.c, frame));
        }
        for (uint8_t shade : canvas.shade) checksum = checksum * 31 + shade;
    }
    std::cout << "triangles " << mesh.size() << ", pixels written " << written << "\n";
    std::cout << "checksum " << int64_t(checksum) << "\n";
}
