// Runs the Game of Life on an unbounded plane, with the live cells in a hash set and neighbour counts in a hash map.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <unordered_map>
#include <unordered_set>

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

struct Cell {
    i64 x, y;
    bool operator==(const Cell&) const = default;
};

struct CellHash {
    std::size_t operator()(const Cell& cell) const noexcept {
        return std::size_t(cell.x) * 0x9e3779b97f4a7c15ULL + std::size_t(cell.y);
    }
};

using Cells = std::unordered_set<Cell, CellHash>;

static Cells soup(Rng& rng, i64 side) {
    Cells live;
    for (i64 y = 0; y < side; ++y)
        for (i64 x = 0; x < side; ++x)
            if (rng.below(100) < 35) live.insert({x, y});
    return live;
}

static Cells step(const Cells& live) {
    std::unordered_map<Cell, i64, CellHash> neighbours;
    for (const Cell& cell : live)
        for (i64 dy = -1; dy <= 1; ++dy)
            for (i64 dx = -1; dx <= 1; ++dx)
                if (dx != 0 || dy != 0) ++neighbours[{cell.x + dx, cell.y + dy}];
    Cells next;
    for (const auto& [cell, count] : neighbours)
        if (count == 3 || (count == 2 && live.contains(cell))) next.insert(cell);
    return next;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 side = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    Cells live = soup(rng, side);
    i64 lifetimes = 0;
    for (i64 generation = 0; generation < side; ++generation) {
        live = step(live);
        lifetimes += std::ssize(live);
    }
    i64 reach = 0, checksum = 0;
    for (const Cell& cell : live) {
        reach = std::max(reach, std::abs(cell.x) + std::abs(cell.y));
        checksum += cell.x * 1009 + cell.y * cell.y;
    }
    std::cout << "population " << live.size() << ", lifetimes " << lifetimes << "\n";
    std::cout << "reach " << reach << ", checksum " << checksum << "\n";
}
