// A span that ends with its scope, even where an exception leaves it.
#include <proftop.h>

#include <ctime>
#include <string>

class Span {
  public:
    explicit Span(const std::string &name) {
        proftop_span_begin(name.c_str()); // The text is copied.
    }
    ~Span() {
        proftop_span_end();
    }
    Span(const Span &) = delete;
    Span &operator=(const Span &) = delete;
};

static void handle(const std::string &route, const std::string &plan, int milliseconds) {
    Span span(route);
    proftop_tag("plan", plan.c_str());
    for (auto end = std::clock() + milliseconds * (CLOCKS_PER_SEC / 1000); std::clock() < end;)
        continue;
}

int main() {
    for (int request = 0; request < 100; request++)
        if (request % 10)
            handle("/cart", "paid", 1);
        else
            handle("/search", "free", 40);
}
