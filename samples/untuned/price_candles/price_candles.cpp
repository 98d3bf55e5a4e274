// Turns streams of trades into candles, and tests a moving-average strategy against an index.
// Usage: price_candles SIZE SEED
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <type_traits>
#include <variant>
#include <vector>

#include "../generator.hpp"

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
    int64_t below(uint32_t bound) {
        uint64_t wide = (bits() >> 32) * bound;
        while (uint32_t(wide) < bound && uint32_t(wide) < -bound % bound) wide = (bits() >> 32) * bound;
        return int64_t(wide >> 32);
    }
    int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
    double fraction() { return double(bits() >> 11) * 0x1p-53; }
    bool chance(double probability) { return fraction() < probability; }
};

template <class T, class F>
Generator<std::invoke_result_t<F, T>> map(Generator<T> source, F change) {
    for (const T& item : source) co_yield change(item);
}

template <class T, class F>
Generator<T> filter(Generator<T> source, F test) {
    for (const T& item : source) {
        if (test(item)) co_yield item;
    }
}

template <class T, class F>
Generator<T> take_while(Generator<T> source, F test) {
    for (const T& item : source) {
        if (!test(item)) break;
        co_yield item;
    }
}

template <class T>
Generator<T> skip(Generator<T> source, int64_t n) {
    for (const T& item : source) {
        if (n > 0) n--;
        else co_yield item;
    }
}

template <class T>
Generator<std::pair<int64_t, T>> enumerate(Generator<T> source) {
    int64_t index = 0;
    for (const T& item : source) co_yield {index++, item};
}

template <class A, class B>
Generator<std::pair<A, B>> zip(Generator<A> left, Generator<B> right) {
    while (left.next() && right.next()) co_yield {left.value(), right.value()};
}

int64_t sum(Generator<int64_t> source) {
    int64_t total = 0;
    for (int64_t item : source) total += item;
    return total;
}

struct Trade { int64_t time, cents, shares; bool cancelled; };
struct Candle { int64_t open, high, low, close, volume; };

struct Buy { int64_t price; };
struct Sell { int64_t price; };
using Order = std::variant<Buy, Sell>;

Generator<Trade> trades(int64_t seed, int64_t centre) {
    Random rng(seed);
    int64_t time = 0, cents = centre;
    while (true) {
        time += rng.between(1, 20);
        cents = std::max<int64_t>(100, cents + rng.between(-12, 12) + (centre - cents) / 800);
        co_yield Trade{time, cents, 10 * rng.between(1, 60), rng.chance(0.03)};
    }
}

Generator<Candle> candles(Generator<Trade> source, int64_t period) {
    int64_t slot = -1;
    Candle candle{};
    for (const Trade& trade : source) {
        if (trade.time / period != slot) {
            if (slot >= 0) co_yield candle;
            slot = trade.time / period;
            candle = {trade.cents, trade.cents, trade.cents, trade.cents, 0};
        }
        candle.high = std::max(candle.high, trade.cents);
        candle.low = std::min(candle.low, trade.cents);
        candle.close = trade.cents;
        candle.volume += trade.shares;
    }
    if (slot >= 0) co_yield candle;
}

Generator<Candle> market(int64_t seed, int64_t centre, int64_t until) {
    auto in_hours = take_while(trades(seed, centre), [until](const Trade& t) { return t.time < until; });
    return candles(filter(std::move(in_hours), [](const Trade& t) { return !t.cancelled && t.shares >= 50; }), 60);
}

// Pairs each item with the mean of its measure over the last `width` items.
template <class T, class F>
Generator<std::pair<T, double>> with_mean(Generator<T> source, int64_t width, F measure) {
    std::vector<double> window(width);
    double total = 0.0;
    for (const auto& [i, item] : enumerate(std::move(source))) {
        double x = measure(item);
        total += x - window[i % width];
        window[i % width] = x;
        co_yield {item, total / double(std::min(i + 1, width))};
    }
}

std::pair<int64_t, double> strength(const std::pair<Candle, Candle>& pair) {
    const auto& [stock, index] = pair;
    return {stock.close, double(stock.high + stock.low + stock.close) / double(index.open + index.close)};
}

Generator<Order> orders(Generator<Candle> stock, Generator<Candle> index, int64_t fast, int64_t slow) {
    auto quotes = map(zip(std::move(stock), std::move(index)), strength);
    auto once = with_mean(std::move(quotes), fast, [](const auto& q) { return q.second; });
    auto twice = with_mean(std::move(once), slow, [](const auto& q) { return q.second; });
    bool holding = false;
    for (const auto& [inner, long_mean] : skip(std::move(twice), slow)) {
        const auto& [quote, short_mean] = inner;
        if (!holding && short_mean > long_mean * 1.001) {
            holding = true;
            co_yield Buy{quote.first};
        } else if (holding && short_mean < long_mean) {
            holding = false;
            co_yield Sell{quote.first};
        }
    }
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    int64_t until = std::atoll(argv[1]) * 60;
    int64_t seed = std::atoll(argv[2]);
    int64_t placed = 0, cash = 0, checksum = 0;
    for (int64_t stock = 1; stock <= 6; stock++) {
        auto own = market(seed * 100 + stock, 4000 + 1500 * stock, until);
        for (const Order& order : orders(std::move(own), market(seed, 20000, until), 2 + stock, 10 + 4 * stock)) {
            if (auto* buy = std::get_if<Buy>(&order)) cash -= buy->price + 2;
            else cash += std::get<Sell>(order).price - 2;
            placed++;
            checksum = (checksum * 31 + std::abs(cash)) % 1'000'000'007;
        }
    }
    auto wide = filter(market(seed, 20000, until), [](const Candle& c) { return c.high - c.low > 30; });
    std::cout << "orders " << placed << " cash " << cash << "\n";
    std::cout << "volatile volume " << sum(map(std::move(wide), [](const Candle& c) { return c.volume; })) << "\n";
    std::cout << "checksum " << checksum << "\n";
}
