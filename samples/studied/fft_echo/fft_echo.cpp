// Finds the delay of an echo in noise by cross-correlation, with an iterative radix-2 FFT.
#include <cmath>
#include <cstdint>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

constexpr i64 SIZE = 1024;

struct Complex {
    double re, im;

    Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
    Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
    Complex operator*(Complex z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
    Complex conjugate() const { return {re, -im}; }
};

using Signal = std::vector<Complex>;

static void fft(Signal& data, const Signal& roots) {
    const i64 n = std::ssize(data);
    for (i64 i = 1, j = 0; i < n; ++i) {
        i64 bit = n >> 1;
        for (; j & bit; bit >>= 1) j ^= bit;
        j |= bit;
        if (i < j) std::swap(data[i], data[j]);
    }
    for (i64 half = 1; half < n; half *= 2) {
        const i64 stride = n / (2 * half);
        for (i64 start = 0; start < n; start += 2 * half) {
            for (i64 k = 0; k < half; ++k) {
                const Complex even = data[start + k];
                const Complex odd = data[start + k + half] * roots[k * stride];
                data[start + k] = even + odd;
                data[start + k + half] = even - odd;
            }
        }
    }
}

// Returns the shift at which the signals agree best, and their correlation there. It overwrites both.
static std::pair<i64, i64> best_shift(Signal& sent, Signal& heard, const Signal& roots) {
    fft(sent, roots);
    fft(heard, roots);
    // The forward transform of the conjugate has the same real part as the inverse transform.
    for (i64 i = 0; i < SIZE; ++i) heard[i] = heard[i].conjugate() * sent[i];
    fft(heard, roots);
    i64 shift = 0, peak = 0;
    for (i64 i = 0; i < SIZE; ++i) {
        const i64 strength = i64(heard[i].re / double(SIZE) + 0.5);
        if (strength > peak) {
            shift = i;
            peak = strength;
        }
    }
    return {shift, peak};
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 pings = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    Signal roots;
    for (i64 k = 0; k < SIZE / 2; ++k) {
        const double angle = -6.283185307179586 * double(k) / double(SIZE);
        roots.push_back({std::cos(angle), std::sin(angle)});
    }
    Signal sent(SIZE), heard(SIZE);
    i64 found = 0, strength = 0;
    for (i64 ping = 0; ping < pings; ++ping) {
        const i64 delay = rng.below(SIZE);
        for (i64 i = 0; i < SIZE; ++i) {
            const i64 sample = rng.below(21) - 10;
            sent[i] = {double(sample), 0.0};
            heard[(i + delay) % SIZE] = {double(sample + rng.below(161) - 80), 0.0};
        }
        const auto [shift, peak] = best_shift(sent, heard, roots);
        if (shift == delay) ++found;
        strength += peak;
    }
    std::cout << "found " << found << " of " << pings << "\n";
    std::cout << "strength " << strength << "\n";
}
