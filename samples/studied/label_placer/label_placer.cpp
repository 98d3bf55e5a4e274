// Places town names on a map at several scales, using a quadtree to keep them from overlapping.
// Usage: label_placer SIZE SEED

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

constexpr const char* STEMS[] = {"Ash", "Brad", "Chelten", "Dor", "Elling", "Fal", "Glaston", "Hex"};
constexpr const char* ENDINGS[] = {"ton", "ford", "bury", "mouth", " on Sea", "ham"};
constexpr int64_t LETTER_WIDTH = 6;
constexpr int64_t LINE_HEIGHT = 10;
constexpr size_t CAPACITY = 8;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Box {
    int64_t left, top, right, bottom;

    bool overlaps(const Box& b) const { return left < b.right && b.left < right && top < b.bottom && b.top < bottom; }
    bool holds(const Box& b) const { return left <= b.left && b.right <= right && top <= b.top && b.bottom <= bottom; }
};

struct Town {
    std::string name;
    int64_t x, y, people;
};

struct Quad {
    Box area;
    std::vector<Box> boxes;
    std::vector<Quad> children;

    Quad(int64_t left, int64_t top, int64_t right, int64_t bottom) : area{left, top, right, bottom} {}

    // A box that straddles two children stays in their parent.
    void insert(const Box& box) {
        for (Quad& child : children) {
            if (child.area.holds(box)) {
                child.insert(box);
                return;
            }
        }
        boxes.push_back(box);
        if (children.empty() && boxes.size() > CAPACITY) split();
    }

    void split() {
        const Box a = area;
        const int64_t x = (a.left + a.right) / 2, y = (a.top + a.bottom) / 2;
        children = {
            Quad(a.left, a.top, x, y), Quad(x, a.top, a.right, y),
            Quad(a.left, y, x, a.bottom), Quad(x, y, a.right, a.bottom),
        };
        std::vector<Box> old;
        old.swap(boxes);
        for (const Box& box : old) insert(box);
    }

    bool collides(const Box& box) const {
        for (const Box& other : boxes) {
            if (other.overlaps(box)) return true;
        }
        for (const Quad& child : children) {
            if (child.area.overlaps(box) && child.collides(box)) return true;
        }
        return false;
    }
};

static std::optional<Box> find_room(const Quad& tree, const Town& town, int64_t scale) {
    const int64_t width = std::ssize(town.name) * LETTER_WIDTH;
    for (int corner = 0; corner < 4; corner++) {
        int64_t left = town.x * scale + (corner % 2 == 0 ? 2 : -2 - width);
        int64_t top = town.y * scale + (corner < 2 ? -2 - LINE_HEIGHT : 2);
        Box box{left, top, left + width, top + LINE_HEIGHT};
        if (tree.area.holds(box) && !tree.collides(box)) return box;
    }
    return std::nullopt;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    const int64_t side = 100 + 10 * int64_t(std::sqrt(double(size)));
    std::vector<Town> towns;
    for (int64_t i = 0; i < size; i++) {
        std::string name = STEMS[rng.below(std::size(STEMS))];
        name += ENDINGS[rng.below(std::size(ENDINGS))];
        towns.push_back({std::move(name), rng.below(side), rng.below(side), 5000000 / (1 + rng.below(9999))});
    }
    // Large towns choose first, so that they are named at every scale.
    std::stable_sort(towns.begin(), towns.end(), [](const Town& a, const Town& b) { return a.people > b.people; });

    uint64_t checksum = 0;
    for (int64_t scale : {1, 2, 4}) {
        Quad tree(0, 0, side * scale, side * scale);
        int64_t placed = 0;
        for (const Town& town : towns) {
            auto box = find_room(tree, town, scale);
            if (!box) continue;
            tree.insert(*box);
            placed++;
            checksum = checksum * 31 + uint64_t(box->left * 7 + box->top);
        }
        std::cout << "scale " << scale << ": " << placed << " labels\n";
    }
    std::cout << "checksum " << int64_t(checksum) << "\n";
}
