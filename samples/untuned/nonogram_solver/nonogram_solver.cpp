// Makes nonogram puzzles and grades each by how far reasoning on single rows and columns gets.
// Usage: nonogram_solver SIZE SEED
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <vector>

constexpr char UNKNOWN = '?';
constexpr char FILLED = '#';
constexpr char BLANK = '.';

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

using Cells = std::vector<char>;
using Flags = std::vector<uint8_t>;

// A row or a column of the grid.
struct Line {
    int64_t start, stride;
    std::vector<int64_t> clue;
    bool dirty;
};

Cells read_line_of(const Cells& grid, const Line& line, int64_t side) {
    Cells cells(side, BLANK);
    for (int64_t i = 0; i < side; i++) cells[i] = grid[line.start + i * line.stride];
    return cells;
}

std::vector<int64_t> runs_of(const Cells& cells) {
    std::vector<int64_t> runs;
    int64_t length = 0;
    for (char cell : cells) {
        if (cell == FILLED) {
            length++;
        } else if (length > 0) {
            runs.push_back(length);
            length = 0;
        }
    }
    if (length > 0) runs.push_back(length);
    return runs;
}

// Whether a run can start here, with a blank or the edge after it.
bool run_fits(const Cells& cells, int64_t at, int64_t length) {
    if (at + length > std::ssize(cells)) return false;
    for (int64_t i = at; i < at + length; i++)
        if (cells[i] == BLANK) return false;
    return at + length == std::ssize(cells) || cells[at + length] != FILLED;
}

// Settles each cell that is the same in every placing of the clue.
void deduce(Cells& cells, const std::vector<int64_t>& clue) {
    int64_t n = cells.size(), runs = clue.size();
    // finishes[r][i]: the runs from r on can be placed in the cells from i on.
    std::vector<Flags> finishes(runs + 1, Flags(n + 1));
    finishes[runs][n] = true;
    for (int64_t r = runs; r >= 0; r--) {
        for (int64_t i = n - 1; i >= 0; i--) {
            finishes[r][i] = (cells[i] != FILLED && finishes[r][i + 1]) ||
                             (r < runs && run_fits(cells, i, clue[r]) && finishes[r + 1][std::min(n, i + clue[r] + 1)]);
        }
    }
    std::vector<Flags> reached(runs + 1, Flags(n + 1));
    Flags may_fill(n), may_blank(n + 1);
    reached[0][0] = true;
    for (int64_t r = 0; r <= runs; r++) {
        for (int64_t i = 0; i < n; i++) {
            if (!reached[r][i]) continue;
            if (cells[i] != FILLED && finishes[r][i + 1]) {
                may_blank[i] = true;
                reached[r][i + 1] = true;
            }
            if (r == runs || !run_fits(cells, i, clue[r])) continue;
            int64_t end = i + clue[r];
            if (finishes[r + 1][std::min(n, end + 1)]) {
                for (int64_t j = i; j < end; j++) may_fill[j] = true;
                may_blank[end] = true;
                reached[r + 1][std::min(n, end + 1)] = true;
            }
        }
    }
    for (int64_t i = 0; i < n; i++)
        if (may_fill[i] != may_blank[i]) cells[i] = may_fill[i] ? FILLED : BLANK;
}

// The lines are the rows and then the columns. Returns the number of passes.
int64_t solve(Cells& grid, std::vector<Line>& lines, int64_t side) {
    int64_t passes = 0;
    bool changed = true;
    while (changed) {
        changed = false;
        passes++;
        for (int64_t index = 0; index < std::ssize(lines); index++) {
            Line& line = lines[index];
            if (!line.dirty) continue;
            line.dirty = false;
            Cells cells = read_line_of(grid, line, side);
            deduce(cells, line.clue);
            for (int64_t i = 0; i < side; i++) {
                int64_t at = line.start + i * line.stride;
                if (grid[at] == cells[i]) continue;
                grid[at] = cells[i];
                lines[index < side ? side + i : i].dirty = true;
                changed = true;
            }
        }
    }
    return passes;
}

int main(int, char** argv) {
    int64_t puzzles = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    int64_t solved = 0, passes = 0, checksum = 0;
    for (int64_t puzzle = 0; puzzle < puzzles; puzzle++) {
        int64_t side = 15 + 5 * rng.below(4);
        int64_t density = 52 + rng.below(18);
        Cells picture(side * side);
        for (char& cell : picture) cell = rng.below(100) < density ? FILLED : BLANK;
        std::vector<Line> lines;
        for (int64_t y = 0; y < side; y++) lines.push_back({y * side, 1, {}, true});
        for (int64_t x = 0; x < side; x++) lines.push_back({x, side, {}, true});
        for (Line& line : lines) line.clue = runs_of(read_line_of(picture, line, side));
        Cells grid(side * side, UNKNOWN);
        passes += solve(grid, lines, side);
        int64_t open = 0;
        for (size_t i = 0; i < grid.size(); i++) {
            if (grid[i] == UNKNOWN) open++;
            else assert(grid[i] == picture[i]);
            checksum = (checksum * 33 + grid[i]) & 0xffffffff;
        }
        if (open == 0) solved++;
    }
    std::cout << "solved " << solved << " of " << puzzles << " in " << passes << " passes\nchecksum " << checksum << "\n";
}
