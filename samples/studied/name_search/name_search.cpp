// Builds a trigram index of place names, and finds the names that contain each of many fragments.
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

using Names = std::vector<std::string>;
using Ids = std::vector<i64>;
using Index = std::unordered_map<std::string, Ids>;

const Names ONSETS = {"b", "br", "c", "d", "f", "g", "h", "k", "l", "m", "n", "p", "r", "s", "st", "t", "v", "w"};
const Names VOWELS = {"a", "e", "i", "o", "u", "ea", "ou", "y"};
const Names ENDINGS = {"", "", "", "n", "r", "ll", "m", "sk"};

static const std::string& pick(Rng& rng, const Names& parts) { return parts[rng.below(std::ssize(parts))]; }

static std::string random_name(Rng& rng) {
    std::string name;
    for (i64 left = 3 + rng.below(3); left > 0; --left) {
        name += pick(rng, ONSETS);
        name += pick(rng, VOWELS);
        name += pick(rng, ENDINGS);
    }
    return name;
}

static Index build_index(const Names& names) {
    Index index;
    for (i64 id = 0; id < std::ssize(names); ++id) {
        const std::string& name = names[id];
        for (i64 i = 0; i <= std::ssize(name) - 3; ++i) {
            Ids& ids = index[name.substr(i, 3)];
            if (ids.empty() || ids.back() != id) ids.push_back(id);
        }
    }
    return index;
}

static Ids intersect(const Ids& few, const Ids& many) {
    Ids common;
    for (i64 id : few)
        if (std::binary_search(many.begin(), many.end(), id)) common.push_back(id);
    return common;
}

static std::vector<std::string_view> search(const Index& index, const Names& names, const std::string& fragment) {
    std::vector<const Ids*> lists;
    for (i64 i = 0; i <= std::ssize(fragment) - 3; ++i) {
        const auto entry = index.find(fragment.substr(i, 3));
        if (entry == index.end()) return {};
        lists.push_back(&entry->second);
    }
    std::stable_sort(lists.begin(), lists.end(), [](const Ids* a, const Ids* b) { return a->size() < b->size(); });
    Ids candidates = *lists[0];
    for (i64 i = 1; i < std::ssize(lists); ++i) candidates = intersect(candidates, *lists[i]);
    std::vector<std::string_view> found;
    for (i64 id : candidates)
        if (names[id].find(fragment) != std::string::npos) found.push_back(names[id]);
    std::sort(found.begin(), found.end());
    return found;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 count = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    Names names(count);
    for (std::string& name : names) name = random_name(rng);
    const Index index = build_index(names);
    i64 matches = 0, checksum = 0;
    for (i64 query = 0; query < count / 8; ++query) {
        const std::string& name = pick(rng, names);
        const i64 start = rng.below(std::ssize(name) - 5);
        const auto found = search(index, names, name.substr(start, 5 + rng.below(2)));
        matches += std::ssize(found);
        for (char c : found[0]) checksum = (checksum * 31 + c) % 1'000'000'007;
    }
    std::cout << "trigrams " << index.size() << ", matches " << matches << "\n";
    std::cout << "checksum " << checksum << "\n";
}
