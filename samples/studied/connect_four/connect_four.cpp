// Scores random Connect Four openings with a depth-limited alpha-beta search.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

constexpr i64 COLUMNS = 7, ROWS = 6, DEPTH = 5, WIN = 10'000;
constexpr i64 ORDER[] = {3, 2, 4, 1, 5, 0, 6};

// A cell is 0 if it is empty, and otherwise the player, 1 or -1.
struct Board {
    std::array<i64, COLUMNS * ROWS> cells{};
    std::array<i64, COLUMNS> heights{};
    i64 nodes = 0;

    bool can_play(i64 column) const { return heights[column] < ROWS; }

    bool holds(i64 column, i64 row, i64 player) const {
        return column >= 0 && column < COLUMNS && row >= 0 && row < ROWS && cells[column * ROWS + row] == player;
    }

    void play(i64 column, i64 player) {
        cells[column * ROWS + heights[column]] = player;
        ++heights[column];
    }

    void undo(i64 column) {
        --heights[column];
        cells[column * ROWS + heights[column]] = 0;
    }

    i64 run(i64 column, i64 dx, i64 dy, i64 player) const {
        const i64 row = heights[column];
        i64 length = 0;
        while (holds(column + (length + 1) * dx, row + (length + 1) * dy, player)) ++length;
        return length;
    }

    i64 line(i64 column, i64 dx, i64 dy, i64 player) const {
        return 1 + run(column, dx, dy, player) + run(column, -dx, -dy, player);
    }

    // The longest line that the player would make by playing in the column.
    i64 longest(i64 column, i64 player) const {
        const i64 straight = std::max(line(column, 1, 0, player), line(column, 0, 1, player));
        return std::max(straight, std::max(line(column, 1, 1, player), line(column, 1, -1, player)));
    }

    // `score` is the position's worth so far, as the player to move sees it.
    i64 search(i64 player, i64 depth, i64 score, i64 alpha, i64 beta) {
        ++nodes;
        if (depth == 0) return score;
        i64 best = alpha;
        for (i64 column : ORDER) {
            if (!can_play(column)) continue;
            const i64 length = longest(column, player);
            if (length >= 4) return WIN + depth;
            const i64 gain = length * length + 3 - std::abs(column - 3);
            play(column, player);
            const i64 result = -search(-player, depth - 1, -(score + gain), -beta, -best);
            undo(column);
            best = std::max(best, result);
            if (best >= beta) break;
        }
        return best;
    }
};

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 openings = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    i64 nodes = 0, decided = 0, total = 0;
    for (i64 i = 0; i < openings; ++i) {
        Board board;
        i64 player = 1;
        for (i64 move = 0; move < 8; ++move) {
            const i64 column = rng.below(COLUMNS);
            if (board.can_play(column) && board.longest(column, player) < 4) {
                board.play(column, player);
                player = -player;
            }
        }
        const i64 score = board.search(player, DEPTH, 0, -2 * WIN, 2 * WIN);
        if (std::abs(score) >= WIN) ++decided;
        else total += score;
        nodes += board.nodes;
    }
    std::cout << "nodes " << nodes << "\n";
    std::cout << "decided " << decided << ", score of the rest " << total << "\n";
}
