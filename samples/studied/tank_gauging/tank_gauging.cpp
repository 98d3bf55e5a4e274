// Finds where to mark the dipsticks of round tanks, by root finding over adaptive integration of their profiles.
// Usage: tank_gauging TANKS SEED

#include <cinttypes>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <utility>

constexpr double PI = 3.141592653589793;
constexpr int MARKS = 4;

using Curve = std::function<double(double)>;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
    double uniform(double low, double high) { return low + (high - low) * (double(below(1 << 30)) / (1 << 30)); }
};

struct Point { double x, y; };

template <class F> Point point_on(const F& f, double x) { return {x, f(x)}; }

double simpson(Point a, Point middle, Point b) { return (b.x - a.x) / 6.0 * (a.y + 4.0 * middle.y + b.y); }

// Halves the interval only where the two halves disagree with the whole.
template <class F>
double refine(const F& f, Point a, Point middle, Point b, double whole, double tolerance, int depth) {
    Point p = point_on(f, (a.x + middle.x) / 2.0);
    Point q = point_on(f, (middle.x + b.x) / 2.0);
    double left = simpson(a, p, middle);
    double right = simpson(middle, q, b);
    double error = left + right - whole;
    if (depth == 0 || std::fabs(error) <= 15.0 * tolerance) return left + right + error / 15.0;
    return refine(f, a, p, middle, left, tolerance / 2.0, depth - 1) +
           refine(f, middle, q, b, right, tolerance / 2.0, depth - 1);
}

template <class F> double integrate(const F& f, double from, double to) {
    Point a = point_on(f, from), middle = point_on(f, (from + to) / 2.0), b = point_on(f, to);
    return refine(f, a, middle, b, simpson(a, middle, b), 1e-5, 16);
}

// Bisection, since a volume only ever grows with the level.
template <class F> double solve(const F& f, double target, double low, double high) {
    double middle = (low + high) / 2.0;
    if (high - low < 1e-3) return middle;
    return f(middle) < target ? solve(f, target, middle, high) : solve(f, target, low, middle);
}

Curve tapered(double bottom, double top, double height) {
    return [=](double h) { return bottom + (top - bottom) * h / height; };
}

Curve bulging(Curve radius, double centre, double size) {
    return [=, radius = std::move(radius)](double h) {
        return radius(h) + size / (1.0 + 4.0 * (h - centre) * (h - centre));
    };
}

Curve dished(Curve radius, double depth) {
    return [=, radius = std::move(radius)](double h) {
        return h < depth ? radius(h) * std::sqrt(h / depth) : radius(h);
    };
}

Curve random_profile(Rng& rng, double height) {
    double bottom = rng.uniform(0.5, 1.5);
    Curve radius = tapered(bottom, rng.uniform(0.5, 1.5), height);
    for (int64_t n = rng.below(4); n > 0; n--) {
        double centre = rng.uniform(0.0, height);
        radius = bulging(std::move(radius), centre, rng.uniform(0.1, 0.5));
    }
    if (rng.below(2) == 0) radius = dished(std::move(radius), rng.uniform(0.2, 0.8));
    return radius;
}

int main(int argc, char** argv) {
    const int64_t tanks = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    double total = 0;
    uint64_t checksum = 0;
    for (int64_t tank = 0; tank < tanks; tank++) {
        double height = rng.uniform(2.0, 6.0);
        Curve radius = random_profile(rng, height);
        auto area = [&](double h) {
            double r = radius(h);
            return PI * r * r;
        };
        auto volume = [&](double level) { return integrate(area, 0.0, level); };
        double capacity = volume(height);
        total += capacity;
        for (int mark = 1; mark < MARKS; mark++) {
            double level = solve(volume, capacity * mark / MARKS, 0.0, height);
            checksum = checksum * 31 + int64_t(level * 1e6);
        }
    }
    std::printf("capacity %.4f\nchecksum %" PRId64 "\n", total, int64_t(checksum));
}
