// Turns scanned pages to black and white, finds their tilt and straightens them.
// Usage: page_deskew SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <vector>

constexpr int PAGES = 3;
constexpr int64_t RADIUS = 7;
// A tilt is the number of rows that a line of text drops in 256 columns.
constexpr int64_t MAX_TILT = 8;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

using Image = std::vector<uint8_t>;

// The light fades to the right, so no single threshold suits the whole page.
static Image scan(Rng& rng, int64_t side, int64_t tilt) {
    Image page(side * side);
    for (int64_t y = 0; y < side; y++) {
        for (int64_t x = 0; x < side; x++) {
            int64_t line = y - ((x * tilt) >> 8);
            int64_t noise = rng.below(64);
            bool inked = (line & 15) < 6 && x % 40 < 33 && noise < 44;
            page[y * side + x] = uint8_t(220 - 90 * x / side - (inked ? 100 : 0) + noise / 4);
        }
    }
    return page;
}

// A table of running sums gives the mean of any window in four reads.
static Image binarize(const Image& page, int64_t side) {
    const int64_t stride = side + 1;
    std::vector<int64_t> sums(stride * stride);
    for (int64_t y = 0; y < side; y++) {
        int64_t row = 0;
        for (int64_t x = 0; x < side; x++) {
            row += page[y * side + x];
            sums[(y + 1) * stride + x + 1] = sums[y * stride + x + 1] + row;
        }
    }
    Image ink(side * side);
    for (int64_t y = 0; y < side; y++) {
        int64_t top = std::max<int64_t>(y - RADIUS, 0), bottom = std::min(y + RADIUS + 1, side);
        for (int64_t x = 0; x < side; x++) {
            int64_t left = std::max<int64_t>(x - RADIUS, 0), right = std::min(x + RADIUS + 1, side);
            int64_t total = sums[bottom * stride + right] - sums[bottom * stride + left]
                - sums[top * stride + right] + sums[top * stride + left];
            int64_t count = (bottom - top) * (right - left);
            ink[y * side + x] = page[y * side + x] * count * 100 < total * 85 ? 1 : 0;
        }
    }
    return ink;
}

// At the true tilt, ink piles up in few rows, so the sum of squares peaks.
static int64_t find_tilt(const Image& ink, int64_t side) {
    const int64_t margin = side * MAX_TILT / 256 + 1;
    int64_t best = 0, best_score = -1;
    for (int64_t tilt = -MAX_TILT; tilt <= MAX_TILT; tilt++) {
        std::vector<int64_t> profile(side + 2 * margin);
        for (int64_t y = 0; y < side; y++) {
            for (int64_t x = 0; x < side; x++) profile[margin + y - ((x * tilt) >> 8)] += ink[y * side + x];
        }
        int64_t score = 0;
        for (int64_t count : profile) score += count * count;
        if (score > best_score) {
            best = tilt;
            best_score = score;
        }
    }
    return best;
}

static Image straighten(const Image& ink, int64_t side, int64_t tilt) {
    Image out(side * side);
    for (int64_t y = 0; y < side; y++) {
        for (int64_t x = 0; x < side; x++) {
            int64_t from = y + ((x * tilt) >> 8);
            if (from >= 0 && from < side) out[y * side + x] = ink[from * side + x];
        }
    }
    return out;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    uint64_t checksum = 0;
    for (int number = 1; number <= PAGES; number++) {
        const int64_t tilt = rng.below(2 * MAX_TILT + 1) - MAX_TILT;
        const Image ink = binarize(scan(rng, size, tilt), size);
        const int64_t found = find_tilt(ink, size);
        int64_t black = 0;
        for (uint8_t pixel : straighten(ink, size, found)) {
            black += pixel;
            checksum = checksum * 31 + pixel;
        }
        std::cout << "page " << number << ": tilt " << tilt << ", found " << found << ", black " << black << "\n";
    }
    std::cout << "checksum " << int64_t(checksum) << "\n";
}
