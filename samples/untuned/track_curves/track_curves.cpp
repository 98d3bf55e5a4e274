// Builds railway curves out of functions, measures them by adaptive integration and spaces posts along them.
// Usage: track_curves SIZE SEED
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <utility>

// SplitMix64, as in Kelvin's std/random.
struct Random {
    uint64_t state;

    explicit Random(uint64_t seed) : state(seed) {}
    uint64_t bits() {
        uint64_t z = state += 0x9e3779b97f4a7c15;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return z ^ (z >> 31);
    }
    double fraction() { return double(bits() >> 11) * 0x1p-53; }
    bool chance(double probability) { return fraction() < probability; }
};

constexpr double STEP = 1e-4;
constexpr double GAUGE = 1.435;
constexpr int POSTS = 4;

struct Point { double x, y; };

// A position for each parameter from 0 to 1.
using Curve = std::function<Point(double)>;

Point mix(Point a, Point b, double t) { return {a.x + (b.x - a.x) * t, a.y + (b.y - a.y) * t}; }

double distance(Point a, Point b) { return std::sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)); }

Curve straight(Point a, Point b) {
    return [=](double t) { return mix(a, b, t); };
}

Curve bend(Point a, Point corner, Point b) {
    return [=](double t) { return mix(mix(a, corner, t), mix(corner, b, t), t); };
}

Curve eased(Curve from, Curve to) {
    return [from = std::move(from), to = std::move(to)](double t) { return mix(from(t), to(t), t * t * (3.0 - 2.0 * t)); };
}

// The result refers to `curve`, which must outlive it.
Curve beside(const Curve& curve, double offset) {
    return [&curve, offset](double t) {
        Point here = curve(t), ahead = curve(t + STEP);
        double k = offset / distance(here, ahead);
        return Point{here.x - (ahead.y - here.y) * k, here.y + (ahead.x - here.x) * k};
    };
}

Curve random_curve(Random& rng, Point a, Point b, int depth) {
    if (depth > 0 && rng.chance(0.6)) {
        Curve from = random_curve(rng, a, b, depth - 1);
        return eased(std::move(from), random_curve(rng, a, b, depth - 1));
    }
    if (rng.chance(0.3)) return straight(a, b);
    Point corner = mix(a, b, 0.3 + 0.4 * rng.fraction());
    return bend(a, {corner.x, corner.y + 300.0 * (rng.fraction() - 0.5)}, b);
}

// Simpson's rule, halving the interval until the halves agree with the whole.
template <class F>
double refine(const F& f, double a, double b, double fa, double fm, double fb, double tolerance, int depth) {
    double m = (a + b) / 2.0;
    double fl = f((a + m) / 2.0), fr = f((m + b) / 2.0);
    double whole = (b - a) / 6.0 * (fa + 4.0 * fm + fb);
    double halves = (b - a) / 12.0 * (fa + 4.0 * fl + 2.0 * fm + 4.0 * fr + fb);
    if (depth == 0 || std::abs(halves - whole) < 15.0 * tolerance) return halves;
    return refine(f, a, m, fa, fl, fm, tolerance / 2.0, depth - 1) + refine(f, m, b, fm, fr, fb, tolerance / 2.0, depth - 1);
}

template <class F>
double integrate(const F& f, double a, double b) {
    return refine(f, a, b, f(a), f((a + b) / 2.0), f(b), 1e-4, 12);
}

double length(const Curve& curve, double until) {
    return integrate([&](double t) { return distance(curve(t - STEP), curve(t + STEP)) / (2.0 * STEP); }, 0.0, until);
}

// The secant method.
template <class F>
double solve(const F& f, double guess) {
    double x0 = guess, x1 = guess + 0.01;
    double y0 = f(x0);
    for (int i = 0; i < 20; i++) {
        double y1 = f(x1);
        if (std::abs(y1) < 0.005 || y1 == y0) break;
        double next = x1 - y1 * (x1 - x0) / (y1 - y0);
        x0 = x1;
        x1 = next;
        y0 = y1;
    }
    return x1;
}

// How many straight pieces it takes to draw a part of the curve.
int64_t pieces(const Curve& curve, double from, double to) {
    double middle = (from + to) / 2.0;
    if (to - from < 0.3 && distance(curve(middle), mix(curve(from), curve(to), 0.5)) < 0.05) return 1;
    return pieces(curve, from, middle) + pieces(curve, middle, to);
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    int64_t size = std::atoll(argv[1]);
    Random rng(std::atoll(argv[2]));
    double rail = 0.0;
    int64_t drawn = 0, checksum = 0;
    for (int64_t i = 0; i < size; i++) {
        Point end{400.0 + 600.0 * rng.fraction(), 400.0 * (rng.fraction() - 0.5)};
        Curve centre = random_curve(rng, {0.0, 0.0}, end, 3);
        rail += length(beside(centre, GAUGE / 2.0), 1.0) + length(beside(centre, -GAUGE / 2.0), 1.0);
        drawn += pieces(centre, 0.0, 1.0);
        double total = length(centre, 1.0);
        Curve verge = beside(centre, 3.0);
        for (int post = 1; post <= POSTS; post++) {
            double share = double(post) / double(POSTS + 1);
            Point spot = verge(solve([&](double t) { return length(centre, t) - share * total; }, share));
            checksum = (checksum * 31 + int64_t(spot.x * 10.0) + int64_t(std::abs(spot.y) * 10.0)) % 1'000'000'007;
        }
    }
    std::cout << "rail " << int64_t(rail) << " m\npieces " << drawn << "\nchecksum " << checksum << "\n";
}
