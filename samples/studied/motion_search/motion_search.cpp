// Estimates the motion between video frames by matching blocks of pixels, as a video encoder does.
// Usage: motion_search BLOCKS SEED

#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

constexpr int BLOCK = 8, REACH = 3, FRAMES = 3;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

struct Frame {
    int width, height;
    std::vector<uint8_t> pixels;

    Frame(int w, int h) : width(w), height(h), pixels(size_t(w) * h) {}
    int at(int x, int y) const { return pixels[y * width + x]; }
    void set(int x, int y, int level) { pixels[y * width + x] = std::clamp(level, 0, 255); }
};

struct Motion { int dx, dy, cost; };

// Each pixel leans on its neighbours, which gives a texture that can be matched.
Frame scenery(Rng& rng, int width, int height) {
    Frame frame(width, height);
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            int left = x > 0 ? frame.at(x - 1, y) : 128;
            int above = y > 0 ? frame.at(x, y - 1) : 128;
            frame.set(x, y, (left + above + 1) / 2 + rng.below(41) - 20);
        }
    }
    return frame;
}

// Each band of the picture drifts its own way, and the sensor adds noise.
Frame advance(Rng& rng, const Frame& old) {
    Frame frame(old.width, old.height);
    int dx = 0, dy = 0;
    for (int y = 0; y < old.height; y++) {
        if (y % 20 == 0) {
            dx = rng.below(2 * REACH + 1) - REACH;
            dy = rng.below(2 * REACH + 1) - REACH;
        }
        int row = (y + dy + old.height) % old.height;
        for (int x = 0; x < old.width; x++)
            frame.set(x, y, old.at((x + dx + old.width) % old.width, row) + rng.below(5) - 2);
    }
    return frame;
}

int difference(const Frame& frame, const Frame& old, int left, int top, int dx, int dy) {
    int total = 0;
    for (int y = top; y < top + BLOCK; y++)
        for (int x = left; x < left + BLOCK; x++) total += std::abs(frame.at(x, y) - old.at(x + dx, y + dy));
    return total;
}

// Longer vectors take more bits to send, so they pay a small penalty.
Motion best_motion(const Frame& frame, const Frame& old, int left, int top) {
    Motion best{0, 0, 1 << 30};
    for (int dy = std::max(-REACH, -top); dy <= std::min(REACH, old.height - BLOCK - top); dy++) {
        for (int dx = std::max(-REACH, -left); dx <= std::min(REACH, old.width - BLOCK - left); dx++) {
            int cost = difference(frame, old, left, top, dx, dy) + 4 * (std::abs(dx) + std::abs(dy));
            if (cost < best.cost) best = {dx, dy, cost};
        }
    }
    return best;
}

int main(int argc, char** argv) {
    const int64_t blocks = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    Frame old = scenery(rng, blocks * BLOCK, blocks * BLOCK);
    int64_t moving = 0, residue = 0;
    uint64_t checksum = 0;
    for (int n = 0; n < FRAMES; n++) {
        Frame frame = advance(rng, old);
        for (int top = 0; top < frame.height; top += BLOCK) {
            for (int left = 0; left < frame.width; left += BLOCK) {
                Motion motion = best_motion(frame, old, left, top);
                if (motion.dx != 0 || motion.dy != 0) moving++;
                residue += motion.cost;
                checksum = checksum * 31 + motion.dy * 16 + motion.dx;
            }
        }
        old = std::move(frame);
    }
    std::printf("moving blocks %" PRId64 ", residue %" PRId64 "\n", moving, residue);
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
