// The C++ twin of compress.kel.
//
// Usage: compress [bytes] [rounds] [seed]

#include <algorithm>
#include <vector>

#include "../support.hpp"

namespace {

constexpr int64_t WINDOW = 32768;
constexpr int64_t BUCKETS = 8192;
constexpr int64_t MIN_MATCH = 4;
constexpr int64_t MAX_MATCH = 255;
constexpr int MAX_TRIES = 8;

using Bytes = std::vector<uint8_t>;

Bytes random_text(Rng& rng, size_t length) {
    std::vector<Bytes> words(500);
    for (Bytes& word : words) {
        word.resize(2 + rng.below(7));
        for (uint8_t& letter : word) letter = 'a' + rng.below(26);
    }
    Bytes text;
    while (text.size() < length) {
        const Bytes& word = words[rng.below(1 + rng.below(500))];
        text.insert(text.end(), word.begin(), word.end());
        text.push_back(' ');
    }
    return text;
}

int64_t bucket(const Bytes& text, int64_t at) {
    uint64_t word = text[at] | text[at + 1] << 8 | text[at + 2] << 16 | uint64_t(text[at + 3]) << 24;
    return word * 2654435761u >> 16 & (BUCKETS - 1);
}

// A byte stands for itself, but for 0, which is followed by a length and two bytes of distance.
Bytes compress(const Bytes& text) {
    std::vector<int64_t> newest(BUCKETS, -1), older(WINDOW, -1);
    Bytes packed;
    int64_t size = text.size();
    for (int64_t at = 0; at < size;) {
        int64_t longest = 0, distance = 0;
        if (at + MIN_MATCH <= size) {
            int64_t key = bucket(text, at), limit = std::min(MAX_MATCH, size - at), candidate = newest[key];
            for (int tries = 0; tries < MAX_TRIES && candidate >= 0 && at - candidate < WINDOW; tries++) {
                int64_t length = 0;
                while (length < limit && text[candidate + length] == text[at + length]) length++;
                if (length > longest) longest = length, distance = at - candidate;
                candidate = older[candidate & (WINDOW - 1)];
            }
            older[at & (WINDOW - 1)] = newest[key];
            newest[key] = at;
        }
        if (longest < MIN_MATCH) {
            packed.push_back(text[at++]);
        } else {
            packed.push_back(0);
            packed.push_back(longest);
            packed.push_back(distance >> 8);
            packed.push_back(distance);
            at += longest;
        }
    }
    return packed;
}

Bytes expand(const Bytes& packed) {
    Bytes text;
    for (size_t at = 0; at < packed.size();) {
        if (packed[at] != 0) {
            text.push_back(packed[at++]);
        } else {
            size_t distance = packed[at + 2] << 8 | packed[at + 3];
            for (int left = packed[at + 1]; left > 0; left--) text.push_back(text[text.size() - distance]);
            at += 4;
        }
    }
    return text;
}

}  // namespace

int main(int argc, char** argv) {
    int64_t bytes = int_arg(argc, argv, 0, 10000), rounds = int_arg(argc, argv, 1, 1);
    Rng rng{uint64_t(int_arg(argc, argv, 2, 1))};
    int64_t total = 0, checksum = 0;
    for (int64_t round = 0; round < rounds; round++) {
        Bytes packed = compress(random_text(rng, bytes));
        total += packed.size();
        for (uint8_t letter : expand(packed)) checksum = mix(checksum, letter);
    }
    std::printf("packed %" PRId64 ", checksum %" PRId64 "\n", total, checksum);
}
