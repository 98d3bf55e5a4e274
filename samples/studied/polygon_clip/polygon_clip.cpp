// Clips random map outlines to a viewport with one Sutherland-Hodgman generator for each side, and sums their areas.
#include <cmath>
#include <cstdint>
#include <iostream>
#include <string>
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

constexpr double WIDTH = 640.0, HEIGHT = 480.0;
constexpr i64 CORNERS = 24;

struct Point { double x, y; };

// The half-plane where a * x + b * y + c >= 0.
struct Side {
    double a, b, c;

    double distance(Point p) const { return a * p.x + b * p.y + c; }

    Point crossing(Point p, Point q) const {
        const double t = distance(p) / (distance(p) - distance(q));
        return {p.x + t * (q.x - p.x), p.y + t * (q.y - p.y)};
    }
};

static Generator<Point> outline(const std::vector<Point>& spokes, Point centre, Rng& rng) {
    for (Point spoke : spokes) {
        const double radius = double(40 + rng.below(160));
        co_yield {centre.x + radius * spoke.x, centre.y + radius * spoke.y};
    }
}

static Generator<std::pair<Point, Point>> edges(Generator<Point> corners) {
    if (!corners.next()) co_return;
    const Point first = corners.value();
    Point previous = first;
    for (Point corner : corners) {
        co_yield {previous, corner};
        previous = corner;
    }
    co_yield {previous, first};
}

static Generator<Point> clip(Generator<Point> corners, Side side) {
    for (auto [p, q] : edges(std::move(corners))) {
        const bool p_inside = side.distance(p) >= 0.0;
        const bool q_inside = side.distance(q) >= 0.0;
        if (p_inside != q_inside) co_yield side.crossing(p, q);
        if (q_inside) co_yield q;
    }
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 count = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    std::vector<Point> spokes;
    for (i64 i = 0; i < CORNERS; ++i) {
        const double angle = 6.283185307179586 * double(i) / double(CORNERS);
        spokes.push_back({std::floor(std::cos(angle) * 1024.0 + 0.5) / 1024.0,
                          std::floor(std::sin(angle) * 1024.0 + 0.5) / 1024.0});
    }
    i64 visible = 0, total_edges = 0, total_area = 0;
    for (i64 i = 0; i < count; ++i) {
        const Point centre{double(rng.below(1000) - 180), double(rng.below(840) - 180)};
        auto left = clip(outline(spokes, centre, rng), {1.0, 0.0, 0.0});
        auto right = clip(std::move(left), {-1.0, 0.0, WIDTH});
        auto top = clip(std::move(right), {0.0, 1.0, 0.0});
        auto bottom = clip(std::move(top), {0.0, -1.0, HEIGHT});
        double twice_area = 0.0;
        for (auto [p, q] : edges(std::move(bottom))) {
            twice_area += p.x * q.y - q.x * p.y;
            ++total_edges;
        }
        if (twice_area >= 2.0) ++visible;
        total_area += i64(twice_area / 2.0);
    }
    std::cout << "visible " << visible << " of " << count << "\n";
    std::cout << "edges " << total_edges << ", area " << total_area << "\n";
}
