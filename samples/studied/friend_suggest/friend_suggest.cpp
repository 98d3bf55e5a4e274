// Grows a social graph and suggests new friends to each member by the friends that they share.
// Usage: friend_suggest SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <unordered_map>
#include <unordered_set>
#include <vector>

constexpr int64_t TOWNS = 40;
constexpr int INVITES = 6;
constexpr size_t SHOWN = 5;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Member {
    int64_t town;
    std::vector<int64_t> friends;
};

struct Suggestion { int64_t member, score; };

// Most people meet through a friend, which gives the graph its clusters.
static std::vector<Member> grow(Rng& rng, int64_t size) {
    std::vector<Member> members;
    for (int64_t id = 0; id < size; id++) {
        members.push_back({rng.below(TOWNS), {}});
        Member& member = members.back();
        if (id == 0) continue;
        std::unordered_set<int64_t> known{id};
        for (int invite = 0; invite < INVITES; invite++) {
            int64_t other = rng.below(id);
            if (!member.friends.empty() && rng.below(10) < 6) {
                const Member& host = members[member.friends[rng.below(member.friends.size())]];
                other = host.friends[rng.below(host.friends.size())];
            }
            if (known.insert(other).second) {
                member.friends.push_back(other);
                members[other].friends.push_back(id);
            }
        }
    }
    return members;
}

static std::vector<Suggestion> suggest(const std::vector<Member>& members, int64_t id) {
    const Member& member = members[id];
    std::unordered_map<int64_t, int64_t> shared;
    for (int64_t pal : member.friends) {
        for (int64_t other : members[pal].friends) shared[other]++;
    }
    shared.erase(id);
    for (int64_t pal : member.friends) shared.erase(pal);

    // One shared friend is weak evidence, unless the two are neighbours.
    std::vector<Suggestion> found;
    for (auto [other, count] : shared) {
        int64_t score = 2 * count + (members[other].town == member.town ? 3 : 0);
        if (score >= 4) found.push_back({other, score});
    }
    std::stable_sort(found.begin(), found.end(), [](const Suggestion& a, const Suggestion& b) {
        return a.score != b.score ? a.score > b.score : a.member < b.member;
    });
    found.resize(std::min(found.size(), SHOWN));
    return found;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    const auto members = grow(rng, size);
    int64_t links = 0, shown = 0, best = 0;
    uint64_t checksum = 0;
    for (int64_t id = 0; id < size; id++) {
        links += std::ssize(members[id].friends);
        for (const Suggestion& suggestion : suggest(members, id)) {
            shown++;
            best = std::max(best, suggestion.score);
            checksum = checksum * 31 + uint64_t(suggestion.member * suggestion.score);
        }
    }
    std::cout << "members " << size << ", friendships " << links / 2 << "\n";
    std::cout << "suggestions " << shown << ", best score " << best << "\n";
    std::cout << "checksum " << int64_t(checksum) << "\n";
}
