// Finds the cards of an address book that belong to one person, by shared emails and phone numbers, and merges them.
// Usage: contact_linker SIZE SEED
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

const std::vector<std::string> GIVEN = {"Ada", "Bruno", "Chloe", "Dmitri", "Elena", "Farid",
                                        "Grace", "Hiro", "Ines", "Jonas", "Kavya"};
const std::vector<std::string> FAMILY = {"Okafor", "Lindqvist", "Moreau", "Tanaka", "Silva",
                                         "Novak", "Haddad", "Fitzgerald", "Wu"};
const std::vector<std::string> DOMAINS = {"example.com", "mail.example.org", "post.example.net"};

struct Rng {
    uint64_t state;

    int64_t below(int64_t bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return int64_t(state >> 33) % bound;
    }
};

struct Card {
    std::string name;
    std::optional<std::string> email, phone;
    int64_t updated = 0;
};

struct Person {
    std::string name;
    int64_t updated = 0, cards = 0;
    std::vector<std::string> keys;
};

std::string to_upper(std::string text) {
    for (char& c : text)
        if (c >= 'a' && c <= 'z') c -= 32;
    return text;
}

std::string to_lower(std::string text) {
    for (char& c : text)
        if (c >= 'A' && c <= 'Z') c += 32;
    return text;
}

Card make_card(Rng& rng, int64_t people) {
    int64_t who = rng.below(people);
    const std::string& given = GIVEN[who % GIVEN.size()];
    const std::string& family = FAMILY[who % FAMILY.size()];
    Card card;
    card.name = rng.below(4) == 0 ? given.substr(0, 1) + ". " + family : given + " " + family;
    card.updated = rng.below(3650);
    if (rng.below(5) != 0) {
        const char* tag = rng.below(6) == 0 ? "+shop" : "";
        std::string email = given + "." + family + std::to_string(who) + tag + "@" + DOMAINS[(who + rng.below(2)) % 3];
        card.email = rng.below(8) == 0 ? to_upper(email) : std::move(email);
    }
    if (rng.below(3) != 0) {
        std::string area = std::to_string(200 + who % 700);
        std::string line = std::to_string(1000000 + who / 700);
        switch (rng.below(3)) {
        case 0: card.phone = "(" + area + ") " + line; break;
        case 1: card.phone = "+1 " + area + "-" + line; break;
        default: card.phone = area + line;
        }
    }
    return card;
}

std::string email_key(const std::string& email) {
    std::string lower = to_lower(email);
    size_t at = lower.find('@');
    std::string user = lower.substr(0, std::min(at, lower.find('+')));
    std::erase(user, '.');
    return user.append(lower, at);
}

std::string phone_key(const std::string& phone) {
    std::string digits;
    for (char c : phone)
        if (c >= '0' && c <= '9') digits.push_back(c);
    return digits.substr(digits.size() > 10 ? digits.size() - 10 : 0);
}

size_t root(std::vector<size_t>& parent, size_t at) {
    while (parent[at] != at) {
        parent[at] = parent[parent[at]];
        at = parent[at];
    }
    return at;
}

std::vector<Person> link_cards(const std::vector<Card>& cards) {
    std::vector<size_t> parent;
    std::unordered_map<std::string, size_t> first_with;
    std::vector<std::vector<std::string>> new_keys;
    for (size_t i = 0; i < cards.size(); i++) {
        parent.push_back(i);
        new_keys.emplace_back();
        std::vector<std::string> keys;
        if (cards[i].email) keys.push_back(email_key(*cards[i].email));
        if (cards[i].phone) keys.push_back(phone_key(*cards[i].phone));
        for (std::string& key : keys) {
            auto [other, added] = first_with.try_emplace(key, i);
            if (added) {
                new_keys[i].push_back(std::move(key));
            } else {
                size_t a = root(parent, i);
                size_t b = root(parent, other->second);
                parent[std::max(a, b)] = std::min(a, b);
            }
        }
    }
    std::vector<Person> people;
    std::vector<int64_t> person_of(cards.size(), -1);
    for (size_t i = 0; i < cards.size(); i++) {
        size_t top = root(parent, i);
        if (person_of[top] < 0) {
            person_of[top] = people.size();
            people.emplace_back();
        }
        Person& person = people[person_of[top]];
        if (cards[i].name.size() > person.name.size()) person.name = cards[i].name;
        person.updated = std::max(person.updated, cards[i].updated);
        person.cards++;
        for (std::string& key : new_keys[i]) person.keys.push_back(std::move(key));
    }
    return people;
}

int main(int, char** argv) {
    int64_t size = std::atoll(argv[1]);
    Rng rng{uint64_t(std::atoll(argv[2]))};
    std::vector<Card> cards;
    for (int64_t i = 0; i < size; i++) cards.push_back(make_card(rng, size / 3 + 1));
    std::vector<Person> people = link_cards(cards);
    std::stable_sort(people.begin(), people.end(), [](const Person& a, const Person& b) {
        if (a.name != b.name) return a.name < b.name;
        return a.updated > b.updated;
    });
    int64_t checksum = 0, largest = 0;
    for (Person& person : people) {
        std::stable_sort(person.keys.begin(), person.keys.end());
        std::string line = person.name + ": ";
        for (size_t i = 0; i < person.keys.size(); i++) {
            if (i > 0) line += ", ";
            line += person.keys[i];
        }
        for (char c : line) checksum = (checksum * 31 + c) & 0xffffffff;
        largest = std::max(largest, person.cards);
    }
    std::cout << "people " << people.size() << "\nlargest " << largest << "\nchecksum " << checksum << "\n";
}
