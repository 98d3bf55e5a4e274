// Finds the sag of cables of given lengths by bisection over an adaptive integral of their arc length.
// Usage: cable_sag SIZE SEED

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

constexpr double TOLERANCE = 1e-7;

using Curve = std::function<double(double)>;

struct Sample { double x, y; };

template <class F> Sample sample(const F& f, double x) { return {x, f(x)}; }

double simpson(Sample a, Sample mid, Sample b) { return (b.x - a.x) / 6.0 * (a.y + 4.0 * mid.y + b.y); }

struct Integrator {
    int64_t panels = 0;

    template <class F> double refine(const F& f, Sample a, Sample mid, Sample b, double tolerance, int64_t depth) {
        Sample p = sample(f, (a.x + mid.x) / 2.0);
        Sample q = sample(f, (mid.x + b.x) / 2.0);
        double halves = simpson(a, p, mid) + simpson(mid, q, b);
        double error = halves - simpson(a, mid, b);
        if (depth == 0 || std::abs(error) <= 15.0 * tolerance) {
            panels++;
            return halves + error / 15.0;
        }
        double left = refine(f, a, p, mid, tolerance / 2.0, depth - 1);
        return left + refine(f, mid, q, b, tolerance / 2.0, depth - 1);
    }

    template <class F> double integrate(const F& f, double from, double to) {
        return refine(f, sample(f, from), sample(f, (from + to) / 2.0), sample(f, to), TOLERANCE, 20);
    }

    double arc_length(const Curve& slope, double span) {
        auto stretch = [&](double x) {
            double s = slope(x);
            return std::sqrt(1.0 + s * s);
        };
        return integrate(stretch, 0.0, span);
    }
};

// The function must rise through zero between the bounds.
template <class F> double bisect(const F& f, double low, double high) {
    double mid = (low + high) / 2.0;
    if (high - low < 1e-4) return mid;
    return f(mid) < 0.0 ? bisect(f, mid, high) : bisect(f, low, mid);
}

// An even load gives a parabola. Ice that thickens towards one end gives a cubic.
Curve slope_of(double span, double rise, double sag, bool iced) {
    if (iced) {
        return [=](double x) {
            double t = x / span;
            return (rise + 2.6 * sag * (3.0 * t * t - 1.0)) / span;
        };
    }
    return [=](double x) { return (rise + 4.0 * sag * (2.0 * x / span - 1.0)) / span; };
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    Integrator integrator;
    double deepest = 0;
    uint64_t checksum = 0;
    for (int64_t i = 0; i < size; i++) {
        double span = double(60 + rng.below(400));
        double rise = double(rng.below(60) - 30);
        double length = std::sqrt(span * span + rise * rise) * (1.01 + double(rng.below(100)) * 0.001);
        bool iced = rng.below(3) == 0;
        auto excess = [&](double sag) { return integrator.arc_length(slope_of(span, rise, sag, iced), span) - length; };
        double sag = bisect(excess, 0.0, span);
        deepest = std::max(deepest, sag);
        checksum = checksum * 31 + int64_t(sag * 1000.0);
    }
    std::cout << "panels " << integrator.panels << "\ndeepest mm " << int64_t(deepest * 1000.0);
    std::cout << "\nchecksum " << int64_t(checksum) << "\n";
}
