// The C++ twin of shortest_paths.kel.
//
// Usage: shortest_paths [nodes] [searches] [seed]

#include <optional>
#include <utility>
#include <vector>

#include "../support.hpp"

namespace {

constexpr int EDGES_PER_NODE = 6;
constexpr int64_t UNREACHED = int64_t{1} << 60;

using Pair = std::pair<int64_t, int64_t>;

// Entries are (distance, node), nearest first.
struct Heap {
    std::vector<Pair> entries;

    void push(Pair entry) {
        size_t at = entries.size();
        entries.push_back(entry);
        while (at > 0 && entry.first < entries[(at - 1) / 2].first) {
            entries[at] = entries[(at - 1) / 2];
            at = (at - 1) / 2;
        }
        entries[at] = entry;
    }

    std::optional<Pair> pop() {
        if (entries.empty()) return std::nullopt;
        Pair nearest = entries[0], last = entries.back();
        entries.pop_back();
        size_t at = 0;
        while (2 * at + 1 < entries.size()) {
            size_t child = 2 * at + 1;
            if (child + 1 < entries.size() && entries[child + 1].first < entries[child].first) child++;
            if (last.first <= entries[child].first) break;
            entries[at] = entries[child];
            at = child;
        }
        if (at < entries.size()) entries[at] = last;
        return nearest;
    }
};

// Each node's edges are (target, length).
std::vector<int64_t> distances(const std::vector<std::vector<Pair>>& graph, int64_t start) {
    std::vector<int64_t> best(graph.size(), UNREACHED);
    Heap heap{{{0, start}}};
    best[start] = 0;
    while (auto entry = heap.pop()) {
        auto [distance, node] = *entry;
        if (distance > best[node]) continue;
        for (auto [target, length] : graph[node]) {
            if (distance + length < best[target]) {
                best[target] = distance + length;
                heap.push({distance + length, target});
            }
        }
    }
    return best;
}

}  // namespace

int main(int argc, char** argv) {
    int64_t nodes = int_arg(argc, argv, 0, 1000), searches = int_arg(argc, argv, 1, 10);
    Rng rng{uint64_t(int_arg(argc, argv, 2, 1))};
    std::vector<std::vector<Pair>> graph(nodes, std::vector<Pair>(EDGES_PER_NODE));
    for (auto& edges : graph) {
        for (Pair& edge : edges) edge = {rng.below(nodes), 1 + rng.below(1000)};
    }
    int64_t checksum = 0;
    for (int64_t search = 0; search < searches; search++) {
        for (int64_t distance : distances(graph, rng.below(nodes))) checksum = mix(checksum, distance);
    }
    std::printf("checksum %" PRId64 "\n", checksum);
}
