/* Computes in a member of a template. */
#include "../answers/answer.h"

namespace shop {
template <typename Item> struct Basket {
    KEEP_NAME void weigh(Item) {
        COMPUTE(0.1);
    }
    __attribute__((always_inline)) void check_out() {
        weigh(Item());
        stand_by();
    }
};
} // namespace shop

int main() {
    shop::Basket<int>().check_out();
    return 0;
}
