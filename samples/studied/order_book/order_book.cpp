// Matches limit orders by price and time, with cancellations, and keeps each trader's position.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <queue>
#include <string>
#include <unordered_map>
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

constexpr i64 TRADERS = 200;

struct Order {
    i64 id, trader;
    bool buying;
    i64 price, quantity;
};

// A priority and an order's id. Ids rise with time, so of equal priorities the oldest comes first.
using Entry = std::pair<i64, i64>;
using Side = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;

struct Book {
    Side bids, asks;
    std::unordered_map<i64, Order> open;
    std::vector<i64> positions = std::vector<i64>(TRADERS);
    i64 trades = 0, turnover = 0;

    void submit(Order order) {
        Side& opposite = order.buying ? asks : bids;
        while (order.quantity > 0 && !opposite.empty()) {
            const auto found = open.find(opposite.top().second);
            if (found == open.end()) {
                opposite.pop();
                continue;
            }
            Order& best = found->second;
            const bool crosses = order.buying ? best.price <= order.price : best.price >= order.price;
            if (!crosses) break;
            trade(order, best);
            if (best.quantity == 0) {
                open.erase(found);
                opposite.pop();
            }
        }
        if (order.quantity == 0) return;
        open.emplace(order.id, order);
        if (order.buying) bids.emplace(-order.price, order.id);
        else asks.emplace(order.price, order.id);
    }

    void trade(Order& taker, Order& maker) {
        const i64 quantity = std::min(taker.quantity, maker.quantity);
        taker.quantity -= quantity;
        maker.quantity -= quantity;
        const i64 bought = taker.buying ? quantity : -quantity;
        positions[taker.trader] += bought;
        positions[maker.trader] -= bought;
        ++trades;
        turnover += quantity * maker.price;
    }

    // A cancelled order's entry stays in its queue until it comes to the front.
    bool cancel(i64 id) { return open.erase(id) > 0; }
};

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 count = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    Book book;
    i64 middle = 10'000, cancelled = 0;
    for (i64 id = 0; id < count; ++id) {
        if (id % 16 == 0) middle = std::max<i64>(100, middle + rng.below(3) - 1);
        if (rng.below(4) == 0) {
            if (book.cancel(id - rng.below(500))) ++cancelled;
            continue;
        }
        const bool buying = rng.below(2) == 0;
        const i64 margin = rng.below(30) - 10;
        const i64 price = buying ? middle - margin : middle + margin;
        const i64 trader = rng.below(TRADERS);
        book.submit({id, trader, buying, price, 1 + rng.below(100)});
    }
    i64 exposure = 0;
    for (i64 position : book.positions) exposure += std::abs(position);
    std::cout << "trades " << book.trades << ", turnover " << book.turnover << "\n";
    std::cout << "cancelled " << cancelled << ", open " << book.open.size() << ", exposure " << exposure << "\n";
}
