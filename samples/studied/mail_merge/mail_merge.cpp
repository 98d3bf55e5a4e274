// Fills in a letter template for each customer and wraps the text to the width of the page.
// Usage: mail_merge SIZE SEED

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

constexpr size_t WIDTH = 60;
constexpr std::string_view NAMES[] = {"Ada", "Bruno", "Chiara", "Dmitri", "Esther", "Farid", "Grace", "Hiroshi"};
constexpr std::string_view SURNAMES[] = {"Okafor", "Lindqvist", "Moreau", "Tan", "Fernandez", "Kowalski", "Reid"};
constexpr std::string_view TOWNS[] = {"Leeds", "Newcastle upon Tyne", "Bath", "Aberdeen", "Milton Keynes"};
constexpr std::string_view GOODS[] = {
    "desk lamp", "set of garden chairs", "kettle", "wool blanket", "cordless drill", "rug"};
constexpr std::string_view LETTER =
    "Dear {name} {surname}, thank you for order {order}. Your {item} will leave our store in {town} "
    "within {days} days. We have charged {total} to your card. {offer} If anything is wrong with the {item}, "
    "please quote {order} when you write to us. We hope to see you again soon, {name}.";

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Piece {
    bool is_field;
    std::string text;
};

using Fields = std::unordered_map<std::string, std::string>;

static std::vector<Piece> parse_template(std::string_view source) {
    std::vector<Piece> pieces;
    size_t at = 0;
    for (size_t open; (open = source.find('{', at)) != source.npos;) {
        size_t close = source.find('}', open);
        pieces.push_back({false, std::string(source.substr(at, open - at))});
        pieces.push_back({true, std::string(source.substr(open + 1, close - open - 1))});
        at = close + 1;
    }
    pieces.push_back({false, std::string(source.substr(at))});
    return pieces;
}

static Fields random_customer(Rng& rng) {
    using std::to_string;
    Fields fields;
    fields["name"] = NAMES[rng.below(std::size(NAMES))];
    fields["surname"] = SURNAMES[rng.below(std::size(SURNAMES))];
    fields["town"] = TOWNS[rng.below(std::size(TOWNS))];
    fields["item"] = GOODS[rng.below(std::size(GOODS))];
    fields["order"] = "K-" + to_string(rng.below(1000000));
    fields["days"] = to_string(2 + rng.below(12));
    int64_t cents = 500 + rng.below(30000);
    fields["total"] = "$" + to_string(cents / 100) + "." + to_string(cents / 10 % 10) + to_string(cents % 10);
    if (cents > 20000) fields["offer"] = "Take " + to_string(5 + rng.below(20)) + "% off your next order.";
    return fields;
}

// A field that the customer lacks is left out, which makes a sentence optional.
static std::string render(const std::vector<Piece>& pieces, const Fields& fields) {
    std::string out;
    for (const Piece& piece : pieces) {
        if (!piece.is_field) out += piece.text;
        else if (auto found = fields.find(piece.text); found != fields.end()) out += found->second;
    }
    return out;
}

static bool is_space(char c) { return c == ' ' || (c >= 9 && c <= 13); }

static std::vector<std::string_view> words(std::string_view text) {
    std::vector<std::string_view> result;
    for (size_t at = 0; at < text.size(); at++) {
        size_t start = at;
        while (at < text.size() && !is_space(text[at])) at++;
        if (at > start) result.push_back(text.substr(start, at - start));
    }
    return result;
}

static std::vector<std::string> wrap(std::string_view text, size_t width) {
    std::vector<std::string> result;
    std::string line;
    for (std::string_view word : words(text)) {
        if (!line.empty() && line.size() + 1 + word.size() > width) {
            result.push_back(line);
            line.clear();
        }
        if (!line.empty()) line += ' ';
        line += word;
    }
    if (!line.empty()) result.push_back(line);
    return result;
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    const auto pieces = parse_template(LETTER);
    size_t line_count = 0, byte_count = 0;
    uint64_t checksum = 0;
    for (int64_t i = 0; i < size; i++) {
        std::string letter = render(pieces, random_customer(rng));
        for (const std::string& line : wrap(letter, WIDTH)) {
            line_count++;
            byte_count += line.size();
            for (unsigned char c : line) checksum = checksum * 31 + c;
        }
    }
    std::cout << "letters " << size << ", lines " << line_count << ", bytes " << byte_count << "\n";
    std::cout << "checksum " << int64_t(checksum) << "\n";
}
