// Picks the cheapest cables that join a set of sites with Kruskal's algorithm, and measures the resulting tree.
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

struct Cable { i64 a, b, cost; };

struct Groups {
    std::vector<i64> parent, size;

    explicit Groups(i64 count) : parent(count), size(count, 1) { std::iota(parent.begin(), parent.end(), i64{0}); }

    i64 find(i64 at) {
        while (parent[at] != at) {
            parent[at] = parent[parent[at]];
            at = parent[at];
        }
        return at;
    }

    bool unite(i64 a, i64 b) {
        i64 large = find(a), small = find(b);
        if (large == small) return false;
        if (size[large] < size[small]) std::swap(large, small);
        parent[small] = large;
        size[large] += size[small];
        return true;
    }
};

// Returns the site that is the most hops from `start`, and how many hops that is.
static std::pair<i64, i64> farthest(const std::vector<std::vector<i64>>& neighbours, i64 start) {
    std::vector<i64> hops(neighbours.size(), -1);
    hops[start] = 0;
    std::vector<i64> order{start};
    for (std::size_t next = 0; next < order.size(); ++next) {
        const i64 site = order[next];
        for (i64 other : neighbours[site]) {
            if (hops[other] >= 0) continue;
            hops[other] = hops[site] + 1;
            order.push_back(other);
        }
    }
    return {order.back(), hops[order.back()]};
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 sites = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    std::vector<Cable> cables;
    for (i64 a = 0; a < sites; ++a) {
        for (i64 i = 0; i < 5; ++i) {
            const i64 reach = 1 + rng.below(200);
            cables.push_back({a, (a + reach) % sites, reach * 10 + rng.below(5000)});
        }
    }
    std::stable_sort(cables.begin(), cables.end(), [](const Cable& x, const Cable& y) { return x.cost < y.cost; });
    Groups groups(sites);
    std::vector<std::vector<i64>> neighbours(sites);
    i64 laid = 0, cost = 0;
    for (const Cable& cable : cables) {
        if (!groups.unite(cable.a, cable.b)) continue;
        neighbours[cable.a].push_back(cable.b);
        neighbours[cable.b].push_back(cable.a);
        ++laid;
        cost += cable.cost;
    }
    const i64 end = farthest(neighbours, 0).first;
    std::cout << "laid " << laid << ", cost " << cost << "\n";
    std::cout << "diameter " << farthest(neighbours, end).second << "\n";
}
