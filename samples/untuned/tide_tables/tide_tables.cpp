// Fits tidal harmonics to each harbour's hourly readings by least squares, and predicts the next high waters.
// Usage: tide_tables SIZE SEED
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

// Degrees an hour of the constituents M2, S2, N2, K1, O1, Q1, M4, MS4 and M6.
constexpr std::array SPEEDS = {28.9841042, 30.0, 28.4397295, 15.0410686, 13.9430356, 13.3986609, 57.9682084, 58.9841042, 86.9523127};
constexpr int64_t TERMS = 1 + 2 * SPEEDS.size();
constexpr double RADIANS = 3.141592653589793 / 180.0;
constexpr double MISSING = -99.0;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

using Vector = std::vector<double>;

// The value of each term at one time: 1, then a cosine and a sine for each constituent.
struct Phases {
    Vector terms{1.0};
    std::vector<std::pair<double, double>> turns;

    explicit Phases(double step_hours) {
        for (double speed : SPEEDS) {
            double angle = speed * RADIANS * step_hours;
            terms.insert(terms.end(), {1.0, 0.0});
            turns.emplace_back(std::cos(angle), std::sin(angle));
        }
    }

    void advance() {
        for (size_t k = 0; k < turns.size(); k++) {
            auto [c, s] = turns[k];
            double x = terms[2 * k + 1], y = terms[2 * k + 2];
            terms[2 * k + 1] = x * c - y * s;
            terms[2 * k + 2] = x * s + y * c;
        }
    }
};

double dot(const Vector& a, const Vector& b, int64_t count) {
    double sum = 0.0;
    for (int64_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

Vector observe(Rng& rng, int64_t hours) {
    Vector truth{3.0};
    for (int64_t i = 1; i < TERMS; i++) truth.push_back(double(rng.below(2001) - 1000) / double(400 * i));
    Phases phases(1.0);
    Vector levels;
    double surge = 0.0;
    for (int64_t hour = 0; hour < hours; hour++) {
        surge = 0.95 * surge + double(rng.below(201) - 100) * 0.0004;
        levels.push_back(rng.below(40) == 0 ? MISSING : dot(truth, phases.terms, TERMS) + surge);
        phases.advance();
    }
    return levels;
}

// Solves a symmetric system by Cholesky's method. Only the lower triangle is used, and it is overwritten.
Vector solve(std::vector<Vector>& matrix, const Vector& right) {
    int64_t n = right.size();
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j <= i; j++) {
            double rest = matrix[i][j] - dot(matrix[i], matrix[j], j);
            matrix[i][j] = i == j ? std::sqrt(rest) : rest / matrix[j][j];
        }
    }
    Vector x(n);
    for (int64_t i = 0; i < n; i++) x[i] = (right[i] - dot(matrix[i], x, i)) / matrix[i][i];
    for (int64_t i = n - 1; i >= 0; i--) {
        for (int64_t j = i + 1; j < n; j++) x[i] -= matrix[j][i] * x[j];
        x[i] /= matrix[i][i];
    }
    return x;
}

Vector fit(const Vector& levels) {
    std::vector<Vector> normal(TERMS, Vector(TERMS));
    Vector right(TERMS);
    Phases phases(1.0);
    for (double level : levels) {
        if (level != MISSING) {
            for (int64_t i = 0; i < TERMS; i++) {
                right[i] += phases.terms[i] * level;
                for (int64_t j = 0; j <= i; j++) normal[i][j] += phases.terms[i] * phases.terms[j];
            }
        }
        phases.advance();
    }
    return solve(normal, right);
}

// The minute and height of each high water in the fortnight after the readings.
std::vector<std::pair<int64_t, double>> high_waters(const Vector& weights, int64_t hours) {
    Phases phases(0.2);
    for (size_t k = 0; k < SPEEDS.size(); k++) {
        double angle = SPEEDS[k] * RADIANS * double(hours);
        phases.terms[2 * k + 1] = std::cos(angle);
        phases.terms[2 * k + 2] = std::sin(angle);
    }
    Vector curve(14 * 24 * 5);
    for (double& level : curve) {
        level = dot(weights, phases.terms, TERMS);
        phases.advance();
    }
    std::vector<std::pair<int64_t, double>> peaks;
    for (size_t i = 1; i + 1 < curve.size(); i++)
        if (curve[i] > curve[i - 1] && curve[i] >= curve[i + 1]) peaks.emplace_back(12 * i, curve[i]);
    return peaks;
}

int main(int, char** argv) {
    int64_t harbours = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    long long tides = 0, checksum = 0;
    double highest = 0.0;
    for (int64_t harbour = 0; harbour < harbours; harbour++) {
        int64_t hours = 24 * (30 + rng.below(60));
        for (auto [minute, height] : high_waters(fit(observe(rng, hours)), hours)) {
            tides++;
            highest = std::max(highest, height);
            checksum = (checksum * 61 + minute + int64_t(height * 100.0)) % 1000000007;
        }
    }
    std::printf("high waters %lld\nhighest %.3f\nchecksum %lld\n", tides, highest, checksum);
}
