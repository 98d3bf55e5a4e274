// Solves the damped wave equation on a grid of uneven depth with a five-point stencil, while drops fall on it.
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

constexpr double DAMPING = 0.999;

struct Tank {
    i64 side;
    std::vector<double> speed, previous, current;

    Tank(i64 side, Rng& rng) : side(side), previous(side * side), current(side * side) {
        for (i64 y = 0; y < side; ++y)
            for (i64 x = 0; x < side; ++x)
                speed.push_back(0.1 + 0.25 * double(y) / double(side) + double(rng.below(50)) / 1000.0);
    }

    void drip(i64 x, i64 y) {
        for (i64 dy = -2; dy <= 2; ++dy)
            for (i64 dx = -2; dx <= 2; ++dx) current[(y + dy) * side + x + dx] += 1.0 / double(1 + dx * dx + dy * dy);
    }

    // The new heights overwrite the oldest ones. The border stays at zero.
    void step() {
        const auto& now = current;
        auto& next = previous;
        for (i64 y = 1; y < side - 1; ++y) {
            for (i64 x = 1; x < side - 1; ++x) {
                const i64 i = y * side + x;
                const double curve = now[i - 1] + now[i + 1] + now[i - side] + now[i + side] - 4.0 * now[i];
                next[i] = (2.0 * now[i] - next[i] + speed[i] * curve) * DAMPING;
            }
        }
        previous.swap(current);
    }

    double energy() const {
        double total = 0.0;
        for (double height : current) total += height * height;
        return total;
    }
};

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 side = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    Tank tank(side, rng);
    double peak = 0.0;
    for (i64 step = 0; step < side * 16; ++step) {
        if (step % 25 == 0) {
            const i64 x = 3 + rng.below(side - 6);
            const i64 y = 3 + rng.below(side - 6);
            tank.drip(x, y);
        }
        tank.step();
        if (step % 50 == 0) peak = std::max(peak, tank.energy());
    }
    std::cout << "energy " << i64(tank.energy() * 1000.0) << ", peak " << i64(peak * 1000.0) << "\n";
    std::cout << "centre " << i64(tank.current[side / 2 * side + side / 2] * 1e6) << "\n";
}
