// The C++ twin of queens.kel.
//
// Usage: queens [n] [boards] [seed]

#include <vector>

#include "../support.hpp"

namespace {

struct Board {
    std::vector<int64_t> open;
    int64_t visited = 0;

    // The three sets are the squares of `row` that are attacked along a file and along each diagonal.
    int64_t solutions(size_t row, int64_t files, int64_t rising, int64_t falling) {
        if (row == open.size()) return 1;
        visited++;
        int64_t found = 0, free = open[row] & ~(files | rising | falling);
        while (free != 0) {
            int64_t square = free & -free;
            free ^= square;
            found += solutions(row + 1, files | square, (rising | square) << 1, (falling | square) >> 1);
        }
        return found;
    }
};

}  // namespace

int main(int argc, char** argv) {
    int64_t n = int_arg(argc, argv, 0, 8), boards = int_arg(argc, argv, 1, 1);
    Rng rng{uint64_t(int_arg(argc, argv, 2, 1))};
    int64_t checksum = 0;
    for (int64_t count = 0; count < boards; count++) {
        Board board{std::vector<int64_t>(n, (int64_t{1} << n) - 1)};
        for (int blocked = 0; blocked < 2; blocked++) {
            int64_t row = rng.below(n);
            board.open[row] &= ~(int64_t{1} << rng.below(n));
        }
        checksum = mix(checksum, board.solutions(0, 0, 0, 0));
        checksum = mix(checksum, board.visited);
    }
    std::printf("checksum %" PRId64 "\n", checksum);
}
