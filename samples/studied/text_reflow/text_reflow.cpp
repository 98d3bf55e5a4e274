// Typesets a manuscript through a chain of generators that break lines, justify them and fill pages.
// Usage: text_reflow PARAGRAPHS SEED

#include <cinttypes>
#include <coroutine>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

constexpr size_t WIDTH = 66;
constexpr size_t PAGE_LINES = 48;
constexpr size_t VOCABULARY = 300;

struct Rng {
    uint64_t state;
    int64_t below(int64_t bound) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return int64_t(state >> 33) % bound;
    }
};

template <class T> struct Generator {
    struct promise_type {
        T value;
        Generator get_return_object() { return Generator(Handle::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(T item) { value = std::move(item); return {}; }
        void return_void() {}
        void unhandled_exception() { std::abort(); }
    };
    using Handle = std::coroutine_handle<promise_type>;
    Handle handle;

    explicit Generator(Handle h) : handle(h) {}
    Generator(Generator&& other) noexcept : handle(std::exchange(other.handle, {})) {}
    ~Generator() { if (handle) handle.destroy(); }
    T* next() {
        handle.resume();
        return handle.done() ? nullptr : &handle.promise().value;
    }
};

struct Word { std::string_view text; bool ends_paragraph; };
struct Line { std::vector<std::string_view> words; size_t letters = 0; bool ends_paragraph = false; };
using Page = std::vector<std::string>;

std::string invent_word(Rng& rng) {
    int64_t length = 1 + rng.below(5);
    length += rng.below(6);
    std::string letters;
    for (int64_t i = 0; i < length; i++) letters += char('a' + rng.below(26));
    return letters;
}

Generator<Word> manuscript(Rng& rng, const std::vector<std::string>& vocabulary, int64_t paragraphs) {
    for (int64_t p = 0; p < paragraphs; p++) {
        int64_t length = 10 + rng.below(120);
        for (int64_t i = 1; i <= length; i++) co_yield {vocabulary[rng.below(vocabulary.size())], i == length};
    }
}

Generator<Line> break_lines(Generator<Word> source) {
    Line line;
    while (Word* word = source.next()) {
        if (line.letters + line.words.size() + word->text.size() > WIDTH) co_yield std::exchange(line, {});
        line.words.push_back(word->text);
        line.letters += word->text.size();
        if (word->ends_paragraph) {
            line.ends_paragraph = true;
            co_yield std::exchange(line, {});
        }
    }
}

// A paragraph's last line stays ragged, and a blank line follows it.
Generator<std::string> justify(Generator<Line> source) {
    while (Line* line = source.next()) {
        size_t gaps = line->words.size() - 1;
        size_t spaces = line->ends_paragraph ? gaps : WIDTH - line->letters;
        std::string text;
        for (size_t i = 0; i < gaps; i++) {
            text += line->words[i];
            text.append((spaces + i) / gaps, ' ');
        }
        text += line->words[gaps];
        co_yield std::move(text);
        if (line->ends_paragraph) co_yield std::string();
    }
}

Generator<Page> paginate(Generator<std::string> source) {
    Page page;
    int64_t number = 1;
    while (std::string* line = source.next()) {
        if (page.empty()) {
            if (line->empty()) continue;
            page.push_back("Page " + std::to_string(number++));
        }
        page.push_back(std::move(*line));
        if (page.size() == PAGE_LINES) co_yield std::exchange(page, {});
    }
    if (!page.empty()) co_yield std::move(page);
}

int main(int argc, char** argv) {
    const int64_t paragraphs = argc > 1 ? std::atoll(argv[1]) : 1;
    Rng rng{uint64_t(argc > 2 ? std::atoll(argv[2]) : 1)};
    std::vector<std::string> vocabulary(VOCABULARY);
    for (auto& word : vocabulary) word = invent_word(rng);
    int64_t pages = 0, lines = 0;
    uint64_t checksum = 0;
    auto book = paginate(justify(break_lines(manuscript(rng, vocabulary, paragraphs))));
    while (Page* page = book.next()) {
        pages++;
        lines += page->size();
        for (const auto& line : *page)
            for (unsigned char c : line) checksum = checksum * 31 + c;
    }
    std::printf("pages %" PRId64 ", lines %" PRId64 "\n", pages, lines);
    std::printf("checksum %" PRId64 "\n", int64_t(checksum));
}
