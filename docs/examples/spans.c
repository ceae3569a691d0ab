/* Marks each request as a span, and tags it. Try: proftop report --group span -- ./spans */
#include <proftop.h>
#include <time.h>

static void compute(int milliseconds) {
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        continue;
}

static void handle(const char *route, const char *plan, int milliseconds) {
    proftop_span_begin(route);
    proftop_tag("plan", plan); /* Until the span ends. */
    compute(milliseconds);
    proftop_span_end();
}

int main(void) {
    for (int request = 0; request < 100; request++)
        if (request % 10)
            handle("/cart", "paid", 1);
        else
            handle("/search", "free", 40);
}
