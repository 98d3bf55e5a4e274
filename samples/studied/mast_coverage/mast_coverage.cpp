// Works out which parts of a hilly terrain have a line of sight to each radio mast.
// Usage: mast_coverage SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <vector>

constexpr int64_t MASTS = 8;
constexpr int HILLS = 30;
constexpr double MAST_HEIGHT = 40.0;
constexpr double AERIAL_HEIGHT = 2.0;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }

    double fraction() { return double(below(1000000)) / 1000000.0; }
};

using Terrain = std::vector<std::vector<double>>;

static Terrain make_terrain(Rng& rng, int64_t side) {
    Terrain ground(side, std::vector<double>(side));
    for (int hill = 0; hill < HILLS; hill++) {
        double cx = rng.fraction() * double(side);
        double cy = rng.fraction() * double(side);
        double radius = (0.03 + 0.1 * rng.fraction()) * double(side);
        double peak = 20.0 + 80.0 * rng.fraction();
        for (int64_t y = 0; y < side; y++) {
            for (int64_t x = 0; x < side; x++) {
                double dx = double(x) - cx, dy = double(y) - cy;
                ground[y][x] += peak / (1.0 + (dx * dx + dy * dy) / (radius * radius));
            }
        }
    }
    return ground;
}

// Blends the four nearest samples, because a ray seldom passes through one.
static double height_at(const Terrain& ground, double x, double y) {
    int64_t column = int64_t(x), row = int64_t(y);
    double fx = x - double(column), fy = y - double(row);
    double upper = ground[row][column] * (1.0 - fx) + ground[row][column + 1] * fx;
    double lower = ground[row + 1][column] * (1.0 - fx) + ground[row + 1][column + 1] * fx;
    return upper * (1.0 - fy) + lower * fy;
}

static bool in_sight(const Terrain& ground, int64_t mx, int64_t my, int64_t x, int64_t y) {
    const int64_t steps = std::max(std::abs(x - mx), std::abs(y - my));
    const double start = ground[my][mx] + MAST_HEIGHT;
    const double rise = ground[y][x] + AERIAL_HEIGHT - start;
    for (int64_t step = 1; step < steps; step++) {
        double t = double(step) / double(steps);
        double below = height_at(ground, double(mx) + t * double(x - mx), double(my) + t * double(y - my));
        if (below > start + t * rise) return false;
    }
    return true;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    // The spare row and column let height_at read past the last cell.
    const Terrain ground = make_terrain(rng, size + 1);
    std::vector<std::vector<uint8_t>> heard(size, std::vector<uint8_t>(size));
    for (int64_t mast = 0; mast < std::min(MASTS, size); mast++) {
        int64_t mx = rng.below(size);
        int64_t my = rng.below(size);
        for (int64_t y = 0; y < size; y++) {
            for (int64_t x = 0; x < size; x++) {
                if (in_sight(ground, mx, my, x, y)) heard[y][x]++;
            }
        }
    }

    std::vector<int64_t> cells(MASTS + 1);
    uint64_t checksum = 0;
    for (const auto& row : heard) {
        for (uint8_t count : row) {
            cells[count]++;
            checksum = checksum * 31 + count;
        }
    }
    std::cout << "cells by masts in sight:";
    for (int64_t count : cells) std::cout << " " << count;
    std::cout << "\n";
    std::cout << "checksum " << int64_t(checksum) << "\n";
}
