// Grows random L-system plants with a recursive generator, and draws them with a turtle on a small canvas.
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../generator.hpp"

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

constexpr i64 SIZE = 128, DEPTH = 5;
constexpr std::pair<i64, i64> HEADINGS[] = {{0, 1}, {1, 1}, {1, 0}, {1, -1}, {0, -1}, {-1, -1}, {-1, 0}, {-1, 1}};
constexpr std::string_view SHOOTS[] = {"F[+X][-X]FX", "F[+X]F[-X]+X", "F-[[X]+X]+F[+FX]-X"};

struct Turtle { i64 x, y, heading; };

static Task<char> expand(std::string_view symbols, i64 depth, Rng& rng) {
    for (char symbol : symbols) {
        if (depth > 0 && symbol == 'X') {
            co_await expand(SHOOTS[rng.below(std::ssize(SHOOTS))], depth - 1, rng);
        } else if (depth > 0 && symbol == 'F') {
            co_await expand("FF", depth - 1, rng);
        } else {
            co_yield symbol;
        }
    }
}

// Yields each cell that the turtle steps on.
static Generator<std::pair<i64, i64>> trace(Task<char> commands, i64 root) {
    Turtle turtle{root, 0, 0};
    std::vector<Turtle> saved;
    for (char command : commands) {
        switch (command) {
        case 'F': {
            const auto [dx, dy] = HEADINGS[turtle.heading];
            turtle.x += dx;
            turtle.y += dy;
            co_yield {turtle.x, turtle.y};
            break;
        }
        case '+': turtle.heading = (turtle.heading + 1) % 8; break;
        case '-': turtle.heading = (turtle.heading + 7) % 8; break;
        case '[': saved.push_back(turtle); break;
        case ']':
            turtle = saved.back();
            saved.pop_back();
            break;
        default: break;
        }
    }
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 plants = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    std::vector<i64> canvas(SIZE * SIZE);
    i64 outside = 0;
    for (i64 i = 0; i < plants; ++i) {
        const i64 root = rng.below(SIZE);
        for (auto [x, y] : trace(expand("X", DEPTH, rng), root)) {
            if (x >= 0 && x < SIZE && y >= 0 && y < SIZE) ++canvas[y * SIZE + x];
            else ++outside;
        }
    }
    i64 painted = 0, checksum = 0;
    for (i64 ink : canvas) {
        if (ink > 0) ++painted;
        checksum = (checksum * 31 + ink) % 1'000'000'007;
    }
    std::cout << "painted " << painted << ", outside " << outside << "\n";
    std::cout << "checksum " << checksum << "\n";
}
