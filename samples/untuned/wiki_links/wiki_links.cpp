// Checks the links of a wiki: follows redirects, lists the most wanted pages and finds those that cannot be reached.
// Usage: wiki_links SIZE SEED
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <queue>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

constexpr std::array<std::string_view, 8> TOPICS = {"River", "Battle of", "Saint", "List of lakes",
                                                    "Route", "Symphony", "Treaty of", "Mount"};
constexpr std::array<std::string_view, 12> FILLER = {"the", "was", "founded", "near", "and", "in",
                                                     "which", "later", "became", "known", "as", "a"};

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Page {
    std::string title, text;
    Page* redirect = nullptr;
    std::vector<Page*> links{};
    int64_t backlinks = 0;
    std::optional<int64_t> clicks{};
};

std::string title_of(int64_t n) {
    return std::string(TOPICS[n % TOPICS.size()]) + " " + std::to_string(n / TOPICS.size());
}

std::string replaced(std::string text, char from, char to) {
    std::replace(text.begin(), text.end(), from, to);
    return text;
}

std::string write_text(Rng& rng, int64_t pages) {
    if (rng.below(10) == 0) return "#REDIRECT [[" + title_of(rng.below(pages)) + "]]";
    std::string text;
    int64_t parts = 10 + rng.below(70);
    for (int64_t i = 0; i < parts; i++) {
        if (i > 0) text += ' ';
        if (rng.below(7) != 0) {
            text += FILLER[rng.below(FILLER.size())];
            continue;
        }
        std::string target = title_of(rng.below(1 + rng.below(pages)));
        switch (rng.below(6)) {
        case 0: text += "[[" + target + "|see here]]"; break;
        case 1: text += "[[" + replaced(target, ' ', '_') + "]]"; break;
        case 2: text += "[[" + target + "#History]]"; break;
        default: text += "[[" + target + "]]";
        }
    }
    return text;
}

std::vector<std::string> link_targets(std::string_view text) {
    std::vector<std::string> targets;
    size_t open = text.find("[[");
    while (open != text.npos) {
        size_t close = text.find("]]", open);
        if (close == text.npos) break;
        std::string_view target = text.substr(open + 2, close - open - 2);
        target = target.substr(0, target.find('|'));
        target = target.substr(0, target.find('#'));
        targets.push_back(replaced(std::string(target), '_', ' '));
        open = text.find("[[", close + 2);
    }
    return targets;
}

// The page at the end of a chain of redirects, unless the chain is too long or a loop.
Page* resolve(Page* at) {
    for (int i = 0; i < 4; i++) {
        if (!at->redirect) return at;
        at = at->redirect;
    }
    return nullptr;
}

void count_clicks(std::span<Page> start) {
    std::queue<Page*> queue;
    for (Page& page : start) {
        page.clicks = 0;
        queue.push(&page);
    }
    while (!queue.empty()) {
        Page* page = queue.front();
        queue.pop();
        for (Page* next : page->links) {
            if (!next->clicks) {
                next->clicks = *page->clicks + 1;
                queue.push(next);
            }
        }
    }
}

int main(int, char** argv) {
    int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    std::vector<Page> pages;
    for (int64_t n = 0; n < size; n++) {
        if (rng.below(12) == 0) continue;
        pages.push_back({title_of(n), write_text(rng, size)});
    }
    std::unordered_map<std::string, Page*> by_title;
    for (Page& page : pages) by_title[page.title] = &page;
    auto look_up = [&](const std::string& title) -> Page* {
        auto found = by_title.find(title);
        return found == by_title.end() ? nullptr : found->second;
    };
    for (Page& page : pages)
        if (page.text.starts_with("#REDIRECT")) page.redirect = look_up(link_targets(page.text)[0]);
    std::unordered_map<std::string, int64_t> wanted;
    for (Page& page : pages) {
        if (page.redirect) continue;
        for (const std::string& title : link_targets(page.text)) {
            Page* named = look_up(title);
            if (!named) {
                wanted[title]++;
            } else if (Page* target = resolve(named)) {
                page.links.push_back(target);
                target->backlinks++;
            }
        }
    }
    count_clicks(std::span(pages).first(10));
    int64_t unreachable = 0, checksum = 0;
    for (const Page& page : pages) {
        if (!page.clicks && !page.redirect) unreachable++;
        checksum = (checksum * 41 + page.backlinks * 16 + page.clicks.value_or(15)) % 1000000007;
    }
    std::vector<std::pair<std::string, int64_t>> missing(wanted.begin(), wanted.end());
    std::stable_sort(missing.begin(), missing.end(), [](const auto& a, const auto& b) {
        return a.second == b.second ? a.first < b.first : a.second > b.second;
    });
    for (const auto& [title, n] : missing) checksum = (checksum * 41 + int64_t(title.size()) * n) % 1000000007;
    std::cout << "pages " << pages.size() << " unreachable " << unreachable << " missing " << missing.size() << "\n";
    if (!missing.empty()) std::cout << "most wanted " << missing[0].first << "\n";
    std::cout << "checksum " << checksum << "\n";
}
