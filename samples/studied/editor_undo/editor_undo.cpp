// Replays a session in a line editor: typing, splitting, joining and replacing, with undo and redo.
// Usage: editor_undo COMMANDS SEED

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

constexpr std::array<std::string_view, 12> WORDS = {"the", "quick", "editor", "keeps",   "every", "line",
                                                    "of",  "text",  "and",    "history", "in",    "memory"};
constexpr size_t LINES = 200;
constexpr int SAVE_EVERY = 2000;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

using Lines = std::vector<std::string>;

// Every command comes down to swapping one run of lines for another, which is easy to reverse.
struct Change { size_t row; Lines before, after; };

struct Editor {
    Lines lines;
    std::vector<Change> done, undone;

    void splice(size_t row, size_t count, const Lines& with) {
        if (count > with.size()) lines.erase(lines.begin() + row + with.size(), lines.begin() + row + count);
        if (count < with.size()) lines.insert(lines.begin() + row + count, with.size() - count, std::string());
        std::copy(with.begin(), with.end(), lines.begin() + row);
    }

    void edit(size_t row, size_t count, Lines after) {
        done.push_back({row, Lines(lines.begin() + row, lines.begin() + row + count), std::move(after)});
        undone.clear();
        splice(row, count, done.back().after);
    }

    void edit(size_t row, size_t count, std::string line) {
        Lines after;
        after.push_back(std::move(line));
        edit(row, count, std::move(after));
    }

    void undo() {
        if (done.empty()) return;
        const Change& change = undone.emplace_back(std::move(done.back()));
        done.pop_back();
        splice(change.row, change.after.size(), change.before);
    }

    void redo() {
        if (undone.empty()) return;
        const Change& change = done.emplace_back(std::move(undone.back()));
        undone.pop_back();
        splice(change.row, change.before.size(), change.after);
    }

    // Saving forgets the history, and gives a digest of the file.
    uint64_t save() {
        done.clear();
        undone.clear();
        std::string file = lines[0];
        for (size_t i = 1; i < lines.size(); i++) file.append("\n").append(lines[i]);
        uint64_t digest = 0;
        for (unsigned char c : file) digest = digest * 31 + c;
        return digest;
    }
};

std::string_view trim(std::string_view text) {
    size_t first = text.find_first_not_of(' ');
    return first == text.npos ? "" : text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

std::string replace(std::string_view text, std::string_view old, std::string_view with) {
    std::string result;
    for (size_t at; (at = text.find(old)) != text.npos; text.remove_prefix(at + old.size()))
        result.append(text.substr(0, at)).append(with);
    result.append(text);
    return result;
}

std::string_view random_word(Rng& rng) { return WORDS[rng.below(WORDS.size())]; }

void random_command(Editor& editor, Rng& rng) {
    size_t row = rng.below(editor.lines.size());
    std::string_view line = editor.lines[row];
    size_t column = rng.below(line.size() + 1);
    std::string_view head = line.substr(0, column), tail = line.substr(column);
    switch (rng.below(12)) {
    case 0: case 1: case 2: case 3: case 4: {
        std::string typed(head);
        typed.append(random_word(rng)).append(" ").append(tail);
        editor.edit(row, 1, std::move(typed));
        break;
    }
    case 5: editor.edit(row, 1, std::string(head)); break;
    case 6: editor.edit(row, 1, std::string(trim(tail))); break;
    case 7:
        // Splitting short files and joining long ones keeps the size steady.
        if (editor.lines.size() < LINES || row + 1 == editor.lines.size())
            editor.edit(row, 1, Lines{std::string(head), std::string(tail)});
        else
            editor.edit(row, 2, editor.lines[row] + " " + editor.lines[row + 1]);
        break;
    case 8: {
        std::string_view old = random_word(rng), with = random_word(rng);
        size_t count = std::min<size_t>(5, editor.lines.size() - row);
        Lines changed(count);
        for (size_t i = 0; i < count; i++) changed[i] = replace(editor.lines[row + i], old, with);
        editor.edit(row, count, std::move(changed));
        break;
    }
    case 9: case 10:
        for (int64_t n = 1 + rng.below(2); n > 0; n--) editor.undo();
        break;
    default: editor.redo();
    }
}

int main(int argc, char** argv) {
    const int64_t commands = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    Editor editor;
    for (size_t i = 0; i < LINES; i++) editor.lines.emplace_back(random_word(rng));
    uint64_t checksum = 0;
    for (int64_t n = 1; n <= commands; n++) {
        random_command(editor, rng);
        if (n % SAVE_EVERY == 0 || n == commands) checksum = checksum * 33 + editor.save();
    }
    size_t bytes = 0;
    for (const auto& line : editor.lines) bytes += line.size();
    std::printf("lines %zu, bytes %zu\nchecksum %" PRId64 "\n", editor.lines.size(), bytes, int64_t(checksum));
}
