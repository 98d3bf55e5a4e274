// Holds Chang-Roberts leader elections on a ring of cooperative tasks that talk over bounded channels.
#include <algorithm>
#include <cstdint>
#include <deque>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "../generator.hpp"

using i64 = std::int64_t;

struct Rng {
    std::uint64_t state;

    i64 below(i64 bound) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<i64>(state >> 33) % bound;
    }
};

constexpr i64 NODES = 100;

static std::deque<std::coroutine_handle<>> ready;

// A bounded channel with one sender and one receiver.
template <class T>
struct Channel {
    std::size_t capacity;
    std::deque<T> items{};
    std::coroutine_handle<> sender{}, receiver{};

    struct Send {
        Channel& channel;
        T item;
        bool await_ready() const { return channel.items.size() < channel.capacity; }
        void await_suspend(std::coroutine_handle<> task) { channel.sender = task; }
        void await_resume() {
            channel.items.push_back(std::move(item));
            if (channel.receiver) ready.push_back(std::exchange(channel.receiver, {}));
        }
    };

    struct Receive {
        Channel& channel;
        bool await_ready() const { return !channel.items.empty(); }
        void await_suspend(std::coroutine_handle<> task) { channel.receiver = task; }
        T await_resume() {
            T item = std::move(channel.items.front());
            channel.items.pop_front();
            if (channel.sender) ready.push_back(std::exchange(channel.sender, {}));
            return item;
        }
    };

    Send send(T item) { return {*this, std::move(item)}; }
    Receive receive() { return {*this}; }
};

struct Message {
    enum Kind { Candidate, Elected } kind;
    i64 id;
};

// Returns the leader that it learned of, and how many messages it sent.
static Task<Unit, std::pair<i64, i64>> node(i64 id, Channel<Message>& inbox, Channel<Message>& outbox) {
    co_await outbox.send({Message::Candidate, id});
    i64 sent = 1;
    while (true) {
        const Message message = co_await inbox.receive();
        if (message.kind == Message::Candidate) {
            if (message.id < id) continue;
            co_await outbox.send(message.id == id ? Message{Message::Elected, id} : message);
            ++sent;
        } else {
            if (message.id == id) co_return {message.id, sent};
            co_await outbox.send(message);
            co_return {message.id, sent + 1};
        }
    }
}

static std::pair<i64, i64> elect(std::vector<Channel<Message>>& links, Rng& rng) {
    std::vector<Task<Unit, std::pair<i64, i64>>> nodes;
    for (i64 i = 0; i < NODES; ++i) {
        const i64 id = rng.below(1'000'000) * NODES + i;
        nodes.push_back(node(id, links[i], links[(i + 1) % NODES]));
        ready.push_back(nodes.back().handle());
    }
    while (!ready.empty()) {
        const auto task = ready.front();
        ready.pop_front();
        task.resume();
    }
    i64 votes = 0, messages = 0;
    for (auto& task : nodes) {
        const auto [leader, sent] = task.result();
        votes += leader % NODES;
        messages += sent;
    }
    return {votes / NODES, messages};
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const i64 rounds = std::stoll(argv[1]);
    Rng rng{std::stoull(argv[2])};
    std::vector<Channel<Message>> links(NODES, Channel<Message>{2});
    i64 total = 0, most = 0, checksum = 0;
    for (i64 round = 0; round < rounds; ++round) {
        const auto [winner, messages] = elect(links, rng);
        total += messages;
        most = std::max(most, messages);
        checksum = (checksum * 131 + winner) % 1'000'000'007;
    }
    std::cout << "messages: total " << total << ", most " << most << "\n";
    std::cout << "winners " << checksum << "\n";
}
