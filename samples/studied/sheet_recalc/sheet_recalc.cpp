// Parses the formulas of a spreadsheet and recalculates it after each change to its inputs.
// Usage: sheet_recalc SIZE SEED

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

constexpr int64_t COLUMNS = 12;
constexpr int64_t MODULUS = 1000003;
constexpr int EDITS = 20;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Formula;
using FormulaPtr = std::unique_ptr<Formula>;
struct Number { int64_t value; };
struct Cell { int64_t index; };
struct Sum { int64_t first, last; };
struct Binary { char op; FormulaPtr left, right; };
struct Formula { std::variant<Number, Cell, Sum, Binary> node; };

template <class Node>
static FormulaPtr make(Node node) { return FormulaPtr(new Formula{std::move(node)}); }

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

struct Parser {
    std::string_view text;
    size_t at = 0;

    char peek() const { return at < text.size() ? text[at] : '\0'; }
    char take() { return text[at++]; }

    int64_t number() {
        int64_t n = 0;
        while (is_digit(peek())) n = n * 10 + (take() - '0');
        return n;
    }

    int64_t cell() {
        int64_t column = take() - 'A';
        return (number() - 1) * COLUMNS + column;
    }

    FormulaPtr factor() {
        if (is_digit(peek())) return make(Number{number()});
        if (peek() == '(') {
            at++;
            FormulaPtr inner = expression();
            at++;
            return inner;
        }
        // No column is named S, so this can only be SUM.
        if (peek() == 'S') {
            at += 4;
            int64_t first = cell();
            at++;
            int64_t last = cell();
            at++;
            return make(Sum{first, last});
        }
        return make(Cell{cell()});
    }

    FormulaPtr term() {
        FormulaPtr left = factor();
        while (peek() == '*') left = make(Binary{take(), std::move(left), factor()});
        return left;
    }

    FormulaPtr expression() {
        FormulaPtr left = term();
        while (peek() == '+' || peek() == '-') left = make(Binary{take(), std::move(left), term()});
        return left;
    }
};

static int64_t evaluate(const Formula& formula, const std::vector<int64_t>& values) {
    if (auto* number = std::get_if<Number>(&formula.node)) return number->value;
    if (auto* cell = std::get_if<Cell>(&formula.node)) return values[cell->index];
    if (auto* sum = std::get_if<Sum>(&formula.node)) {
        int64_t total = 0;
        for (int64_t index = sum->first; index <= sum->last; index += COLUMNS) total += values[index];
        return total % MODULUS;
    }
    const auto& binary = std::get<Binary>(formula.node);
    int64_t a = evaluate(*binary.left, values);
    int64_t b = evaluate(*binary.right, values);
    switch (binary.op) {
        case '+': return (a + b) % MODULUS;
        case '-': return (a - b) % MODULUS;
        default: return a * b % MODULUS;
    }
}

// A formula names only earlier rows, so one pass from the top settles the sheet.
static std::string random_formula(Rng& rng, int64_t row, int depth) {
    int64_t kind = rng.below(depth == 0 ? 5 : 12);
    if (kind == 0) return std::to_string(rng.below(100));
    if (kind < 5) {
        char column = char('A' + rng.below(COLUMNS));
        std::string from = column + std::to_string(row - rng.below(std::min<int64_t>(row, 8)));
        if (kind == 1) return "SUM(" + from + ":" + column + std::to_string(row) + ")";
        return from;
    }
    std::string left = random_formula(rng, row, depth - 1);
    std::string right = random_formula(rng, row, depth - 1);
    if (kind < 7) return left + "*" + right;
    return "(" + left + (kind < 10 ? "+" : "-") + right + ")";
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    std::vector<FormulaPtr> cells;
    for (int64_t column = 0; column < COLUMNS; column++) cells.push_back(make(Number{rng.below(1000)}));
    size_t typed = 0;
    for (int64_t row = 1; row <= size; row++) {
        for (int64_t column = 0; column < COLUMNS; column++) {
            std::string text = random_formula(rng, row, 3);
            typed += text.size();
            cells.push_back(Parser{text}.expression());
        }
    }

    std::vector<int64_t> values(cells.size());
    int64_t changed = 0;
    uint64_t checksum = 0;
    for (int edit = 0; edit < EDITS; edit++) {
        int64_t input = rng.below(COLUMNS);
        cells[input] = make(Number{rng.below(1000)});
        for (size_t i = 0; i < cells.size(); i++) {
            int64_t result = evaluate(*cells[i], values);
            if (result != values[i]) changed++;
            values[i] = result;
            checksum = checksum * 31 + uint64_t(result);
        }
    }
    std::cout << "cells " << cells.size() << ", formula bytes " << typed << "\n";
    std::cout << "changed " << changed << "\n";
    std::cout << "checksum " << int64_t(checksum) << "\n";
}
