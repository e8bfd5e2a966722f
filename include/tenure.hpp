// Tenure for C++: each bracket of <tenure.h> as an object, so that exceptions leave it properly,
// and fields that apply the barrier by themselves. What needs memory throws std::bad_alloc if there
// is none.
#ifndef TENURE_HPP
#define TENURE_HPP

#include <cstdio>
#include <cstdlib>
#include <new>
#include <tenure.h>

namespace tn {

namespace detail {
template <typename T> T *or_throw(T *result) {
    if (result) return result;
#ifdef __cpp_exceptions
    throw std::bad_alloc();
#else
    std::abort();
#endif
}

inline tn_thread *or_abort(tn_thread *self) {
    if (self) return self;
    (void)std::fputs("tenure: a tn::global was used by a thread that is not attached\n", stderr);
    std::abort();
}

struct uncopyable {
    uncopyable() = default;
    uncopyable(const uncopyable &) = delete;
    uncopyable &operator=(const uncopyable &) = delete;
};
} // namespace detail

// A zeroed T. No constructor runs.
template <typename T> T *make(tn_thread *self, tn_type type) {
    return static_cast<T *>(detail::or_throw(tn_new(self, type)));
}

template <typename T> T *make_array(tn_thread *self, tn_type type, size_t length) {
    return static_cast<T *>(detail::or_throw(tn_new_array(self, type, length)));
}

// ---- Brackets ----

enum class stack { scanned, precise };

// Converts to its tn_thread.
class attachment : detail::uncopyable {
  public:
    explicit attachment(tn_heap *heap, stack kind = stack::scanned)
        : self_(detail::or_throw(kind == stack::precise ? tn_attach_precise(heap)
                                                        : tn_attach(heap))) {}
    ~attachment() { tn_detach(self_); }
    operator tn_thread *() const { return self_; }

  private:
    tn_thread *self_;
};

// It must be a local variable of the function that blocks.
class safe_region : detail::uncopyable {
  public:
    __attribute__((always_inline)) explicit safe_region(tn_thread *self) : self_(self) {
        tn_enter_safe_region(self);
    }
    __attribute__((always_inline)) ~safe_region() { tn_leave_safe_region(self_); }

  private:
    tn_thread *self_;
};

class update : detail::uncopyable {
  public:
    explicit update(tn_thread *self) : self_(self) { tn_begin_update(self); }
    ~update() { tn_end_update(self_); }

  private:
    tn_thread *self_;
};

class scope : detail::uncopyable {
  public:
    explicit scope(tn_thread *self) : self_(self), opened_(tn_scope_open(self)) {}
    ~scope() { tn_scope_close(self_, opened_); }

  private:
    tn_thread *self_;
    tn_scope opened_;
};

// ---- Handles ----

// Lasts until the scope around it closes. Copies share the one root.
template <typename T> class handle {
  public:
    explicit handle(tn_thread *self, T *object = nullptr)
        : root_(detail::or_throw(tn_handle_new(self, object))) {}
    T *get() const { return static_cast<T *>(root_->object); }
    void set(T *object) { root_->object = object; }
    operator T *() const { return get(); }
    T *operator->() const { return get(); }

  private:
    tn_handle *root_;
};

// A root for any attached thread, one of which must destroy it.
template <typename T> class global : detail::uncopyable {
  public:
    explicit global(tn_thread *self, T *object = nullptr)
        : heap_(tn_heap_of(self)), root_(detail::or_throw(tn_global_new(self, object))) {}
    ~global() { tn_global_free(self(), root_); }
    T *get() const { return static_cast<T *>(tn_global_get(self(), root_)); }
    void set(T *object) { tn_global_set(self(), root_, object); }
    operator T *() const { return get(); }
    T *operator->() const { return get(); }

  private:
    tn_thread *self() const { return detail::or_abort(tn_current(heap_)); }

    tn_heap *heap_;
    tn_global *root_;
};

// ---- Fields. Name them to TN_DEFINE, or to TN_WEAK_REF, as if they were pointers. ----

// Assignment looks up the thread; `set` is quicker.
template <typename T> class field {
  public:
    field() = default;
    field(T *object) { *this = object; }
    field(const field &other) : field(other.get()) {}
    field &
    operator=(const field &other) { // NOLINT(*-self-assignment,cert-oop54-cpp): it is harmless
        *this = other.get();
        return *this;
    }
    field &operator=(T *object) {
        tn_store_current(&object_, object);
        return *this;
    }
    void set(tn_thread *self, T *object) { tn_store(self, &object_, object); }
    T *get() const { return object_; }
    operator T *() const { return object_; }
    T *operator->() const { return object_; }

  private:
    T *object_ = nullptr;
};

template <typename T> class weak_field : detail::uncopyable {
  public:
    void set(tn_thread *self, T *object) { tn_store(self, &object_, object); }
    T *get(tn_thread *self) const { return static_cast<T *>(tn_load_weak(self, &object_)); }
    operator const volatile void *() const; // never defined: it is for TN_WEAK_REF's check alone

  private:
    T *object_ = nullptr;
};

} // namespace tn

#endif
