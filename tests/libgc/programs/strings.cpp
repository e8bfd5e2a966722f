// libgccpp and libgc's allocator, which sit on top of the library.
#include <gc/gc_allocator.h>
#include <gc/gc_cpp.h>

#include <cstdio>
#include <vector>

namespace {
long destroyed;

class Row : public gc_cleanup {
    std::vector<long, gc_allocator<long>> cells;

  public:
    long last() const { return cells.back(); }
    explicit Row(long value) : cells(200, value) {}
    ~Row() override { destroyed++; }
};
} // namespace

int main() {
    std::vector<Row *, gc_allocator<Row *>> rows(1000);
    for (size_t i = 0; i < 100000; i++) rows[i % rows.size()] = new Row(static_cast<long>(i));
    long sum = 0;
    for (const Row *row : rows) sum += row->last();
    std::printf("%ld %d\n", sum, destroyed > 90000);
}
