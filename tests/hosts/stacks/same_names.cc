/* Functions that share a name: overloads, and inlined methods that have no mangled names. */
#include <ctime>

/* Each use has its own length, so that the compiler cannot merge the functions. */
#define SPIN(seconds)                                                               \
    for (clock_t end = clock() + clock_t((seconds)*CLOCKS_PER_SEC); clock() < end;) \
        for (volatile int i = 0; i < 100000; i = i + 1)
#define INLINED __attribute__((always_inline))
#define KEPT __attribute__((noinline))

namespace shop {
namespace {
struct Till {
    INLINED void open() {
        SPIN(0.061);
    }
};
struct Door {
    INLINED void open() {
        SPIN(0.062);
    }
};
} // namespace

struct Shelf {
    KEPT void count() {
        SPIN(0.063);
    }
    KEPT void count() const {
        SPIN(0.064);
    }
};

KEPT void price(int) {
    SPIN(0.065);
}
KEPT void price(const char *) {
    SPIN(0.066);
}

KEPT void trade() {
    Till().open();
    Door().open();
}
} // namespace shop

int main() {
    shop::Shelf shelf;
    shelf.count();
    static_cast<const shop::Shelf &>(shelf).count();
    shop::price(1);
    shop::price("one");
    shop::trade();
    return 0;
}
