// Raises numbers to large powers with schoolbook big-number arithmetic, and takes remainders and digit counts.
#include <array>
#include <bit>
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

constexpr i64 BASE = 1'000'000'000;

// A number's digits in base BASE, the lowest first.
using Big = std::vector<i64>;

static void trim(Big& number) {
    while (number.size() > 1 && number.back() == 0) number.pop_back();
}

static Big multiply(const Big& a, const Big& b) {
    Big product(a.size() + b.size());
    for (std::size_t i = 0; i < a.size(); ++i) {
        i64 carry = 0;
        for (std::size_t j = 0; j < b.size(); ++j) {
            const i64 sum = product[i + j] + a[i] * b[j] + carry;
            product[i + j] = sum % BASE;
            carry = sum / BASE;
        }
        product[i + b.size()] = carry;
    }
    trim(product);
    return product;
}

static Big power(i64 base, i64 exponent) {
    Big result{1};
    for (i64 bit = 63 - std::countl_zero(std::uint64_t(exponent)); bit >= 0; --bit) {
        result = multiply(result, result);
        if (exponent >> bit & 1) result = multiply({base}, result);
    }
    return result;
}

// Divides in place, and returns the remainder.
static i64 divide(Big& number, i64 divisor) {
    i64 rest = 0;
    for (i64 i = std::ssize(number) - 1; i >= 0; --i) {
        const i64 part = rest * BASE + number[i];
        number[i] = part / divisor;
        rest = part % divisor;
    }
    trim(number);
    return rest;
}

static void count_digits(const Big& number, std::array<i64, 10>& counts) {
    for (std::size_t i = 0; i < number.size(); ++i) {
        i64 limb = number[i];
        for (i64 place = 0; place < 9; ++place) {
            if (limb == 0 && i == number.size() - 1) break;
            ++counts[limb % 10];
            limb /= 10;
        }
    }
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 count = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    std::array<i64, 10> counts{};
    i64 remainders = 0;
    for (i64 i = 0; i < count; ++i) {
        const i64 base = 2 + rng.below(100'000);
        Big number = power(base, 200 + rng.below(1000));
        remainders += divide(number, 2 + rng.below(1'000'000));
        count_digits(number, counts);
    }
    std::cout << "remainders " << remainders << "\n";
    std::cout << "digits";
    for (i64 n : counts) std::cout << " " << n;
    std::cout << "\n";
}
