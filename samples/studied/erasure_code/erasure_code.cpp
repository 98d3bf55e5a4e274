// Spreads data over disks with Reed-Solomon parity, loses some disks, and rebuilds them from those that are left.
// Usage: erasure_code BYTES SEED

#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

constexpr int DATA = 8, PARITY = 3, STRIPES = 6;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

// The field of 256 elements. The powers are listed twice, so a sum of logarithms needs no remainder.
struct Field {
    std::array<uint8_t, 510> powers{};
    std::array<int, 256> logs{};

    Field() {
        int x = 1;
        for (int i = 0; i < 255; i++) {
            powers[i] = powers[i + 255] = x;
            logs[x] = i;
            x <<= 1;
            if (x >= 256) x ^= 0x11d;
        }
    }

    uint8_t multiply(uint8_t a, uint8_t b) const {
        if (a == 0 || b == 0) return 0;
        return powers[logs[a] + logs[b]];
    }

    uint8_t divide(uint8_t a, uint8_t b) const { return multiply(a, powers[255 - logs[b]]); }
};

using Disk = std::vector<uint8_t>;

// Disk d holds the values at d of polynomials, one for each offset, so any DATA disks settle all the others.
Disk interpolate(const Field& field, const std::vector<Disk>& disks, std::span<const int> known, int wanted) {
    Disk result(disks[known[0]].size());
    for (int d : known) {
        uint8_t weight = 1;
        for (int other : known)
            if (other != d) weight = field.multiply(weight, field.divide(wanted ^ other, d ^ other));
        std::span<const uint8_t> disk = disks[d];
        for (size_t i = 0; i < result.size(); i++) result[i] ^= field.multiply(weight, disk[i]);
    }
    return result;
}

std::vector<int> shuffled_disks(Rng& rng) {
    std::vector<int> order(DATA + PARITY);
    std::iota(order.begin(), order.end(), 0);
    for (size_t i = order.size() - 1; i > 0; i--) std::swap(order[i], order[rng.below(i + 1)]);
    return order;
}

int main(int argc, char** argv) {
    const int64_t bytes = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    const Field field;
    std::vector<int> data_disks(DATA);
    std::iota(data_disks.begin(), data_disks.end(), 0);
    int64_t recovered = 0;
    uint64_t checksum = 0;
    for (int stripe = 0; stripe < STRIPES; stripe++) {
        std::vector<Disk> disks;
        for (int d = 0; d < DATA; d++)
            for (uint8_t& b : disks.emplace_back(bytes)) b = rng.below(256);
        for (int d = DATA; d < DATA + PARITY; d++) disks.push_back(interpolate(field, disks, data_disks, d));
        std::vector<int> order = shuffled_disks(rng);
        auto survivors = std::span(order).first(DATA);
        for (int lost : std::span(order).subspan(DATA)) {
            Disk rebuilt = interpolate(field, disks, survivors, lost);
            for (int64_t i = 0; i < bytes; i++) {
                if (rebuilt[i] == disks[lost][i]) recovered++;
                checksum = checksum * 31 + rebuilt[i];
            }
        }
    }
    std::printf("recovered %" PRId64 " of %" PRId64 "\n", recovered, STRIPES * PARITY * bytes);
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
