// Erodes a landscape: routes the rain downhill, cuts the channels, lets the slopes slump and counts the basins.
// Usage: land_erosion SIZE SEED
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <utility>
#include <vector>

constexpr int SEASONS = 6;
constexpr std::pair<int64_t, int64_t> NEIGHBOURS[] = {{-1, -1}, {0, -1}, {1, -1}, {-1, 0}, {1, 0}, {-1, 1}, {0, 1}, {1, 1}};

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Land {
    int64_t side;
    std::vector<double> height;
    std::vector<int64_t> drain;
    std::vector<double> flow;

    // Points each cell at its steepest lower neighbour, or at -1 in a hollow.
    void find_drains() {
        for (int64_t y = 0; y < side; y++) {
            for (int64_t x = 0; x < side; x++) {
                int64_t cell = y * side + x;
                double steepest = 0.0;
                drain[cell] = -1;
                for (auto [dx, dy] : NEIGHBOURS) {
                    int64_t nx = x + dx, ny = y + dy;
                    if (nx < 0 || ny < 0 || nx >= side || ny >= side) continue;
                    double slope = height[cell] - height[ny * side + nx];
                    if (dx != 0 && dy != 0) slope *= 0.7071;
                    if (slope > steepest) {
                        steepest = slope;
                        drain[cell] = ny * side + nx;
                    }
                }
            }
        }
    }

    // Sums the flow, and returns the cells with each one before the cell that it drains to.
    std::vector<int64_t> gather_rain() {
        std::vector<int64_t> feeders(drain.size());
        for (int64_t to : drain)
            if (to >= 0) feeders[to]++;
        std::vector<int64_t> order;
        for (size_t cell = 0; cell < feeders.size(); cell++) {
            flow[cell] = 1.0 + height[cell] * 0.001;
            if (feeders[cell] == 0) order.push_back(cell);
        }
        for (size_t next = 0; next < order.size(); next++) {
            int64_t cell = order[next];
            int64_t to = drain[cell];
            if (to < 0) continue;
            flow[to] += flow[cell];
            if (--feeders[to] == 0) order.push_back(to);
        }
        return order;
    }

    void erode(const std::vector<int64_t>& order) {
        for (int64_t i = std::ssize(order) - 1; i >= 0; i--) {
            int64_t cell = order[i];
            int64_t to = drain[cell];
            if (to < 0) {
                height[cell] += std::min(0.02 * flow[cell], 5.0);
            } else {
                double power = 0.03 * std::sqrt(flow[cell]);
                height[cell] = (height[cell] + power * height[to]) / (1.0 + power);
            }
        }
        std::vector<double> old = height;
        for (int64_t y = 1; y < side - 1; y++) {
            for (int64_t x = 1; x < side - 1; x++) {
                int64_t c = y * side + x;
                height[c] += 0.1 * (old[c - 1] + old[c + 1] + old[c - side] + old[c + side] - 4.0 * old[c]);
            }
        }
    }
};

// Adds layers of ever finer noise, each interpolated between random knots.
Land raise_land(Rng rng, int64_t side) {
    std::vector<double> height(side * side);
    for (int64_t spacing = 64; spacing >= 4; spacing /= 2) {
        std::vector<std::vector<double>> knots(side / spacing + 2, std::vector<double>(side / spacing + 2));
        for (auto& row : knots)
            for (double& knot : row) knot = double(rng.below(1000) * spacing) / 100.0;
        for (int64_t y = 0; y < side; y++) {
            const auto& above = knots[y / spacing];
            const auto& below = knots[y / spacing + 1];
            double v = double(y % spacing) / double(spacing);
            for (int64_t x = 0; x < side; x++) {
                int64_t k = x / spacing;
                double u = double(x % spacing) / double(spacing);
                double top = above[k] + (above[k + 1] - above[k]) * u;
                double bottom = below[k] + (below[k + 1] - below[k]) * u;
                height[y * side + x] += top + (bottom - top) * v;
            }
        }
    }
    return {side, std::move(height), std::vector<int64_t>(side * side, -1), std::vector<double>(side * side)};
}

int main(int, char** argv) {
    int64_t side = std::atoll(argv[1]);
    Land land = raise_land(Rng{uint64_t(std::atoll(argv[2]))}, side);
    for (int season = 0; season < SEASONS; season++) {
        land.find_drains();
        land.erode(land.gather_rain());
    }
    land.find_drains();
    std::vector<int64_t> order = land.gather_rain();
    std::vector<int64_t> basin(order.size()), areas;
    for (int64_t i = std::ssize(order) - 1; i >= 0; i--) {
        int64_t cell = order[i];
        if (land.drain[cell] < 0) {
            basin[cell] = areas.size();
            areas.push_back(0);
        } else {
            basin[cell] = basin[land.drain[cell]];
        }
        areas[basin[cell]]++;
    }
    int64_t largest = *std::max_element(areas.begin(), areas.end());
    int64_t checksum = 0;
    for (size_t cell = 0; cell < basin.size(); cell++)
        checksum = (checksum * 31 + basin[cell] + int64_t(land.height[cell] * 100.0)) & 0xffffffff;
    std::cout << "basins " << areas.size() << " largest " << largest << "\nchecksum " << checksum << "\n";
}
