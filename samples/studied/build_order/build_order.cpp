// Reads make-style dependency rules, orders the targets topologically, and finds the longest chain of work.
#include <algorithm>
#include <cstdint>
#include <deque>
#include <iostream>
#include <queue>
#include <string>
#include <string_view>
#include <unordered_map>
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

constexpr i64 TARGETS = 2000;
const std::string FOLDERS[] = {"core", "net", "ui/widgets", "storage", "third_party/zip"};

struct Target {
    std::string_view name;
    std::vector<Target*> users{};
    i64 unbuilt = 0, start = 0;
};

// The names point into the rules, which must outlive the graph.
struct Graph {
    std::unordered_map<std::string_view, Target*> by_name;
    std::deque<Target> targets;

    Target& target(std::string_view name) {
        Target*& slot = by_name[name];
        if (!slot) slot = &targets.emplace_back(Target{name});
        return *slot;
    }
};

static std::string path(i64 id) { return FOLDERS[id % std::ssize(FOLDERS)] + "/unit" + std::to_string(id) + ".o"; }

static std::vector<std::string> random_rules(Rng& rng, i64 count) {
    std::vector<std::string> rules;
    for (i64 id = count - 1; id > 0; --id) {
        std::string rule = path(id) + ":";
        for (i64 left = 1 + rng.below(6); left > 0; --left) {
            rule += ' ';
            rule += path(rng.below(id));
        }
        rules.push_back(std::move(rule));
    }
    return rules;
}

static std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    while (true) {
        const auto at = text.find(separator);
        parts.push_back(text.substr(0, at));
        if (at == std::string_view::npos) return parts;
        text.remove_prefix(at + 1);
    }
}

static Graph parse(const std::vector<std::string>& rules) {
    Graph graph;
    for (std::string_view rule : rules) {
        const auto colon = rule.find(": ");
        Target& target = graph.target(rule.substr(0, colon));
        for (std::string_view need : split(rule.substr(colon + 2), ' ')) {
            graph.target(need).users.push_back(&target);
            ++target.unbuilt;
        }
    }
    return graph;
}

// Returns the time at which the last target is finished, and a checksum of the order.
static std::pair<i64, i64> schedule(Graph& graph) {
    std::queue<Target*> ready;
    for (Target& target : graph.targets)
        if (target.unbuilt == 0) ready.push(&target);
    i64 last = 0, checksum = 0;
    while (!ready.empty()) {
        const Target& target = *ready.front();
        ready.pop();
        const i64 cost = target.name.starts_with("third_party/") ? 40 : std::ssize(target.name);
        const i64 finish = target.start + cost;
        last = std::max(last, finish);
        checksum = (checksum * 31 + finish) % 1'000'000'007;
        for (Target* user : target.users) {
            user->start = std::max(user->start, finish);
            if (--user->unbuilt == 0) ready.push(user);
        }
    }
    return {last, checksum};
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 count = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    i64 longest = 0, checksum = 0;
    // The targets are shared out among projects of at most TARGETS each.
    for (i64 done = 0; done < count; done += TARGETS) {
        const auto rules = random_rules(rng, std::min(TARGETS, count - done));
        Graph graph = parse(rules);
        const auto [last, order] = schedule(graph);
        longest = std::max(longest, last);
        checksum = (checksum * 31 + order) % 1'000'000'007;
    }
    std::cout << "longest chain " << longest << "\n";
    std::cout << "checksum " << checksum << "\n";
}
