// Shrinks a colour picture in both directions by removing the seams of pixels that matter least.
// Usage: seam_carving SIZE SEED
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <utility>
#include <vector>

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Pixel {
    uint8_t r, g, b;
};
using Picture = std::vector<std::vector<Pixel>>;

// A grainy sky with balloons in it.
Picture paint(Rng rng, int64_t width, int64_t height) {
    Picture picture;
    for (int64_t y = 0; y < height; y++) {
        std::vector<Pixel> row;
        for (int64_t x = 0; x < width; x++) {
            int64_t grain = rng.below(8);
            row.push_back({uint8_t(60 + 90 * y / height + grain), uint8_t(120 + 60 * x / width + grain), uint8_t(230 - grain)});
        }
        picture.push_back(std::move(row));
    }
    for (int i = 0; i < 25; i++) {
        int64_t cx = rng.below(width);
        int64_t cy = rng.below(height);
        int64_t radius = 2 + rng.below(height / 10 + 1);
        Pixel colour{uint8_t(rng.below(256)), uint8_t(rng.below(256)), uint8_t(rng.below(256))};
        for (int64_t y = std::max<int64_t>(0, cy - radius); y < std::min(height, cy + radius + 1); y++) {
            for (int64_t x = std::max<int64_t>(0, cx - radius); x < std::min(width, cx + radius + 1); x++) {
                if ((x - cx) * (x - cx) + (y - cy) * (y - cy) > radius * radius) continue;
                picture[y][x] = colour;
                picture[y][x].g ^= uint8_t(rng.below(32));
            }
        }
    }
    return picture;
}

int64_t contrast(Pixel a, Pixel b) { return std::abs(a.r - b.r) + std::abs(a.g - b.g) + std::abs(a.b - b.b); }

int64_t energy(const Picture& picture, int64_t x, int64_t y) {
    const auto& row = picture[y];
    int64_t across = contrast(row[std::max<int64_t>(x - 1, 0)], row[std::min<int64_t>(x + 1, row.size() - 1)]);
    int64_t down = contrast(picture[std::max<int64_t>(y - 1, 0)][x], picture[std::min<int64_t>(y + 1, picture.size() - 1)][x]);
    return across + down;
}

// The column of the cheapest seam in each row, and the seam's cost.
std::pair<std::vector<int64_t>, int64_t> find_seam(const Picture& picture) {
    int64_t height = picture.size(), width = picture[0].size();
    std::vector<std::vector<int64_t>> cost(height, std::vector<int64_t>(width));
    for (int64_t x = 0; x < width; x++) cost[0][x] = energy(picture, x, 0);
    for (int64_t y = 1; y < height; y++) {
        for (int64_t x = 0; x < width; x++) {
            int64_t best = cost[y - 1][x];
            if (x > 0) best = std::min(best, cost[y - 1][x - 1]);
            if (x + 1 < width) best = std::min(best, cost[y - 1][x + 1]);
            cost[y][x] = best + energy(picture, x, y);
        }
    }
    std::vector<int64_t> seam(height);
    int64_t from = 0, to = width - 1;
    for (int64_t y = height - 1; y >= 0; y--) {
        int64_t best = from;
        for (int64_t x = from + 1; x <= to; x++)
            if (cost[y][x] < cost[y][best]) best = x;
        seam[y] = best;
        from = std::max<int64_t>(best - 1, 0);
        to = std::min(best + 1, width - 1);
    }
    int64_t total = cost[height - 1][seam[height - 1]];
    return {std::move(seam), total};
}

int64_t narrow(Picture& picture, int64_t columns) {
    int64_t lost = 0;
    for (int64_t i = 0; i < columns; i++) {
        auto [seam, cost] = find_seam(picture);
        lost += cost;
        for (size_t y = 0; y < picture.size(); y++) picture[y].erase(picture[y].begin() + seam[y]);
    }
    return lost;
}

Picture transpose(const Picture& picture) {
    Picture turned(picture[0].size());
    for (const auto& row : picture)
        for (size_t x = 0; x < row.size(); x++) turned[x].push_back(row[x]);
    return turned;
}

int main(int, char** argv) {
    int64_t width = std::atoll(argv[1]);
    int64_t height = width * 3 / 4;
    Picture picture = paint(Rng{uint64_t(std::atoll(argv[2]))}, width, height);
    int64_t lost = narrow(picture, width / 5);
    picture = transpose(picture);
    lost += narrow(picture, height / 8);
    picture = transpose(picture);
    int64_t checksum = 0;
    for (const auto& row : picture)
        for (Pixel p : row) checksum = (checksum * 257 + (p.r << 16 | p.g << 8 | p.b)) % 1000000007;
    std::cout << "size " << picture[0].size() << "x" << picture.size() << "\n";
    std::cout << "energy lost " << lost << "\nchecksum " << checksum << "\n";
}
