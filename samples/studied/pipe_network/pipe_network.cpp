// Finds the greatest flow through layered networks of water pipes by Dinic's method, and the pipes that limit it.
// Usage: pipe_network WIDTH SEED

#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <queue>
#include <vector>

constexpr int NETWORKS = 4, LAYERS = 10;
constexpr int64_t UNLIMITED = int64_t(1) << 40;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

// `back` is where the opposite pipe stands in the list of junction `to`.
struct Pipe { int to, back; int64_t room; };

struct Network {
    std::vector<std::vector<Pipe>> pipes;
    std::vector<int> level, cursor;

    explicit Network(int junctions) : pipes(junctions), level(junctions), cursor(junctions) {}

    void connect(int from, int to, int64_t capacity) {
        pipes[from].push_back({to, int(pipes[to].size()), capacity});
        pipes[to].push_back({from, int(pipes[from].size()) - 1, 0});
    }

    void find_levels(int source) {
        std::fill(level.begin(), level.end(), -1);
        std::fill(cursor.begin(), cursor.end(), 0);
        std::queue<int> frontier;
        level[source] = 0;
        frontier.push(source);
        while (!frontier.empty()) {
            int at = frontier.front();
            frontier.pop();
            for (const Pipe& pipe : pipes[at]) {
                if (pipe.room > 0 && level[pipe.to] < 0) {
                    level[pipe.to] = level[at] + 1;
                    frontier.push(pipe.to);
                }
            }
        }
    }

    // The cursor skips the pipes that have already proved to be dead ends in this round.
    int64_t augment(int at, int sink, int64_t limit) {
        if (at == sink) return limit;
        for (int& i = cursor[at]; i < int(pipes[at].size()); i++) {
            Pipe& pipe = pipes[at][i];
            if (pipe.room > 0 && level[pipe.to] == level[at] + 1) {
                if (int64_t sent = augment(pipe.to, sink, std::min(limit, pipe.room))) {
                    pipe.room -= sent;
                    pipes[pipe.to][pipe.back].room += sent;
                    return sent;
                }
            }
        }
        return 0;
    }

    int64_t max_flow(int source, int sink) {
        int64_t total = 0;
        while (true) {
            find_levels(source);
            if (level[sink] < 0) return total;
            while (int64_t sent = augment(source, sink, UNLIMITED)) total += sent;
        }
    }
};

int main(int argc, char** argv) {
    const int64_t width = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    const int source = LAYERS * width, sink = source + 1;
    int64_t flow = 0;
    uint64_t checksum = 0;
    for (int n = 0; n < NETWORKS; n++) {
        Network network(sink + 1);
        for (int i = 0; i < width; i++) {
            network.connect(source, i, UNLIMITED);
            network.connect((LAYERS - 1) * width + i, sink, UNLIMITED);
        }
        for (int from = 0; from < (LAYERS - 1) * width; from++) {
            int next_layer = (from / width + 1) * width;
            for (int i = 0; i < 3; i++) {
                int to = next_layer + rng.below(width);
                network.connect(from, to, 1 + rng.below(100));
            }
        }
        flow += network.max_flow(source, sink);
        // The bottleneck lies between what the source can still reach and what it cannot.
        for (int from = 0; from < source; from++) {
            if (network.level[from] < 0) continue;
            for (const Pipe& pipe : network.pipes[from])
                if (network.level[pipe.to] < 0) checksum = checksum * 31 + from + pipe.to;
        }
    }
    std::printf("flow %" PRId64 "\nchecksum %" PRId64 "\n", flow, int64_t(checksum));
}
