// The coroutine types that the C++ twins share: a flat Generator, and a Task that nests by symmetric transfer.
#pragma once

#include <coroutine>
#include <exception>
#include <iterator>
#include <utility>

// Steps a Generator or a Task in a range-based for loop.
template <class Source>
struct CoroutineIterator {
    Source* source;
    bool live;

    const auto& operator*() const { return source->value(); }
    void operator++() { live = source->next(); }
    bool operator==(std::default_sentinel_t) const { return !live; }
};

// A lazy sequence. A yielded value is not copied, and stays valid until the next step.
template <class T>
class Generator {
public:
    struct promise_type {
        const T* current = nullptr;

        Generator get_return_object() { return Generator(Handle::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(const T& value) noexcept {
            current = &value;
            return {};
        }
        void return_void() noexcept {}
        void unhandled_exception() noexcept { std::terminate(); }
    };

    Generator(Generator&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    ~Generator() {
        if (handle_) handle_.destroy();
    }

    // Runs to the next yield. Must not be called again once it has returned false.
    bool next() {
        handle_.resume();
        return !handle_.done();
    }
    const T& value() const { return *handle_.promise().current; }
    CoroutineIterator<Generator> begin() { return {this, next()}; }
    std::default_sentinel_t end() { return {}; }

private:
    using Handle = std::coroutine_handle<promise_type>;
    explicit Generator(Handle handle) : handle_(handle) {}
    Handle handle_;
};

// The yield type of a task that yields nothing.
struct Unit {};

// A task's place in a chain of awaits. Only the root's `leaf` and `current` are used.
template <class Y>
struct TaskLink {
    TaskLink* root = this;
    std::coroutine_handle<> parent;
    std::coroutine_handle<> leaf;
    const Y* current = nullptr;
};

template <class R>
struct TaskResult {
    R result{};
    void return_value(R value) { result = std::move(value); }
    R take() { return std::move(result); }
};

template <>
struct TaskResult<void> {
    void return_void() noexcept {}
    void take() {}
};

// A coroutine that yields Y and returns R. Awaiting a fresh one runs it to its end and passes its yields on.
// A step resumes the innermost task directly, so it takes constant time at any depth.
template <class Y, class R = void>
class Task {
public:
    struct promise_type;
    using Handle = std::coroutine_handle<promise_type>;

    struct ReturnToParent : std::suspend_always {
        std::coroutine_handle<> await_suspend(Handle finished) noexcept {
            auto& link = finished.promise();
            if (!link.parent) return std::noop_coroutine();
            link.root->leaf = link.parent;
            return link.parent;
        }
    };

    struct promise_type : TaskLink<Y>, TaskResult<R> {
        Task get_return_object() {
            this->leaf = Handle::from_promise(*this);
            return Task(Handle::from_promise(*this));
        }
        std::suspend_always initial_suspend() noexcept { return {}; }
        ReturnToParent final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(const Y& value) noexcept {
            this->root->current = &value;
            return {};
        }
        void unhandled_exception() noexcept { std::terminate(); }
    };

    Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    ~Task() {
        if (handle_) handle_.destroy();
    }

    // Runs to the next yield. Must not be called again once it has returned false.
    bool next() {
        handle_.promise().leaf.resume();
        return !handle_.done();
    }
    const Y& value() const { return *handle_.promise().current; }
    R result() { return handle_.promise().take(); }
    std::coroutine_handle<> handle() const { return handle_; }
    CoroutineIterator<Task> begin() { return {this, next()}; }
    std::default_sentinel_t end() { return {}; }

    bool await_ready() const noexcept { return false; }
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> parent) noexcept {
        auto& link = handle_.promise();
        link.root = parent.promise().root;
        link.parent = parent;
        link.root->leaf = handle_;
        return handle_;
    }
    R await_resume() { return result(); }

private:
    explicit Task(Handle handle) : handle_(handle) {}
    Handle handle_;
};
