// Runs the desk of a lending library day by day: loans, returns, waiting lists and fines.
// Usage: library_loans SIZE SEED
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <queue>
#include <string>
#include <unordered_map>
#include <vector>

constexpr std::array<const char*, 6> SHELVES = {"FIC", "SCI", "HIS", "ART", "JUV", "TRA"};
constexpr int64_t DAYS = 180;
constexpr int64_t LOAN_DAYS = 21;
constexpr size_t MAX_LOANS = 6;

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Book;

struct Member {
    int64_t card = 0, owed = 0, paid = 0;
    std::vector<Book*> borrowed;
};

struct Book {
    std::string code;
    int64_t on_shelf, times_lent;
    std::vector<Member*> waiting;
};

struct Loan {
    Book* book;
    Member* member;
    int64_t due, back_on, serial;

    bool operator>(const Loan& other) const {
        return back_on != other.back_on ? back_on > other.back_on : serial > other.serial;
    }
};

enum Answer { Lent, Queued, Refused, Unknown };

std::string shelf_code(int64_t n) {
    return std::string(SHELVES[n % SHELVES.size()]) + "-" + std::to_string(1000 + n / SHELVES.size());
}

template <class T> bool contains(const std::vector<T*>& items, const T* wanted) {
    return std::find(items.begin(), items.end(), wanted) != items.end();
}

bool may_borrow(const Member& member, const Book& book) {
    return member.owed < 200 && member.borrowed.size() < MAX_LOANS && !contains(member.borrowed, &book);
}

struct Library {
    Rng& rng;
    std::unordered_map<std::string, Book> catalogue;
    std::unordered_map<int64_t, Member> members;
    std::priority_queue<Loan, std::vector<Loan>, std::greater<>> returns;
    int64_t today = 0, loans = 0;

    explicit Library(Rng& rng) : rng(rng) {}

    void lend(Book& book, Member& member) {
        book.on_shelf--;
        book.times_lent++;
        member.borrowed.push_back(&book);
        int64_t back_on = today + 3 + rng.below(28);
        returns.push({&book, &member, today + LOAN_DAYS, back_on, loans++});
    }

    Answer request(int64_t card, const std::string& code) {
        auto found = catalogue.find(code);
        if (found == catalogue.end()) return Unknown;
        Book& book = found->second;
        auto [entry, joined] = members.try_emplace(card);
        Member& member = entry->second;
        if (joined) member.card = card;
        if (member.owed > 0 && rng.below(3) == 0) {
            member.paid += member.owed;
            member.owed = 0;
        }
        if (!may_borrow(member, book)) return Refused;
        if (book.on_shelf > 0) {
            lend(book, member);
            return Lent;
        }
        if (book.waiting.size() >= 8 || contains(book.waiting, &member)) return Refused;
        book.waiting.push_back(&member);
        return Queued;
    }

    void take_returns() {
        while (!returns.empty() && returns.top().back_on <= today) {
            Loan loan = returns.top();
            returns.pop();
            Book& book = *loan.book;
            loan.member->owed += 25 * std::max<int64_t>(0, today - loan.due);
            auto& borrowed = loan.member->borrowed;
            borrowed.erase(std::find(borrowed.begin(), borrowed.end(), &book));
            book.on_shelf++;
            while (book.on_shelf > 0 && !book.waiting.empty()) {
                Member& next = *book.waiting.front();
                book.waiting.erase(book.waiting.begin());
                if (may_borrow(next, book)) lend(book, next);
            }
        }
    }
};

int main(int, char** argv) {
    int64_t titles = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    Library library(rng);
    for (int64_t n = 0; n < titles; n++) {
        if (rng.below(30) == 0) continue;
        std::string code = shelf_code(n);
        library.catalogue.emplace(code, Book{code, 1 + rng.below(4), 0, {}});
    }
    std::array<int64_t, 4> answers{};
    for (int64_t day = 0; day < DAYS; day++) {
        library.today = day;
        library.take_returns();
        for (int64_t i = 0; i < titles / 10; i++) {
            int64_t card = 500000 + 7 * rng.below(titles / 2);
            int64_t wanted = rng.below(1 + rng.below(titles));
            answers[library.request(card, shelf_code(wanted))]++;
        }
    }
    std::vector<const Book*> books;
    for (const auto& [code, book] : library.catalogue) books.push_back(&book);
    std::stable_sort(books.begin(), books.end(), [](const Book* a, const Book* b) {
        return a->times_lent != b->times_lent ? a->times_lent > b->times_lent : a->code < b->code;
    });
    int64_t checksum = 0;
    for (const Book* book : books) checksum = (checksum * 37 + book->times_lent * 9 + book->waiting.size()) % 998244353;
    for (const auto& [card, member] : library.members) checksum += member.card % 101 * (member.paid + 2 * member.owed);
    std::cout << "lent " << answers[0] << " queued " << answers[1] << " refused " << answers[2] << " unknown " << answers[3];
    std::cout << "\nmost read " << books[0]->code << "\nchecksum " << checksum << "\n";
}
