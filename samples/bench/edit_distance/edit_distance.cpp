// The C++ twin of edit_distance.kel.
//
// Usage: edit_distance [length] [pairs] [seed]

#include <algorithm>
#include <string>
#include <vector>

#include "../support.hpp"

namespace {

std::string strand(Rng& rng, int64_t length) {
    std::string text(length, ' ');
    for (char& base : text) base = "ACGT"[rng.below(4)];
    return text;
}

int64_t edit_distance(const std::string& from, const std::string& to) {
    std::vector<int64_t> above(to.size() + 1), row(to.size() + 1);
    for (size_t j = 0; j <= to.size(); j++) above[j] = j;
    for (size_t i = 0; i < from.size(); i++) {
        row[0] = i + 1;
        for (size_t j = 0; j < to.size(); j++) {
            int64_t substitute = above[j] + (from[i] != to[j]);
            row[j + 1] = std::min(substitute, std::min(above[j + 1], row[j]) + 1);
        }
        above.swap(row);
    }
    return above[to.size()];
}

}  // namespace

int main(int argc, char** argv) {
    int64_t length = int_arg(argc, argv, 0, 100), pairs = int_arg(argc, argv, 1, 10);
    Rng rng{uint64_t(int_arg(argc, argv, 2, 1))};
    int64_t checksum = 0;
    for (int64_t pair = 0; pair < pairs; pair++) {
        std::string from = strand(rng, length);
        checksum = mix(checksum, edit_distance(from, strand(rng, length - rng.below(length / 4))));
    }
    std::printf("checksum %" PRId64 "\n", checksum);
}
