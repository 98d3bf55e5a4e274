// Lays out a tree of widgets again for each width of a window that is being resized.
// Usage: box_layout SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

constexpr int64_t GLYPH = 7, LINE = 16, GAP = 4;

struct Widget;
struct Label { int64_t letters; };
struct Image { int64_t w, h; };
struct Padded { int64_t margin; std::unique_ptr<Widget> inner; };
struct Row { std::vector<Widget> children; };
struct Column { std::vector<Widget> children; };
struct Widget { std::variant<Label, Image, Padded, Row, Column> kind; };

template <class... Fs> struct Overloaded : Fs... { using Fs::operator()...; };

struct Canvas {
    int64_t drawn = 0;
    uint64_t checksum = 0;
    void draw(int64_t x, int64_t y, int64_t width, int64_t height) {
        drawn++;
        checksum = checksum * 31 + x + 3 * y + width * height;
    }
};

Widget random_widget(Rng& rng, int64_t depth) {
    if (depth == 0) {
        if (rng.below(4) > 0) return {Label{3 + rng.below(60)}};
        return {Image{16 + rng.below(200), 16 + rng.below(120)}};
    }
    int64_t kind = rng.below(5);
    if (kind == 0) return {Padded{1 + rng.below(6), std::make_unique<Widget>(random_widget(rng, depth - 1))}};
    std::vector<Widget> children;
    for (int64_t n = 2 + rng.below(3); n > 0; n--) children.push_back(random_widget(rng, depth - 1));
    return kind == 1 ? Widget{Row{std::move(children)}} : Widget{Column{std::move(children)}};
}

int64_t natural_width(const Widget& widget) {
    return std::visit(Overloaded{
        [](const Label& label) { return label.letters * GLYPH; },
        [](const Image& image) { return image.w; },
        [](const Padded& padded) { return 2 * padded.margin + natural_width(*padded.inner); },
        [](const Row& row) {
            int64_t width = 0;
            for (const Widget& child : row.children) width += natural_width(child);
            return width;
        },
        [](const Column& column) {
            int64_t width = 0;
            for (const Widget& child : column.children) width = std::max(width, natural_width(child));
            return width;
        },
    }, widget.kind);
}

// Draws the widget and returns the height that it took.
int64_t place(const Widget& widget, int64_t x, int64_t y, int64_t width, Canvas& canvas) {
    return std::visit(Overloaded{
        [&](const Label& label) {
            int64_t per_line = std::max<int64_t>(1, width / GLYPH);
            int64_t height = (label.letters + per_line - 1) / per_line * LINE;
            canvas.draw(x, y, width, height);
            return height;
        },
        [&](const Image& image) {
            int64_t shown = std::min(image.w, width), height = image.h * shown / image.w;
            canvas.draw(x, y, shown, height);
            return height;
        },
        [&](const Padded& padded) {
            int64_t m = padded.margin;
            return 2 * m + place(*padded.inner, x + m, y + m, std::max<int64_t>(0, width - 2 * m), canvas);
        },
        [&](const Row& row) {
            // Children share the width in proportion to what they would like.
            int64_t total = natural_width(widget), left = x, height = 0;
            for (const Widget& child : row.children) {
                int64_t share = width * natural_width(child) / total;
                height = std::max(height, place(child, left, y, share, canvas));
                left += share;
            }
            return height;
        },
        [&](const Column& column) {
            int64_t height = 0;
            for (const Widget& child : column.children) height += place(child, x, y + height, width, canvas) + GAP;
            return height;
        },
    }, widget.kind);
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    std::vector<Widget> sections;
    for (int i = 0; i < 12; i++) sections.push_back(random_widget(rng, 5));
    Widget page{Column{std::move(sections)}};
    Canvas canvas;
    int64_t tallest = 0;
    for (int64_t i = 0; i < size; i++) tallest = std::max(tallest, place(page, 0, 0, 320 + rng.below(2200), canvas));
    std::cout << "drawn " << canvas.drawn << "\ntallest " << tallest;
    std::cout << "\nchecksum " << int64_t(canvas.checksum) << "\n";
}
